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
from bot.market.bars import Bars, Floats
from bot.market.columns import Indices
from bot.market.timeframes import HOUR
from bot.research.audit.clock_check import bar_of
from bot.research.audit.risk import text
from bot.research.audit.risk.equity import (
    Equity,
    account_bookings,
    equity_of,
)
from bot.research.audit.risk.figures import (
    drawdown_at_worst,
    equity_figures,
    habit_figures,
    worst_figures,
)
from bot.research.audit.risk.floating import floating_profit, worst_moments
from bot.research.audit.risk.holdings import (
    Bookings,
    Holdings,
    holdings_of,
    lot_values,
    total_held,
)
from bot.research.audit.risk.price_path import price_paths
from bot.strategy import indicators
from bot.strategy.features import ATR_PERIOD

_TINY = 1e-12  # an ATR, for bars that never move


@dataclass(frozen=True, eq=False)
class AccountRisk:
    """`figures` go in the JSON. Times are on the bars' clock."""

    figures: dict[str, Any]
    equity: Equity  # over the period that the bars cover, so it may have no rows
    holdings: Holdings
    bookings: Bookings  # of the audited trades
    account: Bookings  # of every deal

    @property
    def lines(self) -> list[str]:
        return text.equity_lines(self.figures) + text.stated_lines(self.figures)


@dataclass(frozen=True, eq=False)
class HiddenRisk(AccountRisk):
    # A row for each trade given, in R on the ATR yardstick; NaN where the bars do not cover it.
    worst_r: Floats
    r: Floats  # NaN too for one that is still open
    trades: Sequence[Trade]
    shift: int  # in seconds

    @property
    def warnings(self) -> list[str]:
        """The habits that put an account at risk."""
        return text.warnings(self.figures)

    @property
    def lines(self) -> list[str]:
        return self.warnings + super().lines + text.trade_lines(self.figures)

    @property
    def own_lines(self) -> list[str]:
        """For one of several symbols: without the report's drawdowns, which are the account's."""
        return self.warnings + text.equity_lines(self.figures) + text.trade_lines(self.figures)

    @property
    def dependent(self) -> str | None:
        """Why a filter cannot be trusted on these trades, if they are a grid or a martingale."""
        return text.dependent(self.figures)


def hidden_risk(
    trades: Sequence[Trade], file: BarFile, history: HistoryFile, shift: float, market: Market
) -> HiddenRisk:
    """Measure one or more trades of one symbol, in order of entry, moved by `shift` hours."""
    bars, seconds, moved = file.bars, file.timeframe.seconds, round(shift * HOUR)
    values, last = lot_values(trades, file.lot_value), max(deal.time for deal in history.deals)
    holdings, bookings = holdings_of(trades, values, last, moved)
    entries = np.array([trade.entry.time for trade in trades]) + moved
    exits = np.array([trade.exit.time if trade.exit else last for trade in trades]) + moved
    spread = spreads(bars, SpreadTerms(file.spec.point, seconds, market.costs.spread_points))
    paths = price_paths(trades, bars, asks(bars, spread), seconds, moved, exits.max())
    account = account_bookings(history.deals, moved)
    equity, at_worst = (
        equity_of(path.time, floating_profit(holdings, path), bookings, account) for path in paths
    )
    entry_bar, is_open = bar_of(bars, seconds, entries), np.array([not t.exit for t in trades])
    covered = (entry_bar >= 0) & ((bar_of(bars, seconds, exits) >= 0) | is_open)
    lots, net, prices = np.array([(t.lots, t.net, t.entry.price) for t in trades]).T
    atr, usual_share = _atr_before(bars, entry_bar)
    one_r = np.where(covered, lots * values * market.risk.stop_atr * atr, nan)
    worst_r = worst_moments(holdings, paths.likeliest, net) / one_r
    r = np.where(is_open, nan, net / one_r)
    figures = {
        **equity_figures(trades, holdings, equity, history, moved),
        "equity_drawdown_at_worst": drawdown_at_worst(at_worst, history),
        "trades_outside_bars": int((~covered).sum()),
        "worst_moments": worst_figures(worst_r, r, exits - entries < seconds),
        **habit_figures(trades, np.where(np.isnan(atr), usual_share * prices, atr)),
    }
    return HiddenRisk(figures, equity, holdings, bookings, account, worst_r, r, trades, moved)


def account_risk(risks: Sequence[HiddenRisk], history: HistoryFile) -> AccountRisk:
    """Add up several symbols, leaving out the times when one held a position beyond its bars."""
    time = np.unique(np.concatenate([risk.equity.time for risk in risks]))
    floating = np.sum([_floating_at(risk, time) for risk in risks], axis=0)
    known, shift = ~np.isnan(floating), risks[0].shift
    own = Bookings(*map(np.concatenate, zip(*(risk.bookings for risk in risks), strict=True)))
    equity = equity_of(time[known], floating[known], own, risks[0].account)
    holdings = Holdings.joined([risk.holdings for risk in risks])
    trades = [trade for risk in risks for trade in risk.trades]
    figures = equity_figures(trades, holdings, equity, history, shift)
    figures["trades_outside_bars"] = sum(risk.figures["trades_outside_bars"] for risk in risks)
    return AccountRisk(figures, equity, holdings, own, risks[0].account)


def _floating_at(risk: HiddenRisk, time: Floats) -> Floats:
    """Return a symbol's floating profit at its latest quote, or NaN beyond its bars."""
    own, held = risk.equity, risk.holdings
    latest = np.append(nan, own.floating)[own.time.searchsorted(time, "right")]
    latest[time > own.time.max(initial=0)] = nan
    return np.where(total_held(held, np.ones(len(held)), time) > 0, latest, 0.0)


def _atr_before(bars: Bars, entry_bar: Indices) -> tuple[Floats, float]:
    """Return the ATR before each entry's bar, or NaN, and the typical ATR as a share of price."""
    atr = np.full(len(bars), nan)
    if len(bars) > ATR_PERIOD:
        atr = indicators.atr(bars, ATR_PERIOD)
    own = atr[(entry_bar - 1).clip(0)]
    sizes = np.where(np.isnan(atr), bars["high"] - bars["low"], atr)
    return np.where(own > 0, own, nan), max(float(np.median(sizes / bars["close"])), _TINY)
