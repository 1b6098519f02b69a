"""Whether fills lie on the bars. On another clock, features could come from after the entry."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.errors import InputError
from bot.files.bars import BarFile
from bot.fills.spreads import SpreadTerms, asks, spreads
from bot.market.account import Deal
from bot.market.bars import Bars, Floats
from bot.market.timeframes import HOUR, iso

LEAST_FIT = 0.8
_FEWEST_FILLS = 10  # among fewer, one or two odd prices are no reason to stop
_SLACK = 0.1  # of a bar's range, for slippage and another broker's prices
_SHIFTS = sorted((half / 2 for half in range(-28, 29)), key=lambda x: (x % 1, abs(x)))  # hours
_CHANCE_GAIN = 0.1  # the share of a run's fills that another shift may win by luck
_STRETCH_GAIN = 8.0  # fills won beyond that
_STRETCH_FIT = 0.9
_AT_OPEN = 0.015  # of the median range
_FEWEST_AT_OPEN, _SHARE_AT_OPEN = 20, 0.4
_SAME_CLOCK = "Export the bars from the terminal that made the trades."


class Fit(NamedTuple):
    """`doubt` is the most seconds that the trades' clock could be ahead, unseen."""

    share: float | None  # None if the bars cover no fill
    doubt: int
    warning: str | None = None  # why few fit, if they are too few to be sure of it


