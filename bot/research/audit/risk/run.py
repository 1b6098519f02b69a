"""Measure the hidden risk of one symbol's trades, and of several symbols on one account."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from bot.config.market import Market
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.fills.spreads import SpreadTerms, asks, spreads
from bot.market.bars import Floats, Times
from bot.market.columns import Bools
from bot.market.timeframes import HOUR, iso
from bot.research.audit.risk import text
from bot.research.audit.risk.equity import (
    Equity,
    account_bookings,
    drawdowns,
    equity_of,
    has_starting_balance,
)
from bot.research.audit.risk.floating import floating_profit, worst_moments
from bot.research.audit.risk.grid import count_adds
from bot.research.audit.risk.holdings import (
    Bookings,
    Holdings,
    holdings_of,
    lot_values,
    most_open,
    total_held,
)
from bot.research.audit.risk.martingale import count_raises
from bot.research.audit.risk.price_path import PricePath, price_path
from bot.research.audit.risk.stated import over_by, peak_of
from bot.research.audit.risk.stops import count_stops, first_stops
from bot.strategy import indicators
from bot.strategy.features import ATR_PERIOD

_TINY = 1e-12  # an ATR, for bars that never move


@dataclass(frozen=True, eq=False)
class AccountRisk:
    """`figures` go in the JSON. Times are on the bars' clock."""

    figures: dict[str, Any]
    equity: Equity  # over the period that the bars cover, so it may have no rows

    @property
    def lines(self) -> list[str]:
        return text.equity_lines(self.figures) + text.stated_lines(self.figures)


@dataclass(frozen=True, eq=False)
class HiddenRisk(AccountRisk):
    # A row for each trade given, in R on the ATR yardstick; NaN where the bars do not cover it.
    worst_r: Floats
    r: Floats  # NaN too for one that is still open
    # The rest is for `account_risk`.
    holdings: Holdings
    bookings: Bookings
    shift: int

    @property
    def warnings(self) -> list[str]:
        """The habits that put an account at risk."""
        return text.warnings(self.figures)

    @property
    def lines(self) -> list[str]:
        return self.warnings + super().lines + text.trade_lines(self.figures)

    @property
    def dependent(self) -> str | None:
        """Why a filter cannot be trusted on these trades, if they are a grid or a martingale."""
        return text.dependent(self.figures)


def hidden_risk(
    trades: Sequence[Trade], file: BarFile, history: HistoryFile, shift: float, market: Market
) -> HiddenRisk:
    """Measure one or more trades of one symbol, in order of entry, moved by `shift` hours."""
    moved, values = round(shift * HOUR), lot_values(trades, file.lot_value)
    last = max(deal.time for deal in history.deals)
    holdings, bookings = holdings_of(trades, values, last, moved)
    entries = np.array([trade.entry.time for trade in trades]) + moved
    exits = np.array([trade.exit.time if trade.exit else last for trade in trades]) + moved
    paths = _paths(trades, file, market, moved, (entries.min(), exits.max()))
    account = account_bookings(history.deals, moved)
    equity, at_worst = (
        equity_of(path.time, floating_profit(holdings, path), bookings, account) for path in paths
    )
    own_atr, atr = _atr_at_entry(trades, entries, file)
    is_open = np.array([trade.exit is None for trade in trades])
    covered = _in_bars(file, entries) & (_in_bars(file, exits) | is_open)
    lots, net = np.array([(trade.lots, trade.net) for trade in trades]).T
    one_r = np.where(covered, lots * values * market.risk.stop_atr * own_atr, nan)
    worst_r, r = worst_moments(holdings, paths[0], net) / one_r, np.where(is_open, nan, net / one_r)
    figures = _equity_figures(equity, holdings, bookings, history, moved)
    figures |= {
        "equity_drawdown_at_worst": _at_worst(at_worst, figures),
        "trades_outside_bars": int((~covered).sum()),
        "worst_moments": _worst_figures(worst_r, r, exits - entries < file.timeframe.seconds),
        **_habit_figures(trades, atr),
    }
    return HiddenRisk(figures, equity, worst_r, r, holdings, bookings, moved)


def account_risk(risks: Sequence[HiddenRisk], history: HistoryFile) -> AccountRisk:
    """Add up several symbols, leaving out the times when one held a position beyond its bars."""
    time = np.unique(np.concatenate([risk.equity.time for risk in risks]))
    floating = np.sum([_floating_at(risk, time) for risk in risks], axis=0)
    known, shift = ~np.isnan(floating), risks[0].shift
    own = Bookings(*map(np.concatenate, zip(*(risk.bookings for risk in risks), strict=True)))
    equity = equity_of(time[known], floating[known], own, account_bookings(history.deals, shift))
    holdings = Holdings.joined([risk.holdings for risk in risks])
    figures = _equity_figures(equity, holdings, own, history, shift)
    figures["trades_outside_bars"] = sum(risk.figures["trades_outside_bars"] for risk in risks)
    return AccountRisk(figures, equity)


