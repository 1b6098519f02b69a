"""Line charts, described here and drawn in the browser by `scripts/lines.js`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bot.fills.outcomes import Outcomes
from bot.learning.metrics import Bin
from bot.report.packing import pack

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
)
GREY = "#667085"


@dataclass(frozen=True)
class Line:
    """`x` holds numbers or datetime64. A NaN leaves a gap. With no label, it is not in the key."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str | None = None
    style: Literal["solid", "dashed", "steps", "marked", "points"] = "solid"


class Moment(NamedTuple):
    """A rule down a chart. A time is given in seconds."""

    label: str
    x: float
    colour: str = GREY


class Shade(NamedTuple):
    """A stretch of time, in seconds, behind a chart."""

    label: str
    first: int
    last: int
    colour: str


@dataclass(frozen=True)
class Chart:
    """Lines, with a rule across at each of `levels`.

    `falls` go in a second pane, which hangs from zero. A chart over time can be zoomed.
    """

    title: str
    lines: Sequence[Line]
    x_label: str = ""
    y_label: str = ""
    levels: Sequence[float] = ()
    moments: Sequence[Moment] = ()
    y_range: tuple[float, float] | None = None
    shades: Sequence[Shade] = ()
    falls: Sequence[Line] = ()
    falls_label: str = ""

    @property
    def coloured(self) -> list[Line]:
        spare = cycle((*COLOURS, "#1b2330", GREY))
        return [replace(line, colour=line.colour or next(spare)) for line in self.lines]

    @property
    def is_over_time(self) -> bool:
        return any(np.asarray(line.x).dtype.kind == "M" for line in self.lines)

    @property
    def data(self) -> str:
        drawn = {"lines": [*map(_points, self.coloured)], "falls": [*map(_points, self.falls)]}
        return pack(vars(self) | drawn | {"is_over_time": self.is_over_time})


def _points(line: Line) -> dict[str, Any]:
    x, y = np.asarray(line.x), np.asarray(line.y, np.float64)
    if x.dtype.kind == "M":
        order = x.argsort(kind="stable")
        x, y = x[order].astype("M8[s]"), y[order]
    return vars(line) | {"x": x, "y": y}


def dates(times: ArrayLike) -> NDArray[np.datetime64]:
    return np.asarray(times, np.int64).astype("datetime64[s]")


def running_total(label: str, trades: Outcomes, first: Any, last: Any, colour: str) -> Line:
    """Add up R in the order that trades closed, from time `first` to at least `last`."""
    closed = trades[trades.is_closed]
    closed = closed[closed.held_until.argsort(kind="stable")]
    times = np.maximum.accumulate(np.array([first, *closed.held_until.tolist(), last], "M8[s]"))
    return Line(label, times, np.cumsum([0.0, *closed.r.tolist(), 0.0]), colour, "steps")


def equity_in_r(title: str, totals: Sequence[Line]) -> Chart:
    """Draw running totals, and under them how far each is below its peak."""
    falls = [replace(each, y=np.subtract(each.y, np.maximum.accumulate(each.y))) for each in totals]
    return Chart(
        title, totals, y_label="R after costs", levels=[0], falls=falls, falls_label="drawdown, R"
    )


def reliability_chart(title: str, models: Mapping[str, Sequence[Bin]]) -> Chart:
    """Draw win rate against probability. A calibrated model lies on the diagonal."""
    lines = [Line("calibrated", [0, 1], [0, 1], GREY, "dashed")]
    for name, bins in models.items():
        given, won = np.array([(b.predicted, b.won) for b in bins]).reshape(-1, 2).T
        lines.append(Line(name, given, won, style="marked"))
    return Chart(title, lines, "probability given", "share that won")
