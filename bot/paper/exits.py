"""Where a paper position's stop or target was reached, as ticks and bars show it. No I/O."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from bot.files.ticks import Ticks
from bot.fills.prices import Prices
from bot.fills.ticks import Steps
from bot.market.bars import Bars, Floats
from bot.market.symbols import Quote
from bot.market.timeframes import Timeframe
from bot.sim import constants as mt5
from bot.sim.books import Holding

_SLACK = 1e-9  # the share of a price within which two prices are the same


@dataclass(frozen=True)
class Mark:
    """The moment of a symbol's last request, and its bar as it stood then.

    Nothing earlier can end a position: it was either looked at already, or came before the entry
    or before the stop was moved.
    """

    quote: Quote
    timeframe: Timeframe
    bar_time: int
    high: float
    low: float
    close: float


class Stretch(NamedTuple):
    """Some of a symbol's history. `charted` is each tick's price of the kind that bars show."""

    timeframe: Timeframe
    bars: Bars
    spreads: Floats
    ticks: Ticks
    charted: Floats


class Exit(NamedTuple):
    time: float
    price: float  # before slippage
    reason: int


def price_path(stretch: Stretch, mark: Mark, until: float) -> Steps:
    """Lay out the prices from `mark` to the time `until`, oldest first.

    They are the ticks, except in a bar whose high or low the ticks lack. That bar takes their
    place, as its open and then its range.
    """
    bars, ticks, seconds = stretch.bars, Steps.from_ticks(stretch.ticks), stretch.timeframe.seconds
    starts, ends = (ticks.time.searchsorted(bars["time"] + by) for by in (0, seconds))
    is_new = (ticks.time > mark.quote.time) & (ticks.time <= until)
    counts, rows = is_new.copy(), list[tuple[float, ...]]()
    for index in np.flatnonzero(bars["time"] + seconds > mark.quote.time).tolist():
        own, (_, _, high, low, *_) = slice(starts[index], ends[index]), bars.item(index)
        shown = stretch.charted[own]
        if len(shown) and shown.max() >= high * (1 - _SLACK) and shown.min() <= low * (1 + _SLACK):
            continue
        counts[own] = False
        rows += _steps_of_bar(stretch, index, stretch.ticks[own][is_new[own]], mark, until)
    steps = np.hstack([np.array(ticks)[:, counts], np.reshape(rows, (-1, len(ticks))).T])
    return Steps(*steps[:, steps[0].argsort(kind="stable")])


def _steps_of_bar(
    stretch: Stretch, index: int, ticks: Ticks, mark: Mark, until: float
) -> list[tuple[float, ...]]:
    """`ticks` are those that the terminal does have: their asks show what the bar's bids hide."""
    time, opening, high, low, close, *_ = stretch.bars.item(index)
    spread, first = stretch.spreads.item(index), mark.quote
    for_stops = for_targets = [high, low]
    if (stretch.timeframe, time) == (mark.timeframe, mark.bar_time):
        is_later = high > mark.high, low < mark.low, close != mark.close
        later = [price for price, holds in zip((high, low, close), is_later, strict=True) if holds]
        for_stops = for_targets = later
    elif time < mark.quote.time:  # it is not known what came before the mark, so assume the worst
        for_targets = [close]
    elif len(ticks) and abs(ticks["bid"][0] - opening) < opening * _SLACK:
        first = Quote(ticks["time_msc"][0] / 1000, ticks["bid"][0], ticks["ask"][0])
    else:
        first = Quote(time, opening, opening + spread)
    bids, asks = [first.bid, *ticks["bid"]], [first.ask, *ticks["ask"]]
    last_second = max(min(time + stretch.timeframe.seconds - 1, until), first.time)
    whole = (
        *(last_second, first.bid, max(bids + for_targets), min(bids + for_stops), close),
        first.ask,
        max(*asks, max(for_stops, default=-inf) + spread),
        min(*asks, min(for_targets, default=inf) + spread),
    )
    return [whole] if first is mark.quote else [_step(first), whole]


def _step(quote: Quote) -> tuple[float, ...]:
    return (quote.time, *[quote.bid] * 4, *[quote.ask] * 3)


def first_exit(held: Holding, path: Steps) -> Exit | None:
    """Find the first step that reaches a level, and fill it as the simulated broker would."""
    side, slack = held.side, held.price * _SLACK
    sides = np.full(len(path.time), side)
    first, worst, best, _ = Prices.closing(sides, np.arange(len(sides)), path)
    stop, target = side * held.stop or -inf, side * held.target or inf
    for at in np.flatnonzero((worst <= stop + slack) | (best >= target - slack)).tolist():
        low, high = sorted((side * worst.item(at), side * best.item(at)))
        if hit := held.exit_at(side * first.item(at), high, low, jump=0.0):
            return Exit(path.time.item(at), *hit)
    return None


def with_quote(held: Holding, found: Exit | None, quote: Quote, is_mid_bar: bool) -> Exit | None:
    """Add what the present quote shows to what history did.

    If only the forming bar shows the stop and the quote is past it, the price may have jumped
    there. So the stop fills at the quote.
    """
    price = quote.closing(held.side)
    hit = held.exit_at(price, price, price, jump=0.0)
    if hit is None:
        return found
    may_have_jumped = is_mid_bar and found == Exit(quote.time, held.stop, mt5.DEAL_REASON_SL)
    if found is None or (may_have_jumped and hit[1] == mt5.DEAL_REASON_SL):
        return Exit(quote.time, *hit)
    return found
