"""The hidden risk as the JSON gives it. `docs/hidden-risk.md` lists the keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.market.account import DealKind
from bot.market.bars import Floats
from bot.market.columns import Bools
from bot.market.timeframes import iso
from bot.research.audit.risk.equity import Equity, drawdowns, has_starting_balance
from bot.research.audit.risk.grid import count_adds
from bot.research.audit.risk.holdings import Holdings, most_open
from bot.research.audit.risk.martingale import count_raises
from bot.research.audit.risk.stated import over_by, peak_of
from bot.research.audit.risk.stops import count_stops, first_stops


def equity_figures(
    trades: Sequence[Trade], held: Holdings, equity: Equity, history: HistoryFile, shift: int
) -> dict[str, Any]:
    funded, most = has_starting_balance(history.deals), most_open(held)
    deepest, largest = drawdowns(equity, funded) if len(equity) else (None, None)
    own = {(trade.entry.symbol, trade.entry.magic) for trade in trades}
    others = any(d.kind is DealKind.ENTRY and (d.symbol, d.magic) not in own for d in history.deals)
    stated = []
    for each in history.drawdowns:
        peak, end = peak_of(each), None if others else over_by(each, history.deals, held, shift)
        stated.append(each._asdict() | {"peak": peak and round(peak), "over_by": end and iso(end)})
    return {
        "equity_drawdown_percent": deepest and deepest.percent,
        "equity_drawdown": deepest and deepest.money,
        "equity_drawdown_time": deepest and iso(deepest.time),
        "largest_equity_drawdown": largest and largest._asdict() | {"time": iso(largest.time)},
        "equity_from": deepest and iso(max(round(equity.time[0]), int(held.start.min()))),
        "equity_to": deepest and iso(int(equity.time[-1])),
        "has_starting_balance": funded,
        "has_other_trades": others,
        "most_lots": most.lots,
        "most_lots_time": iso(most.time),
        "most_positions": most.positions,
        "stated_drawdowns": stated,
    }


def drawdown_at_worst(equity: Equity, history: HistoryFile) -> dict[str, float | None] | None:
    if not len(equity):
        return None
    deepest, _ = drawdowns(equity, has_starting_balance(history.deals))
    return {"money": deepest.money, "percent": deepest.percent}


def worst_figures(worst_r: Floats, r: Floats, is_brief: Bools) -> dict[str, Any] | None:
    if not (known := ~np.isnan(worst_r)).any():
        return None
    winners = worst_r[r > 0]
    return {
        "trades": int(known.sum()),
        "shorter_than_a_bar": int((known & is_brief).sum()),
        "worst_r": float(worst_r[known].min()),
        "winners": len(winners),
        "winners_median_r": float(np.median(winners)) if len(winners) else None,
        "winners_beyond_1r": int((winners < -1).sum()),
    }


def habit_figures(trades: Sequence[Trade], atr: Floats) -> dict[str, Any]:
    adds, raises = count_adds(trades, atr), count_raises(trades, atr, first_stops(trades))
    return {
        "adds_to_losers": adds._asdict() | {"is_habit": adds.is_habit},
        "raises_size": raises._asdict() | {"is_habit": raises.is_habit},
        "stops": {"trades": len(trades)} | count_stops(trades, atr)._asdict(),
    }
