"""A backtest's equity at each bar: at its open, at its worst price and at its close."""

from collections.abc import Sequence

import numpy as np

from bot.evaluation.equity import Curve
from bot.fills.exit_rules import Ending
from bot.fills.swap import swap_nights
from bot.market.bars import Floats, Times
from bot.market.columns import Bools, Indices
from bot.research.backtest.market_account import MarketAccount


def account_curve(markets: Sequence[MarketAccount], opens: Times, balance: float) -> Curve:
    """Add the markets up, with a row for each of `opens`.

    Bars do not show when their worst prices came, so all are taken to have come together.
    """
    if len(markets) == 1:
        return _market_curve(markets[0], balance)
    curve = Curve(opens, *(np.full(len(opens), float(balance)) for _ in range(4)))
    for market in markets:
        _add(curve, _market_curve(market, 0.0), market)
    return curve


def _add(total: Curve, own: Curve, market: MarketAccount) -> None:
    """A long bar stays at its open until it ends, yet its worst price may come at any time."""
    first = int(total.time.searchsorted(own.time[0]))
    now = total.time[first:]
    bar = own.time.searchsorted(now, "right") - 1
    last_second = market.past.prices.last_second(bar)
    is_open, goes_on = now <= last_second, np.append(now[1:], np.inf) <= last_second
    close, swap = own.close[bar], _swap_since_the_open(market, bar, now)
    total.equity[first:] += np.where(is_open, own.equity[bar], close) - swap
    total.worst[first:] += np.where(is_open, own.worst[bar], close) - swap
    total.close[first:] += np.where(goes_on, own.equity[bar], close) - swap
    total.balance[first:] += own.balance[(bar - goes_on).clip(0)]


def _swap_since_the_open(market: MarketAccount, bar: Indices, now: Times) -> Floats | float:
    """Swap is charged even on a night when only the other markets are open."""
    past, positions, rows = market.past, market.positions, market.taken
    if not positions.has_swap:
        return 0.0
    times, nightly = (
        past.prices.time,
        positions.nightly[rows] * market.money[0] * past.data.terms.lot_value,
    )
    ends = np.where(positions.exits.is_closed[rows], positions.booked_at(rows), len(times) - 1)
    ends -= positions.exits.is_closed[rows] & ~positions.exits.at_open[rows]
    changes = np.append(past.entry_bar[rows], ends), np.append(nightly, -nightly)
    a_night = _running_total(0.0, *changes, len(times))
    return a_night[bar] * swap_nights(times[bar], now, market.spec.triple_swap_day)


def _market_curve(market: MarketAccount, balance: float) -> Curve:
    past, positions, rows = market.past, market.positions, market.taken
    prices, exits, (lots, profit, fee) = past.prices, positions.exits, market.money
    count, first, end = len(prices.time), past.entry_bar[rows], positions.booked_at(rows)
    is_closed, is_late = exits.is_closed[rows], past.trades.entry_delay[rows] > 0
    ends_inside = is_closed & ~exits.at_open[rows]
    result = (profit + fee) * is_closed

    # One place for each position in each bar that it is held in.
    spans = end - first
    ends = spans.cumsum()
    starts = ends - spans
    bar = np.arange(spans.sum()) + (first - starts).repeat(spans)
    entering, leaving = starts[is_late], ends[ends_inside] - 1
    side, value = past.plans.side[rows], lots * past.data.terms.lot_value
    is_buy, fill = (side > 0).repeat(spans), positions.price[rows].repeat(spans)
    worth, swap = (side * value).repeat(spans), np.zeros(1)
    if positions.has_swap:
        opened, triple_day = prices.time[first].repeat(spans), market.spec.triple_swap_day
        nights = swap_nights(opened, prices.time[bar], triple_day)
        swap = (nights * (positions.nightly[rows] * value).repeat(spans)).round(2)

    at_open = np.where(is_buy, prices.opens.bid[bar], prices.opens.ask[bar])
    at_close = np.where(is_buy, prices.closes.bid[bar], prices.closes.ask[bar])
    at_worst = _worst_prices(market, bar, is_buy, ends, entering, leaving)
    forming = ends[~is_closed] - 1  # of the last bar, only the open is known
    at_worst[forming] = at_close[forming] = at_open[forming]
    for column in (at_open, at_worst, at_close):  # from prices to money, in place for speed
        column -= fill
        column *= worth
        column -= swap
    # Only a target can be preceded by a price that is worse than the exit's own.
    is_target, left_with = exits.ending[rows[ends_inside]] == Ending.TARGET, result[ends_inside]
    at_worst[leaving] = np.where(is_target, np.minimum(at_worst[leaving], left_with), left_with)
    at_worst[entering] -= fee[is_late]
    at_open[entering] = at_close[leaving] = 0.0
    np.minimum(at_worst, at_open.round(2, out=at_open), out=at_worst)

    amounts = np.append(-fee, result)
    equity = _running_total(balance, np.append(first + is_late, end), amounts, count)
    closed = _running_total(balance, np.append(first, end - ends_inside), amounts, count)
    curve = Curve(prices.time, equity, equity.copy(), closed.copy(), closed)
    for total, floating in (
        (curve.equity, at_open),
        (curve.worst, at_worst),
        (curve.close, at_close),
    ):
        np.add.at(total, bar, floating)
    return curve


def _worst_prices(
    market: MarketAccount,
    bar: Indices,
    is_buy: Bools,
    ends: Indices,
    entering: Indices,
    leaving: Indices,
) -> Floats:
    """Leave out the part of a bar that came before the entry, or that ticks put after the exit.

    The places of each position that was taken run up to its `ends`.
    """

    def rows_at(places: Indices) -> Indices:
        return market.taken[ends.searchsorted(places, "right")]

    past, prices, steps = market.past, market.past.prices, market.past.prices.steps
    low, high = steps.low, steps.ask_high
    if steps is not prices.bars:
        low = np.minimum.reduceat(low, prices.first_step[:-1])
        high = np.maximum.reduceat(high, prices.first_step[:-1])
    worst = np.where(is_buy, low[bar], high[bar])
    if len(at := entering[past.plans.is_breakout[rows_at(entering)]]):
        entry, closes = past.trades[rows_at(at)].quotes, prices.closes[bar[at]]
        worst[at] = np.where(
            is_buy[at], np.fmin(entry.bid, closes.bid), np.fmax(entry.ask, closes.ask)
        )
    edges, exits = np.append(entering, leaving), market.positions.exits
    edges = edges[prices.is_refined[bar[edges]]]
    for place, own in zip(edges.tolist(), rows_at(edges).tolist(), strict=True):
        start, end = prices.first_step[bar[place] : bar[place] + 2]
        last = exits.step[own] if exits.is_closed[own] else end
        seen = slice(max(start, past.trades.step[own]), min(end, last + 1))
        worst[place] = steps.low[seen].min() if is_buy[place] else steps.ask_high[seen].max()
    return worst


def _running_total(start: float, bars: Indices, amounts: Floats, count: int) -> Floats:
    """Add each amount from its bar on.

    >>> _running_total(10.0, np.array([3, 1]), np.array([2.0, -1.0]), count=4).tolist()
    [10.0, 9.0, 9.0, 11.0]
    """
    order = bars.argsort(kind="stable")
    totals = np.append(start, amounts[order]).cumsum()
    return totals.repeat(np.diff(bars[order], prepend=0, append=count))
