"""Where trades end: the fill rules for stops, targets and exits, on bars and on ticks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.fills.bracket import on_grid
from bot.fills.exit_rules import (
    NO_RULES,
    REASONS,
    Ending,
    Endings,
    ExitRules,
    first_due,
)
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.search import PRICE_SLACK
from bot.fills.stops import Stops, stop_endings
from bot.fills.trades import Trades
from bot.market.bars import Floats, Times
from bot.market.columns import Bools, Columns, Indices
from bot.market.symbols import Side


@dataclass(frozen=True, eq=False)
class Exits(Columns):
    """For a trade that is still open, only `ending` and `stop` mean anything.

    They then say what is to be done as the next bar opens.
    """

    is_closed: Bools
    ending: Endings
    stop: Floats  # as it last stood
    step: Indices
    bar: Indices
    price: Floats
    at_open: Bools  # it left on its bar's first quote
    held_until: Times  # the last moment at which it may have been open
    undecided: Bools  # the order of the prices inside a step is not known, and the worse is assumed

    @property
    def reason(self) -> NDArray[np.str_]:
        return REASONS[self.ending]

    @property
    def slips(self) -> Bools:
        """All but a target leave at the market."""
        slips: Bools = self.ending != Ending.TARGET
        return slips


def find_exits(
    prices: Prices,
    plans: Plans,
    trades: Trades,
    rules: ExitRules = NO_RULES,
    *,
    lucky: bool = False,
    broker_stop: Floats | None = None,
) -> Exits:
    """Follow each trade on from its `step`. A buy closes on the bid and a sell on the ask.

    In each step, in this order: an open beyond the stop fills there, and one beyond the target at
    the target; an exit that is due fills at the open; then the stop counts, and last the target.
    `lucky` reads what is undecided in the trade's favour. A stop no tighter than `broker_stop` is
    left for the broker to fire.
    """
    side, last = trades.side, len(prices.steps.time) - 1
    due_bar, due = first_due(prices, plans, trades, rules)
    end = prices.first_step[due_bar.clip(max=len(prices.time))]
    # From here on prices are multiplied by the side, so that higher is better for every trade.
    slack = trades.entry * PRICE_SLACK
    stop, target = side * trades.stop_now, side * trades.target
    ignored = None if broker_stop is None else side * broker_stop + slack
    step, in_doubt = _exits_in_the_entry_step(prices, plans, trades, lucky)
    for each in Side:
        if len(rows := np.flatnonzero((side == each) & (step < 0))):
            stops = Stops(prices, plans, trades, each, rules, ignored)
            step[rows] = stops.follow(rows, trades.step + trades.fills_inside, end)
            stop[rows] = stops.stop[rows]

    is_due = (step < 0) & (due_bar <= len(prices.time))
    is_closed = ((step >= 0) | (due_bar < len(prices.time))) & ~trades.is_void
    step = np.where(step < 0, end.clip(max=last), step)
    bar, (first, worst, best) = prices.bar_of(step), _span(prices, plans, trades, step, lucky)
    trigger = stop + slack if ignored is None else np.where(stop > ignored, stop + slack, -np.inf)
    opens_at_stop, opens_at_target = first <= trigger, first >= target - slack
    at_once, reaches_target = opens_at_stop | opens_at_target | is_due, best >= target - slack
    stopped = opens_at_stop | (~at_once & (worst <= trigger) & ~(lucky & reaches_target))
    # Where the spread widens, quotes jump past a stop: it fills half-way to the worst price.
    past_stop = stop - np.minimum((stop - worst) / 2, prices.jump(bar))
    at_target = ~stopped & (opens_at_target | ~is_due)
    stop = on_grid(side * stop, plans.digits)
    ending = np.where(
        stopped, stop_endings(plans, trades, stop), np.where(at_target, Ending.TARGET, due)
    )
    at_open = at_once & (step == prices.first_step[bar])
    at_open &= ~trades.fills_inside | (step > trades.step)
    length = prices.last_second(bar) - prices.time[bar]
    return Exits(
        is_closed,
        ending=np.where(is_closed, ending, np.where(is_due, due, Ending.OPEN)),
        stop=stop,
        step=step,
        bar=bar,
        price=np.where(at_target, target, np.where(at_once, first, past_stop)) * side,
        at_open=at_open,
        held_until=prices.time[bar] + ~at_open * prices.seconds_into_bar(step, unknown=length),
        undecided=is_closed & (in_doubt | (stopped & ~at_once & reaches_target)),
    )


def _exits_in_the_entry_step(
    prices: Prices, plans: Plans, trades: Trades, lucky: bool
) -> tuple[Indices, Bools]:
    """Return the step of each trade that ends where it filled, or -1, and if that is in doubt."""
    side, is_inside, slack = trades.side, trades.fills_inside, trades.entry * PRICE_SLACK
    if not is_inside.any():
        return np.full(len(side), -1), is_inside
    stop, target = side * trades.stop_now + slack, side * trades.target - slack
    step = trades.step.clip(max=len(prices.steps.time) - 1)
    _, worst, best = _span(prices, plans, trades, step, lucky=False)
    at_worst = np.where(worst <= stop, -1, best >= target)  # -1 is a loss, 1 a win, and 0 neither
    _, worst, best = _span(prices, plans, trades, step, lucky=True)
    at_best = np.where(best >= target, 1, -1 * (worst <= stop))
    has_ended = is_inside & ((at_best if lucky else at_worst) != 0)
    return np.where(has_ended, step, -1), is_inside & (at_worst != at_best)


def _span(
    prices: Prices, plans: Plans, trades: Trades, step: Indices, lucky: bool
) -> tuple[Floats, Floats, Floats]:
    """Return the first, worst and best price that each trade meets in a step.

    Of the step in which a level fills, only the close and the far end surely come after the fill.
    """
    first, worst, best, close = prices.closing(trades.side, step, prices.steps)
    if (is_entry := trades.fills_inside & (step == trades.step)).any():
        first = np.where(is_entry, trades.side * trades.entry - trades.spread, first)
        if lucky:
            worst = np.where(is_entry & plans.is_breakout, close, worst)
        else:
            best = np.where(is_entry & ~plans.is_breakout, close, best)
    return first, worst, best