def _floating_at(risk: HiddenRisk, time: Floats) -> Floats:
    """Return a symbol's floating profit at its latest quote, or NaN beyond its bars."""
    own, held = risk.equity, risk.holdings
    latest = np.append(nan, own.floating)[own.time.searchsorted(time, "right")]
    latest[time > own.time.max(initial=0)] = nan
    return np.where(total_held(held, np.ones(len(held)), time) > 0, latest, 0.0)


def _paths(
    trades: Sequence[Trade], file: BarFile, market: Market, shift: int, span: tuple[int, int]
) -> list[PricePath]:
    """Return the likeliest prices and the worst possible, where the bars and `span` overlap."""
    bars, seconds = file.bars, file.timeframe.seconds
    terms = SpreadTerms(file.spec.point, seconds, market.costs.spread_points)
    paths, cut = price_path(trades, bars, asks(bars, spreads(bars, terms)), seconds, shift), []
    for path in paths:
        within = path[(path.time > bars["time"][0] - 1) & (path.time < bars["time"][-1] + seconds)]
        first, end = within.time.searchsorted(span[0]), within.time.searchsorted(span[1], "right")
        # The quote before the first entry gives the equity before its costs.
        is_covered = (within.bar[first:end] >= 0).any()
        cut.append(within[max(first - 1, 0) : end] if is_covered else within[:0])
    return cut


def _in_bars(file: BarFile, times: Times) -> Bools:
    at = file.bars["time"].searchsorted(times, "right") - 1
    inside: Bools = (at >= 0) & (times < file.bars["time"][at] + file.timeframe.seconds)
    return inside


def _atr_at_entry(trades: Sequence[Trade], entries: Times, file: BarFile) -> tuple[Floats, Floats]:
    """Return the ATR of the last bar closed before each entry: as NaN if unknown, then as usual."""
    bars = file.bars
    atr = np.full(len(bars), nan)
    if len(bars) > ATR_PERIOD:
        atr[ATR_PERIOD:] = indicators.atr(bars, ATR_PERIOD)[ATR_PERIOD:]
    at = (bars["time"].searchsorted(entries, "right") - 2).clip(0)
    own = np.where(_in_bars(file, entries) & (atr[at] > 0), atr[at], nan)
    sizes = np.where(np.isnan(atr), bars["high"] - bars["low"], atr)
    usual = np.median(sizes / bars["close"]) * np.array([trade.entry.price for trade in trades])
    return own, np.where(np.isnan(own), usual.clip(_TINY), own)


def _equity_figures(
    equity: Equity, holdings: Holdings, own: Bookings, history: HistoryFile, shift: int
) -> dict[str, Any]:
    funded, most = has_starting_balance(history.deals), most_open(holdings)
    deepest, largest = drawdowns(equity, funded) if len(equity) else (None, None)
    traded = np.array([deal.time + shift for deal in history.deals if deal.kind.is_trade])
    others = len(traded) > len(own.time) - len(np.unique(holdings.trade)) and not bool(
        np.isin(traded, own.time).all()
    )
    stated = []
    for each in history.drawdowns:
        end = (
            None
            if others or not each.is_of_equity
            else over_by(each, history.deals, holdings, shift)
        )
        peak = peak_of(each)
        stated.append(each._asdict() | {"peak": peak and round(peak), "over_by": end and iso(end)})
    return {
        "equity_drawdown_percent": deepest and deepest.percent,
        "equity_drawdown": deepest and deepest.money,
        "equity_drawdown_time": deepest and iso(deepest.time),
        "largest_equity_drawdown": largest and largest._asdict() | {"time": iso(largest.time)},
        "equity_from": iso(max(round(equity.time[0]), int(holdings.start.min())))
        if deepest
        else None,
        "equity_to": iso(int(equity.time[-1])) if deepest else None,
        "has_starting_balance": funded,
        "has_other_trades": others,
        "most_lots": most.lots,
        "most_lots_time": iso(most.time),
        "most_positions": most.positions,
        "stated_drawdowns": stated,
    }


def _at_worst(equity: Equity, figures: dict[str, Any]) -> dict[str, float | None] | None:
    if not len(equity):
        return None
    deepest, _ = drawdowns(equity, figures["has_starting_balance"])
    return {"money": deepest.money, "percent": deepest.percent}


def _worst_figures(worst_r: Floats, r: Floats, is_brief: Bools) -> dict[str, Any] | None:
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


def _habit_figures(trades: Sequence[Trade], atr: Floats) -> dict[str, Any]:
    adds, raises = count_adds(trades, atr), count_raises(trades, atr, first_stops(trades))
    return {
        "adds_to_losers": adds._asdict() | {"is_habit": adds.is_habit},
        "raises_size": raises._asdict() | {"is_habit": raises.is_habit},
        "stops": {"trades": len(trades)} | count_stops(trades, atr)._asdict(),
    }
