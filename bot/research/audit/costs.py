"""What a copy is charged: the costs that a program's own deals show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.decision.planning import Terms, swap_cost
from bot.files.bars import BarFile
from bot.files.deals.pairing import Trade
from bot.fills.swap import swap_nights
from bot.market.symbols import Side, SwapUnit
from bot.research.inputs import market_data

_CENT = 0.01  # the most that rounding adds to a trade's costs
_NO_COSTS = (
    "The history shows no commission or swap. If its prices leave out the spread too, as "
    "TradingView's do, these results are too good. Then set costs.slippage_points to half your "
    "spread, and read the copies' result."
)


def with_costs_apart(trades: Sequence[Trade]) -> list[Trade]:
    """Take costs out of `gain` where a history lists no commission, as MT4's tester does.

    They show as the amount by which every lot makes less than its price move explains.
    """
    closed = [trade for trade in trades if trade.exit]
    if len(closed) < 3 or any(deal.commission for trade in closed for deal in trade.fills):
        return list(trades)
    lots = np.array([_lots_closed(trade) for trade in closed])
    moves, gains = np.array([(trade.move, trade.gain) for trade in closed]).T / lots
    if not moves.var():
        return list(trades)
    value = ((moves - moves.mean()) * gains).mean() / moves.var()
    paid = value * moves - gains
    error = paid.std(ddof=2) * np.sqrt((moves**2).mean() / moves.var() / len(paid))
    if value <= 0 or (per_lot := float(paid.mean())) <= max(2 * error, _CENT / lots.mean()):
        return list(trades)
    return [replace(trade, gain=trade.gain + per_lot * _lots_closed(trade)) for trade in trades]


def copy_terms(market: Market, trades: Sequence[Trade], file: BarFile) -> tuple[Terms, list[str]]:
    """Take commission and swap from the settings or the spec file, or else from the deals.

    Whatever the program paid beyond those is added to the commission, with a note.
    """
    terms, closed = market_data(file, market).terms, [trade for trade in trades if trade.exit]
    gained, moved = (sum(abs(getattr(t, name)) for t in closed) for name in ("gain", "move"))
    if not (gained and moved):
        return terms, []
    # Costs are worked out as price moves, since the history's lot need not be the bars' lot.
    value, spec = gained / moved, terms.spec
    lots = np.array([_lots_closed(trade) for trade in closed])
    nights = np.array([_lot_nights(trade, spec.triple_swap_day) for trade in closed])
    sides, prices = np.array([(trade.entry.side, trade.entry.price) for trade in closed]).T
    if file.spec_assumed:
        swaps = np.array(
            [sum(d.net - d.price_gain + d.commission for d in t.fills) for t in closed]
        )
        long, short = (
            float(swaps[sides == side].sum() / (nights[sides == side].sum() or np.inf))
            for side in (Side.BUY, Side.SELL)
        )
        spec = replace(spec, swap_long=long, swap_short=short, swap_unit=SwapUnit.ACCOUNT_CURRENCY)
        terms = replace(terms, spec=spec, lot_value=value)
    if market.costs.commission_per_lot is None:
        fees = max(sum(deal.commission for trade in closed for deal in trade.fills), 0.0)
        terms = replace(
            terms, commission_per_lot=float(fees / lots.sum() * terms.lot_value / value)
        )
    nightly = np.where(sides > 0, *(swap_cost(market, terms, side, prices) for side in Side))
    charged = value * (lots * terms.commission_per_lot / terms.lot_value + nights * nightly).sum()
    unpaid = sum(trade.gain - trade.net for trade in closed) - charged
    if unpaid <= _CENT * len(closed):
        is_free = not charged and not market.costs.slippage_points and not nightly.any()
        return terms, [_NO_COSTS] * is_free
    extra = float(unpaid / lots.sum() * terms.lot_value / value)
    note = (
        f"The program paid {extra:,.2f} a lot more than the commission and swap that are known, "
        "so each copy is charged that too."
    )
    return replace(terms, commission_per_lot=terms.commission_per_lot + extra), [note]


def _lots_closed(trade: Trade) -> float:
    return sum(deal.lots for deal in trade.fills if deal.side is not trade.entry.side)


def _lot_nights(trade: Trade, triple_day: int) -> float:
    """Add up the lots that were held over each night on which swap is charged."""
    entry = trade.entry
    return sum(
        -entry.side * deal.side * deal.lots * swap_nights(entry.time, deal.time, triple_day)
        for deal in trade.fills
    )
