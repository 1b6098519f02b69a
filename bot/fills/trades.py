"""Where trades begin: at a bar's open, or where the price reaches their level."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bot.fills.bracket import Brackets, place_brackets
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK, first_step
from bot.market.bars import Floats, Times
from bot.market.columns import Bools, Indices, default
from bot.market.symbols import Quotes, Side


@dataclass(frozen=True, eq=False)
class Trades(Brackets):
    """Trades that have been entered, and how far each has been followed."""

    spread: Floats  # of the quote that it entered on
    entry_bar: Indices
    entry_time: Times  # the open of that bar
    step: Indices  # the first that it has yet to be followed through
    stop_now: Floats  # `stop` stays the first one, which sets the size of an R
    is_void: Bools = default(False)  # the price was already past its function's stop or target
    entry_delay: Times = default(0)  # seconds; half its bar, if nothing shows when it filled
    fills_inside: Bools = default(False)  # of `step`, so some of that step came before the fill
    first_best: Floats = default(np.nan)  # in place of the entry bar's, if that may have come first

    @property
    def quotes(self) -> Quotes:
        bid = self.entry - self.spread * (self.side > 0)
        return Quotes.of(time=self.entry_time + self.entry_delay, bid=bid, ask=bid + self.spread)


def enter(prices: Prices, plans: Plans, bar: Indices) -> Trades:
    """Enter each plan in its `bar`. One with a level is taken to have reached it."""
    side, last = plans.side, len(prices.time) - 1
    step, known = prices.first_step[bar.clip(max=last + 1)], bar.clip(max=last)
    quotes, is_inside = _at_open(prices, plans, known), np.zeros(len(plans), np.bool_)
    delay, first_best = np.zeros(len(plans), np.int64), np.full(len(plans), np.nan)
    if len(rows := np.flatnonzero(~np.isnan(plans.level) & (bar <= last))):
        own, at = plans[rows], bar[rows]
        step[rows] = np.maximum(level_steps(prices, own, at), step[rows])
        quotes.bid[rows], quotes.ask[rows], is_inside[rows] = _at_level(prices, own, step[rows])
        is_later = is_inside[rows] | (step[rows] > prices.first_step[at])
        delay[rows] = is_later * prices.seconds_into_bar(step[rows], unknown=prices.seconds // 2)
        closes = prices.closing(own.side, at, prices.bars)[-1]
        first_best[rows] = np.where(is_later & ~own.is_breakout, own.side * closes, np.nan)
    brackets = place_brackets(plans, quotes.opening(side))
    is_past_stop = side * (quotes.closing(side) - brackets.stop) <= PRICE_SLACK * brackets.entry
    is_past_target = side * (brackets.target - brackets.entry) <= 0
    return Trades(
        **vars(brackets),
        spread=quotes.ask - quotes.bid,
        entry_bar=bar,
        entry_time=prices.time[known],
        step=step,
        stop_now=brackets.stop,
        is_void=is_past_stop & ~np.isnan(plans.stop_level) | is_past_target,
        entry_delay=delay,
        fills_inside=is_inside,
        first_best=first_best,
    )


def is_reached(plans: Plans, lowest: Floats, highest: Floats) -> Bools:
    """Say whether prices on the side that each plan enters at, asks for a buy, reach its level."""
    return reaches(plans.level, plans.rises_to_level, plans.is_breakout, lowest, highest)


def level_steps(prices: Prices, plans: Plans, bar: Indices) -> Indices:
    """Return the step of its `bar` in which each plan's level is first reached, or -1."""
    steps, (start, end) = prices.steps, prices.first_step.take([bar, bar + 1], mode="clip")
    level, rises, is_breakout = plans.level, plans.rises_to_level, plans.is_breakout

    def reached(low: Floats, high: Floats, rows: Indices, block: Indices) -> Bools:
        return reaches(level[rows], rises[rows], is_breakout[rows], low[block], high[block])

    found = np.full(len(plans), -1)
    for side in Side:
        rows = np.flatnonzero((plans.side == side) & ~np.isnan(plans.level))
        span = (steps.ask_low, steps.ask_high) if side is Side.BUY else (steps.low, steps.high)
        found[rows] = first_step(rows, start, end, partial(reached, *span))
    return found


def reaches(level: Floats, rises: Bools, is_breakout: Bools, low: Floats, high: Floats) -> Bools:
    """A touch is enough for a breakout. A pullback's level must be gone through."""
    beyond = np.where(rises, high - level, level - low)
    is_met: Bools = beyond > np.where(is_breakout, -PRICE_SLACK, PRICE_SLACK) * level
    return is_met


def _at_open(prices: Prices, plans: Plans, bar: Indices) -> Quotes:
    """Return the quote that the bot saw in each bar, or else the bar's first."""
    first, bid, ask = prices.opens[bar], plans.seen_bid, plans.seen_ask
    # The bar's high or low may have come before a quote far from its open: use only its spread.
    is_far = np.abs(bid - first.bid) > np.fmin(plans.to_stop, plans.to_target) / 2
    bid, ask = np.where(is_far, (first.bid, first.bid + ask - bid), (bid, ask))
    return Quotes(first.time, *np.where(np.isnan(bid), (first.bid, first.ask), (bid, ask)))


def _at_level(prices: Prices, plans: Plans, step: Indices) -> tuple[Floats, Floats, Bools]:
    """Return the bid and ask of each fill, and whether it came after its step's first quote."""
    steps, side = prices.steps, plans.side
    bid, ask = steps.open[step], steps.ask_open[step]
    first = np.where(side > 0, ask, bid)
    is_inside = ~is_reached(plans, first, first)
    # Where the spread widens, quotes jump past a breakout's level as they do past a stop.
    beyond = np.where(side > 0, steps.ask_high[step] - plans.level, plans.level - steps.low[step])
    jump = np.minimum(beyond.clip(0) / 2, prices.jump(prices.bar_of(step))) * plans.is_breakout
    spread = (steps.ask_high[step] - steps.high[step]).clip(0)
    filled = plans.level + side * jump - spread * (side > 0)
    bid, ask = np.where(is_inside, (filled, filled + spread), (bid, ask))
    bid, ask = np.where(np.isnan(plans.seen_bid), (bid, ask), (plans.seen_bid, plans.seen_ask))
    return bid, ask, is_inside
