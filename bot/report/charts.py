"""Charts as inline SVG, in the page's look."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bot.fills.outcomes import Outcomes
from bot.learning.metrics import Bin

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
HALF, WIDE = (5.6, 3.3), (11.4, 3.3)  # inches; a wide chart belongs outside a `grid`

_LOOK: dict[str, Any] = {
    "axes.edgecolor": "#c5cbd3",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": GREY,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})".replace("#", ""),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.xmargin": 0.01,
    "date.converter": "concise",
    "font.size": 9,
    "grid.color": "#eceff3",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "path.simplify_threshold": 0.3,  # of a point: years of hourly prices stay small
    "svg.fonttype": "none",
    "svg.hashsalt": "tradesieve",  # the same chart gives the same bytes
    "text.parse_math": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
}
_STYLES: dict[str, dict[str, Any]] = {
    "solid": {},
    "dashed": {"linestyle": "--", "linewidth": 1},
    "steps": {"drawstyle": "steps-post"},
    "marked": {"marker": "o"},
    "points": {"marker": "o", "linestyle": "none"},
}


@dataclass(frozen=True)
class Line:
    """`x` holds numbers or datetime64. A NaN leaves a gap. With no label, it is not in the key."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str | None = None
    style: Literal["solid", "dashed", "steps", "marked", "points"] = "solid"


def running_total(label: str, trades: Outcomes, first: Any, last: Any, colour: str) -> Line:
    """Add up R in the order that trades closed, from time `first` to at least `last`."""
    closed = trades[trades.is_closed]
    closed = closed[np.lexsort((closed.r, closed.held_until))]
    times = np.maximum.accumulate(np.array([first, *closed.held_until.tolist(), last], "M8[s]"))
    return Line(label, times, np.cumsum([0.0, *closed.r, 0.0]), colour, "steps")


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup


@contextmanager
def new_axes(size: tuple[float, float] = HALF) -> Iterator[Axes]:
    """Give axes in the page's look, whatever the user's matplotlibrc. Call `finish` inside."""
    with matplotlib.style.context(["default", _LOOK]):
        yield Figure(figsize=size, layout="constrained").add_subplot()


def finish(title: str, axes: Axes) -> Chart:
    """Add a key for whatever has a label, and draw the chart."""
    figure, drawn = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    if keys := sum(len(each.get_legend_handles_labels()[1]) for each in figure.axes):
        fits = 8 if figure.get_figwidth() > HALF[0] else 4
        figure.legend(loc="outside upper left", ncols=keys if keys <= fits else fits - 1)
    figure.savefig(
        drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = drawn.getvalue()
    return Chart(title, Markup(svg[svg.index("<svg") :]))  # matplotlib has escaped its text


def line_chart(
    title: str,
    lines: Sequence[Line],
    x_label: str = "",
    y_label: str = "",
    levels: Sequence[float] = (),
    moments: Sequence[Any] = (),
    y_range: tuple[float, float] | None = None,
    size: tuple[float, float] = HALF,
) -> Chart:
    """Draw lines, with a rule across at each of `levels` and down at each of `moments`."""
    with new_axes(size) as axes:
        for line in lines:
            axes.plot(line.x, line.y, label=line.label, color=line.colour, **_STYLES[line.style])
        for level in levels:
            axes.axhline(level, color=GREY, linewidth=0.8, linestyle=":")
        for moment in moments:
            axes.axvline(moment, color=GREY, linewidth=0.8, linestyle=":")
        axes.set(xlabel=x_label, ylabel=y_label, ylim=y_range)
        return finish(title, axes)


def reliability_chart(title: str, models: Mapping[str, Sequence[Bin]]) -> Chart:
    """Draw win rate against probability. A calibrated model lies on the diagonal."""
    lines = [Line("calibrated", [0, 1], [0, 1], GREY, "dashed")]
    for name, bins in models.items():
        given, won = np.array([(b.predicted, b.won) for b in bins]).reshape(-1, 2).T
        lines.append(Line(name, given, won, style="marked"))
    return line_chart(title, lines, "probability given", "share that won")
