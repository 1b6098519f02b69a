"""How far the spread widens at the daily rollover, as told by bars of bids.

The spread widens on both sides of the price, so bids dip by half of the widening and then come
back. A dip that recurs at one time of day is therefore spread, which no trade can earn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import Bars, Floats, Times, follows_weekend
from bot.market.summer_time import rollover_shift
from bot.market.timeframes import DAY, HOUR

_GAP_DAYS = 60  # a gap is measured well in a short time
_DIP_DAYS = 365  # a dip is slower, so the market's own moves blur it more
_MOST_BARS = 15_000  # what a year is cut to on short timeframes, with 5 trading days in 7
_SPARE_DAYS = 10  # the first bars only give later ones something to compare with
_BEFORE, _AFTER = HOUR, 2 * HOUR  # the stretch around the rollover
_FEWEST_DAYS, _MANY_DAYS = 5, 100
_KNOWN_POINTS = 5
_FEWEST_WEEKS = 10
# Of the price. The day's first tick of real EURUSD is wider by about this.
_WIDE_REOPENING = 5e-4
_KEY = 100_000  # more than any day's number


class Widening(NamedTuple):
    """Points above the usual spread: at a bar's open, at its high and low, and as it records.

    `week_open` takes the place of `open` in a bar that follows a weekend.
    """

    open: Floats
    inside: Floats
    recorded: Floats
    week_open: Floats


def days_needed(seconds: int) -> int:
    """Return how many days of earlier bars the widening of a day depends on."""
    return _dip_days(seconds) + _SPARE_DAYS


def _dip_days(seconds: int) -> int:
    return min(_DIP_DAYS, _MOST_BARS * seconds * 7 // (5 * DAY))


def near_rollover(times: Times) -> NDArray[np.bool_]:
    """Mark the bars around midnight, and around the time of day at which their week opened.

    A week opens at the rollover, so that finds it on any clock.
    """
    week_opened = np.maximum.accumulate(times * follows_weekend(times))
    near: NDArray[np.bool_] = ((times + _BEFORE) % DAY < _BEFORE + _AFTER) | (
        (times - week_opened + _BEFORE) % DAY < _BEFORE + _AFTER
    )
    return near


def widening(bars: Bars, seconds: int, point: float, times: Times) -> Widening:
    """Estimate the widening in bars that open at `times`, each from the days before its own."""
    at_open, inside, recorded = _on_weekdays(bars, seconds, point, times)
    weekly = np.maximum(at_open, recorded + _after_weekends(bars, seconds, point, times))
    return Widening(at_open, inside, recorded, weekly)


def short_of_wide_nights(times: Times, charged: Floats) -> Floats:
    """Return how far each bar's widening is below that of the widest tenth at its time of day."""
    short, slots = np.zeros(len(times)), times % DAY
    for slot in np.unique(slots[charged > 0]):
        nights = charged[at := slots == slot]
        short[at] = np.maximum(np.quantile(nights, 0.9) - nights, 0)
    return short


def short_of_a_wide_reopening(times: Times, seconds: int, opens: Floats, charged: Floats) -> Floats:
    """Return how far the widening after each daily break is below a wide one.

    The price moves on while such a market is shut, and may hide the dip that measures the spread.
    """
    reopens = np.diff(times, prepend=times[:1]) >= seconds + HOUR
    is_daily = reopens.sum() > 2 * follows_weekend(times).sum() and seconds < DAY
    short: Floats = np.maximum(_WIDE_REOPENING * opens - charged, 0) * (reopens & is_daily)
    return short


