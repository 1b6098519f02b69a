"""What a copy of another program's trade comes to: it leaves with it, or at its own stop."""

from collections.abc import Sequence
from math import exp, log, nan
from typing import NamedTuple

import numpy as np

from bot.fills.outcomes import Outcomes, r_multiple
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.swap import swap_nights
from bot.market.bars import Floats
from bot.market.program import ProgramExit, ProgramTrade

_AT_THE_OPEN = 1 / 60  # a fill within this share of a bar counts as made at its open
# A program that kept its stop and was not stopped out proves that the price never got there. Bars
# of another feed, or an estimated spread, may say otherwise by this share of the stop's distance.
_FEED_SLACK = 0.1
# A bar in which a trade began or ended may have reached the stop before or after it. To count all
# such copies as stopped would take up to 0.05 R from the mean, so it takes at least this chance.
_LIKELY_ENOUGH = 0.1
_TINY = 1e-30

Point = tuple[float, float]  # the share of a bar that has passed, and the price then


class _Ending(NamedTuple):
    exits: tuple[ProgramExit, ...]  # none while the copy is open
    if_lucky: tuple[ProgramExit, ...] | None = None  # where a bar hides whether it was stopped


def copy_outcomes(prices: Prices, plans: Plans, trades: Sequence[ProgramTrade]) -> Outcomes:
    """Work out each copy on bars that hold its entry. It gets the program's prices, less slippage.

    Its stop lies `to_stop` from the entry. A result is known once the bar of its exit has closed.
    """
    endings = [_ending(prices, *each) for each in zip(trades, plans.to_stop.tolist(), strict=True)]
    r = _results(plans, trades, [ending.exits for ending in endings])
    lucky = _results(plans, trades, [ending.if_lucky or () for ending in endings])
    still_open = ProgramExit(int(prices.time[-1]), nan, 1.0, "")
    last = [ending.exits[-1] if ending.exits else still_open for ending in endings]
    entry_time = np.array([trade.time for trade in trades], np.int64)
    exit_time = np.array([each.time for each in last], np.int64)
    entry_bar, exit_bar = (
        prices.time.searchsorted(t, "right") - 1 for t in (entry_time, exit_time)
    )
    by_bars = [
        each not in trade.exits and each.reason == "stop"
        for each, trade in zip(last, trades, strict=True)
    ]
    return Outcomes.of(
        entry_time=entry_time,
        exit_time=exit_time,
        held_until=exit_time,
        r=r,
        entry_price=np.array([trade.price for trade in trades]) + plans.side * plans.slippage,
        exit_price=np.array([each.price for each in last]),
        exit_reason=np.array([each.reason for each in last], np.str_),
        is_undecided=np.array([ending.if_lucky is not None for ending in endings], np.bool_),
        r_if_lucky=np.where(np.isnan(lucky), nan, np.fmax(lucky, r)),
        spread_r=prices.inner_spread[entry_bar] / plans.to_stop,
        overshoot_r=(prices.overshoot(exit_bar) - plans.slippage).clip(0) * by_bars / plans.to_stop,
        label=r,
        known_time=np.maximum(prices.last_second(exit_bar), exit_time),
    )


def _ending(prices: Prices, trade: ProgramTrade, to_stop: float) -> _Ending:
    """Prices here are times the side, so that the stop always lies below."""
    times, side, seconds = prices.time, trade.side, prices.seconds
    exits = [each for each in trade.exits if each.time < times[-1] + seconds]
    is_over = not trade.share_left and len(exits) == len(trade.exits)
    fill_times = [trade.time, *(each.time for each in exits)]
    first, *exit_bars = (times.searchsorted(fill_times, "right") - 1).tolist()
    last = exit_bars[-1] if is_over else len(times)
    bars = np.arange(first, min(last + 1, len(times)))
    opens, worst, best, closes = prices.closing(np.array([side], np.int8), bars, prices.bars)
    stop = side * trade.price - to_stop
    shares_stop = trade.stop is not None and not trade.loosened_stop
    reach = stop - shares_stop * _FEED_SLACK * to_stop + 1e-9 * to_stop
    left_beyond = {bar for bar, e in zip(exit_bars, exits, strict=True) if side * e.price <= reach}
    in_doubt = None
    for bar in sorted({*bars[worst <= reach].tolist(), *left_beyond}):
        if bar == last and shares_stop:
            break  # the program's own exit shows whether that stop was filled, and at what price
        at, opened = bar - first, int(times[bar])
        has_gapped = bar > first and opens[at] <= reach
        opening, closing = start, end = (0.0, opens[at]), (1.0, closes[at])
        if bar == first:
            passed = (trade.time - opened) / seconds
            start = passed * (passed > _AT_THE_OPEN), side * trade.price
        if bar == last:
            end = (exits[-1].time - opened) / seconds, side * exits[-1].price
        chance = _chance_of_stop(reach, (opening, start, end, closing), best[at] - worst[at])
        is_certain = has_gapped or bar in left_beyond or chance == 1
        until = opened + (not has_gapped) * seconds * _AT_THE_OPEN
        before = [each for each in exits if each.time < until and side * each.price > stop]
        price, left = side * (opens[at] if has_gapped else stop), 1 - sum(e.share for e in before)
        stopped = (*before, ProgramExit(max(opened, trade.time), price, left, "stop"))
        if is_certain:
            return _Ending(in_doubt, stopped) if in_doubt else _Ending(stopped)
        if chance >= _LIKELY_ENOUGH and not shares_stop:
            in_doubt = in_doubt or stopped
    own = tuple(each._replace(reason=_reason(each)) for each in exits) if is_over else ()
    return _Ending(in_doubt, own) if in_doubt else _Ending(own)


def _chance_of_stop(stop: float, points: Sequence[Point], bar_range: float) -> float:
    """Return the chance that a bar which reached `stop` did so between its two middle `points`.

    The price is taken to walk at random from each known point to the next.
    """
    opening, start, end, closing = points
    variance = max(bar_range**2 / (4 * log(2)), _TINY)  # Parkinson's estimate

    def reaches(since: Point, until: Point) -> float:
        if until[0] <= since[0]:
            return 0.0
        distances = max(since[1] - stop, 0.0) * max(until[1] - stop, 0.0)
        return exp(-2 * distances / (variance * (until[0] - since[0])))

    inside = reaches(start, end)
    outside = 1 - (1 - reaches(opening, start)) * (1 - reaches(end, closing))
    return inside / (inside + outside * (1 - inside)) if outside else 1.0


def _reason(leaving: ProgramExit) -> str:
    return leaving.reason if leaving.reason in ("stop", "target") else "program"


def _results(
    plans: Plans, trades: Sequence[ProgramTrade], exits: Sequence[Sequence[ProgramExit]]
) -> Floats:
    parts = [(row, each) for row, own in enumerate(exits) for each in own]
    rows = np.array([row for row, _ in parts], np.intp)
    entered, left = np.array([(trades[row].time, e.time) for row, e in parts], int).reshape(-1, 2).T
    moves = np.array([trades[row].side * (each.price - trades[row].price) for row, each in parts])
    slips = np.array([1 + (each.reason != "target") for _, each in parts])
    own = plans[rows]
    nights = swap_nights(entered, left, own.triple_swap_day)
    net = moves - own.commission - nights * own.swap - slips * own.slippage
    total = np.bincount(rows, net * [each.share for _, each in parts], len(trades))
    return r_multiple(np.where([*map(bool, exits)], total, nan), plans.to_stop)