def bar_of(bars: Bars, seconds: int, times: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the index of the bar that was forming at each time, or -1 if the file lacks it."""
    at = bars["time"].searchsorted(times, "right") - 1
    return np.where(times < bars["time"][at] + seconds, at, -1)


def check_fills(deals: Sequence[Deal], file: BarFile, shift: float = 0.0) -> Fit:
    """Say how well the fills fit, their times moved by `shift` hours, or raise why few do."""
    bars, seconds = file.bars, file.timeframe.seconds
    times = np.array([deal.time for deal in deals]) + round(shift * HOUR)
    inside = (times >= bars["time"][0]) & (times < bars["time"][-1] + seconds)
    if not inside.any():
        warning = (
            f"The trades run from {iso(times.min())[:10]} to {iso(times.max())[:10]}, and the bars "
            f"from {iso(bars['time'][0])[:10]} to {iso(bars['time'][-1])[:10]}."
        )
        return Fit(None, 0, warning)
    times, prices = times[inside], np.array([deal.price for deal in deals])[inside]
    ranges = bars["high"] - bars["low"]
    slack = _SLACK * np.maximum(ranges, np.median(ranges)) + file.spec.point
    highest = asks(bars, spreads(bars, SpreadTerms(file.spec.point, seconds))).high
    low, high = bars["low"] - slack, highest + slack

    def fits(hours: float, scale: float = 1.0) -> NDArray[np.bool_]:
        at = bar_of(bars, seconds, times + round(hours * HOUR))
        within: NDArray[np.bool_] = (low[at] <= prices * scale) & (prices * scale <= high[at])
        within[at < 0] = False
        return within

    months = times.astype("M8[s]").astype("M8[M]").astype(np.int64)
    fitting = {hours: fits(hours) for hours in _SHIFTS}
    counts = {hours: np.bincount(months - months.min(), fitting[hours]) for hours in _SHIFTS}
    share = float(counts[0].sum() / len(times))
    cause = _other_clock(counts, len(times), shift)
    if not cause and share < LEAST_FIT:
        ratio = np.median(bars["close"][bars["time"].searchsorted(times, "right") - 1] / prices)
        scale = 10.0 ** round(np.log10(ratio))
        cause = (
            f"They would if multiplied by {scale:g}. Give bars in the trades' units."
            if fits(0, scale).mean() >= LEAST_FIT
            else f"No shift of up to 14 hours helps: are these {deals[0].symbol} bars, with none "
            f"missing? {_SAME_CLOCK}"
        )
    if cause := cause or _other_clock_for_a_time(fitting, times, shift):
        problem = f"Only {share:.0%} of {len(times):,} fill prices fit their bars."
        if len(times) < _FEWEST_FILLS:
            return Fit(share, 0, f"{problem} {cause}")
        raise InputError(f"{problem}\n{cause}")
    at, buys = bar_of(bars, seconds, times), np.array([deal.side > 0 for deal in deals])[inside]
    spread = np.where(buys, (high - slack - bars["high"])[at], 0.0)
    if _first_fills_are_at_the_open(file, times, prices, spread):
        return Fit(share, 0)
    return Fit(share, _unseen_lead(fitting, times))


def _first_fills_are_at_the_open(
    file: BarFile, times: NDArray[np.int64], prices: Floats, spread: Floats
) -> bool:
    """Fills at a bar's first price show that the bar had begun, however long it is."""
    bars, seconds = file.bars, file.timeframe.seconds
    at = bar_of(bars, seconds, times)
    age = np.where(at < 0, seconds, times - bars["time"][at])
    first = np.flatnonzero(age <= age.min() + min(300, seconds // 12))
    first = first[np.unique(at[first], return_index=True)[1]]
    near = _AT_OPEN * np.median(bars["high"] - bars["low"]) + file.spec.point
    above = prices[first] - bars["open"][at[first]]
    matched = (above >= -near) & (above <= spread[first] + near)
    return len(first) >= _FEWEST_AT_OPEN and bool(matched.mean() >= _SHARE_AT_OPEN)


def _unseen_lead(fitting: dict[float, NDArray[np.bool_]], times: NDArray[np.int64]) -> int:
    """Return the largest move back, in seconds, after which the fills fit no clearly worse."""
    at = np.unique(times // HOUR, return_index=True)[1]
    now = fitting[0][at]
    for hours in sorted(hours for hours in fitting if hours < 0):
        lost, won = (now & ~fitting[hours][at]).sum(), (~now & fitting[hours][at]).sum()
        if lost - won <= 2 * np.sqrt(lost + won):
            return round(-hours * HOUR)
    return 0


def _other_clock(counts: dict[float, NDArray[np.intp]], total: int, shift: float) -> str | None:
    """`counts` are the fills that fit in each month, by the hours added to their times."""

    def beats(fitting: float, other: float) -> bool:
        gained = fitting - other
        return fitting >= LEAST_FIT * total and gained >= max(5, total / 50, total - fitting)

    best = max(counts, key=lambda hours: counts[hours].sum())
    pairs = {x: np.maximum(counts[x], counts[x + 1]).sum() for x in counts if x + 1 in counts}
    lower = max(pairs, key=lambda hours: pairs[hours])
    if beats(pairs[lower], counts[best].sum()):
        return (
            f"{pairs[lower] / total:.0%} fit with the trades moved by {shift + lower:+g} h in "
            f"some months and {shift + lower + 1:+g} in others, as when only one clock keeps "
            f"summer time. {_SAME_CLOCK}"
        )
    fitting, now = counts[best].sum(), counts[0].sum()
    if beats(fitting, now) or now < LEAST_FIT * total <= fitting:
        if not shift + best:
            return f"{fitting / total:.0%} fit with the times as they are. Drop --shift."
        return (
            f"{fitting / total:.0%} fit with the trades moved by {shift + best:+g} h, so the "
            f"clocks differ. Use --shift={shift + best:g}."
        )
    return None


def _other_clock_for_a_time(
    fitting: dict[float, NDArray[np.bool_]], times: NDArray[np.int64], shift: float
) -> str | None:
    """Find the run of fills that gains most from another shift, as after a change of server."""
    at = np.unique(times // HOUR, return_index=True)[1]  # a basket closed at once is one witness
    now, most, cause = fitting[0][at], _STRETCH_GAIN, None
    for hours, fits in fitting.items():
        gains = np.append(0.0, (fits[at] - _CHANCE_GAIN - now).cumsum())
        end = int((gains - np.minimum.accumulate(gains)).argmax())
        start = end - int(gains[end::-1].argmin())
        if gains[end] - gains[start] > most and fits[at[start:end]].mean() >= _STRETCH_FIT:
            most, run = gains[end] - gains[start], at[start:end]
            cause = (
                f"From {iso(times[run[0]])[:10]} to {iso(times[run[-1]])[:10]}, "
                f"{fitting[0][run].mean():.0%} do, but {fits[run].mean():.0%} with the trades "
                f"moved by {shift + hours:+g} h, so one clock changed. {_SAME_CLOCK}"
            )
    return cause