def _after_weekends(bars: Bars, seconds: int, point: float, times: Times) -> Floats:
    """A week opens wider than a day. Its gap is mostly news, so the mean is a rough one."""
    at = np.flatnonzero(follows_weekend(bars["time"]))
    if len(at) < _FEWEST_WEEKS:
        return np.zeros(len(times))
    most = _last_days_range(bars, at)
    gaps = np.rint(np.clip(2 * (bars["close"][at - 1] - bars["open"][at]), -most, most) / point)
    gap = _mean_before(gaps, bars["time"][at] // DAY, times // DAY, _dip_days(seconds))
    return gap.size * gap.is_above(errors=1, fewest=_FEWEST_WEEKS)


def _on_weekdays(bars: Bars, seconds: int, point: float, times: Times) -> Floats:
    """Return rows for the open, the high and low, and the recorded spread."""
    found = np.zeros((3, len(times)))
    reach, time = max(_AFTER // seconds, 1), np.ascontiguousarray(bars["time"])
    if seconds > DAY or len(bars) <= 2 * reach:
        return found
    opens_week = follows_weekend(time)
    week = opens_week.cumsum()
    is_seen = near_rollover(time)[reach:-reach] & (week[: -2 * reach] == week[2 * reach :])
    at = np.flatnonzero(is_seen) + reach
    both = np.append(time, times)
    slots, wanted = np.split((both + rollover_shift(time, both)) % DAY, [len(time)])
    at = at[np.argsort(slots[at], kind="stable")]
    seen, bar, before, after = slots[at], *(bars.take(at + step) for step in (0, -reach, reach))
    most = _last_days_range(bars, at)  # so that one wild night does not hide the pattern
    near = np.isin(wanted, seen, kind="table")
    # Each observation counts from the day after the last bar that it looks at.
    keys, today = seen * _KEY + after["time"] // DAY, times[near] // DAY
    asked, days = wanted[near] * _KEY + today, _dip_days(seconds)

    def points(move: Floats) -> Floats:
        return np.rint(np.clip(move, -most, most) / point)

    usual, usual_spread = before["open"] + after["open"], (before["spread"] + after["spread"]) / 2
    dips = points(usual - 2 * bar["open"])
    gaps = points(2 * (bars["close"][at - 1] - bar["open"]))
    means = (
        _mean_before(bar["spread"] - usual_spread, keys, asked, days),
        _mean_before(gaps, keys, asked, min(days, _GAP_DAYS)),
        _mean_before(dips, keys, asked, days),
        _mean_before(points(usual - bar["high"] - bar["low"]), keys, asked, days),
    )
    # A mean needs no proof of its own where the bars record a far wider spread, nor once a long
    # history has shown the dip at the rollover itself.
    is_known = means[0].size > _mean_before(usual_spread, keys, asked, days).size + _KNOWN_POINTS
    rollover = 60 * int(np.bincount(slots[opens_week] // 60, minlength=1).argmax())
    dips_then = _mean_before(dips, keys, rollover * _KEY + today, days).is_above(3, _MANY_DAYS)
    is_known |= dips_then & (means[0].days >= _MANY_DAYS)
    recorded, gap, dip, inside = (mean.size * (is_known | mean.is_clear) for mean in means)
    found[:, near] = np.maximum(recorded + gap, dip), np.maximum(recorded, inside), recorded
    return found


def _last_days_range(bars: Bars, at: NDArray[np.intp]) -> Floats:
    days = bars["time"] // DAY
    starts = np.flatnonzero(np.diff(days, prepend=-1))
    ranges = np.maximum.reduceat(bars["high"], starts) - np.minimum.reduceat(bars["low"], starts)
    last: Floats = np.append(0.0, ranges)[starts.searchsorted(at, "right") - 1]
    return last


class _Mean(NamedTuple):
    value: Floats
    deviation: Floats
    days: NDArray[np.intp]

    @property
    def size(self) -> Floats:
        return np.maximum(np.rint(self.value), 0.0)

    @property
    def is_clear(self) -> NDArray[np.bool_]:
        return self.is_above(2.5 + 15 / self.days, _FEWEST_DAYS)  # as in Student's t

    def is_above(self, errors: Floats | float, fewest: int) -> NDArray[np.bool_]:
        """Say where the mean is more than so many standard errors above 0."""
        is_above = self.value * np.sqrt(self.days - 1) > errors * self.deviation
        is_clear: NDArray[np.bool_] = is_above & (self.days >= fewest)
        return is_clear


def _mean_before(values: Floats, keys: Times, asked: Times, days: int) -> _Mean:
    """Average the values of the `days` before each asked key."""
    first, end = keys.searchsorted(asked - days), keys.searchsorted(asked)
    sums, squares = (np.append(0.0, each.cumsum()) for each in (values, values**2))
    count = np.maximum(end - first, 1)
    mean = (sums[end] - sums[first]) / count
    variance = np.maximum((squares[end] - squares[first]) / count - mean**2, 0.0)
    return _Mean(mean, np.sqrt(variance), count)
