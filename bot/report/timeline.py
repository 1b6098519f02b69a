"""Price, the score given at the time, and hindsight, on one time axis."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from numpy.typing import ArrayLike, NDArray

from bot.market.bars import Bars, Floats
from bot.market.symbols import Side
from bot.report.charts import BLUE, GREEN, GREY, PINK, RED, WIDE, Chart, finish, new_axes
from bot.report.signals import Fate, SignalRow

_COLUMNS = 1000  # more bars than this are drawn as a range and a mean for each column
_SHADES = {Fate.HISTORY: "#e4e7ec", Fate.COLD: "#d9ecf8"}
_COLOURS = {
    Fate.HISTORY: "#98a2b3",
    Fate.COLD: BLUE,
    Fate.REFUSED: RED,
    Fate.SKIPPED: "#1b2330",
    Fate.TAKEN: GREEN,
}


class Stretch(NamedTuple):
    fate: Fate
    first: int
    last: int


def dates(times: ArrayLike) -> NDArray[np.datetime64]:
    return np.asarray(times, np.int64).astype("datetime64[s]")


def stretches(rows: Sequence[SignalRow], first_bar: int, last_bar: int) -> list[Stretch]:
    """Find the times of pre-training and of each cold start, as far as the signals show them."""
    found, since = [], min([first_bar, *(row.signal.bar_time for row in rows[:1])])
    for fate, group in groupby(rows, key=lambda row: row.fate):
        *_, last = group
        still_cold = fate is Fate.COLD and last is rows[-1]
        until = last_bar if still_cold else last.signal.bar_time
        if fate in _SHADES:
            found.append(Stretch(fate, since, until))
        since = until
    return found


def shade(axes: Axes, spans: Sequence[Stretch], keyed: bool = True) -> None:
    """Shade the stretches that reach into the axes, without widening them."""
    left, right = axes.get_xlim()
    named = set() if keyed else set(Fate)
    for fate, *times in spans:
        first, last = date2num(dates(times))  # type: ignore[no-untyped-call]
        if first < right and last > left:
            label = "" if fate in named else fate.value
            axes.axvspan(first, last, color=_SHADES[fate], linewidth=0, zorder=0, label=label)
            named.add(fate)
    axes.set_xlim(left, right)


def timeline_chart(
    title: str,
    bars: Bars,
    rows: Sequence[SignalRow],
    spans: Sequence[Stretch],
    hindsight: Floats,
    score_name: str,
) -> Chart:
    times = bars["time"]
    rows = [row for row in rows if times[0] <= row.signal.bar_time <= times[-1]]
    size = 6.5 if len(rows) < 100 else 4.5 if len(rows) < 600 else 3.2
    with new_axes((WIDE[0], 6.4)) as price:
        grid = price.figure.add_gridspec(3, 1, height_ratios=(5, 3, 2.4))
        price.set_subplotspec(grid[0])
        then = price.figure.add_subplot(grid[1], sharex=price)
        now = price.figure.add_subplot(grid[2], sharex=price, sharey=then)
        _series(price, times, bars["close"], "#475467")
        _signals(price, then, bars, rows, size)
        _series(now, times, hindsight, PINK)
        price.set_title("Closing price: ▲ buy, ▼ sell", loc="left")
        then.set_title(f"{score_name} as it was at the time", loc="left")
        warning = "Hindsight: today's weights on every past bar. The bot did not know this."
        now.set_title(warning, loc="left", color="#9c3d73")
        now.set_facecolor("#fcf3f8")
        for axes in (price, then):
            shade(axes, spans, keyed=axes is then)
            axes.tick_params(labelbottom=False)
        return finish(title, price)


def _series(axes: Axes, times: NDArray[Any], values: Floats, colour: str) -> None:
    if len(times) <= _COLUMNS:
        axes.plot(dates(times), values, color=colour, linewidth=0.9)
        return
    starts = np.linspace(0, len(times), _COLUMNS, endpoint=False).astype(int)
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    means = np.add.reduceat(values, starts) / np.diff([*starts, len(times)])
    axes.fill_between(dates(times[starts]), low, high, color=colour, alpha=0.3, linewidth=0)
    axes.plot(dates(times[starts]), means, color=colour, linewidth=0.7)


def _signals(price: Axes, then: Axes, bars: Bars, rows: Sequence[SignalRow], size: float) -> None:
    signals = [row.signal for row in rows]
    times = np.array([signal.bar_time for signal in signals], np.int64)
    closes = bars["close"][bars["time"].searchsorted(times)]
    given = np.array([row.score for row in rows])
    sides, fates = np.array([s.side for s in signals]), np.array([c.fate for c in rows], str)
    for fate, colour in _COLOURS.items():
        if not (mine := fates == fate).any():
            continue
        look: dict[str, Any] = {"color": colour, "markeredgewidth": 0}
        label = "" if fate in _SHADES else fate.value
        then.plot(dates(times[mine]), given[mine], "o", markersize=size * 0.8, **look)
        then.plot([], [], "o", markersize=6, label=label, **look)
        for side, marker in ((Side.BUY, "^"), (Side.SELL, "v")):
            at = mine & (sides == side)
            price.plot(dates(times[at]), closes[at], marker, markersize=size * 1.2, **look)
    thresholds = [row.threshold for row in rows]
    if not np.isnan(thresholds).all():
        steps = dates([*times, bars["time"][-1]]), [*thresholds, thresholds[-1]]
        then.step(*steps, "--", where="post", color=GREY, linewidth=1, label="threshold")
