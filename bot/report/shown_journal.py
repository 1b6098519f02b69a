"""A running bot's signals and trades, for the explorer."""

from math import nan
from typing import Any

import numpy as np

from bot.fills.swap import swap_nights
from bot.journal.records import OrderRecord, PlanRecord
from bot.live.state.comparison import program_r
from bot.market.bars import Floats
from bot.report.explorer import ShownMarket, ShownMoves, ShownSignals, trade_columns
from bot.report.fates import Fate
from bot.report.model_history import ModelHistory, hindsight
from bot.report.signals import SignalResults, SignalRow
from bot.report.snapshot import ModelJournal

_USUAL_DIGITS = 5


def shown_model(
    name: str, model: ModelJournal, results: SignalResults, history: ModelHistory
) -> ShownMarket:
    rows, market = results.rows, model.market
    taken = [(row, row.order) for row in rows if row.order and row.fate is Fate.TAKEN]
    at = np.array([row.index for row, _ in taken], np.intp)
    columns = trade_columns(results.shadow, is_void=np.isnan(results.stop))
    columns |= {"stop": results.stop, "target": results.target}
    is_inferred = np.isin(np.arange(len(rows)), at)
    if market.follows_expert:
        columns |= _copy_columns(rows, columns["r"])
        is_inferred[:] = True
    positions = [
        _position(row, order) | {"shadow_r": columns["r"][row.index]} for row, order in taken
    ]
    for key in positions[0] if positions else ():
        kind = object if key == "exit_reason" else float
        columns[key] = np.array(columns.get(key, np.full(len(rows), nan)), kind)
        columns[key][at] = np.array([position[key] for position in positions], kind)
    signals = ShownSignals.of(
        bar_time=np.array([row.signal.bar_time for row in rows], np.int64),
        side=[row.signal.side for row in rows],
        fate=np.array([row.fate for row in rows], str),
        score=[row.score for row in rows],
        threshold=[row.threshold if row.signal.threshold else nan for row in rows],
        why=np.array(["" if row.fate is Fate.TAKEN else row.ending for row in rows], str),
        detail=np.array([row.signal.detail for row in rows], str),
        is_exit_inferred=is_inferred,
        **columns,
    )
    unknown = [nan] * len(market.neutral)
    effects = [history.effects.get(row.signal.id, unknown) for row in rows]
    digits = [model.spec.digits] if model.spec else [s.plan.digits for s in model.signals[-1:]]
    shown = ShownMarket(
        name,
        market,
        model.bars,
        digits[0] if digits else _USUAL_DIGITS,
        signals,
        np.reshape(effects, (len(rows), len(unknown))),
        ShownMoves.joined([results.moves[~np.isin(results.moves.row, at)], _real_moves(rows)]),
    )
    if not model.is_current or market.follows_expert or len(model.bars) < 2:
        return shown
    scores = hindsight(market, history.filter, model.bars, model.signals)
    return shown if np.isnan(scores).all() else shown._replace(hindsight=scores)


def _copy_columns(rows: list[SignalRow], worked_out: Floats) -> dict[str, Floats]:
    """Give a shadow copy the result that the bot learned, which knew of any part closes."""
    learned = [row.label.r if row.label and row.label.source == "shadow" else nan for row in rows]
    return {
        "r": np.where(np.isnan(learned), worked_out, learned),
        "program_position": np.array([row.signal.program_position for row in rows], float),
        "program_r": np.array(
            [row.program and program_r(row.program, row.order) for row in rows], float
        ),
    }


def _position(row: SignalRow, order: OrderRecord) -> dict[str, Any]:
    return {
        "entry_time": order.time,
        "entry_price": order.filled_price,
        "stop": order.stop,
        "target": order.target or None,
        "exit_time": order.exit_time,
        "exit_price": _exit_price(order, row.signal.plan),
        "exit_reason": row.ending,
        "r": order.r,
        "lots": order.filled_lots,
        "profit": order.profit,
    }


def _exit_price(order: OrderRecord, plan: PlanRecord) -> float | None:
    """Work the price back from the profit, as the journal does not hold it."""
    if not (order.exit_time and order.filled_price and order.filled_lots) or order.profit is None:
        return None
    gain = (order.profit + (order.commission or 0.0)) / (order.filled_lots * order.lot_value)
    swap = plan.swap * swap_nights(order.time, order.exit_time, plan.triple_swap_day)
    return order.filled_price + order.side * (gain + swap)


def _real_moves(rows: list[SignalRow]) -> ShownMoves:
    moves = [(row.index, move) for row in rows for move in row.moves]
    return ShownMoves(
        np.array([index for index, _ in moves], np.intp),
        np.array([move.time for _, move in moves], np.int64),
        np.array([move.stop for _, move in moves], float),
        np.array([move.reason for _, move in moves], str),
    )
