"""The checks between a signal that passed the gate and its order. Each gives its reason."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bot.config.risk import RiskSettings
from bot.fills.bracket import Brackets
from bot.fills.prices import Prices
from bot.fills.trades import Trades
from bot.learning.gate import Skip
from bot.market.bars import Floats, Times
from bot.market.columns import Bools
from bot.market.hours import all_within, any_within
from bot.market.news import NO_NEWS, NewsWindows
from bot.market.symbols import Quotes, Side, SymbolSpec
from bot.market.timeframes import iso

_POINT_SLACK = 1e-6  # rounding error
_MOST_RUN = 0.1


class Proposals(NamedTuple):
    """Orders that are about to be sent in one market. A quote's time is the moment of sending."""

    risk: RiskSettings
    spec: SymbolSpec
    quotes: Quotes
    brackets: Brackets
    atr: Floats
    bar_start: Times  # the first and last second of the bar that each enters in
    bar_end: Times
    is_untimed: Bools | bool = False  # nothing shows when in that bar, so all of it must be allowed
    news: NewsWindows = NO_NEWS

    @property
    def span(self) -> tuple[Floats, Floats]:
        """The earliest and the latest moment at which each order may be sent."""
        first, last = np.where(self.is_untimed, (self.bar_start, self.bar_end), self.quotes.time)
        return first, last


# A guard of the market marks the rows that it refuses, and can say why for any of them.
Refused = tuple[Bools, Callable[[int], str]]


def _side_not_allowed(p: Proposals) -> Refused:
    side = p.brackets.side
    refused = np.where(side > 0, *(each not in p.spec.sides for each in Side))
    return refused, lambda row: f"the broker takes no new {Side(side[row]).word} here"


def _outside_trading_hours(p: Proposals) -> Refused:
    hours = p.risk.trading_hours
    refused = ~all_within(hours, *p.span) if hours else np.zeros(len(p.atr), np.bool_)
    return refused, lambda row: f"it is {iso(p.quotes.time[row])[11:16]} on the server"


def _flat_hours(p: Proposals) -> Refused:
    hours = p.risk.flat_hours
    refused = any_within(hours, p.bar_start, p.bar_end) if hours else np.zeros(len(p.atr), np.bool_)
    return refused, lambda _: "this bar lies in risk.flat_hours, wholly or in part"


def _news(p: Proposals) -> Refused:
    window = p.news.first_within(*p.span)
    return window >= 0, lambda row: p.news.names[window[row]]


def _crossed_quote(p: Proposals) -> Refused:
    return p.quotes.ask < p.quotes.bid, lambda _: "the bid is above the ask, as it is in an auction"


def _spread_too_wide(p: Proposals) -> Refused:
    spread, limit = ((p.quotes.ask - p.quotes.bid) / p.atr).round(9), p.risk.max_spread_atr
    return spread > limit, lambda row: f"{spread[row]:.2f} ATR; the limit is {limit:g}"


def _stops_too_close(p: Proposals) -> Refused:
    side, entry, stop, target = (
        p.brackets.side,
        p.brackets.entry,
        p.brackets.stop,
        p.brackets.target,
    )
    price, least = p.quotes.closing(side), ((p.spec.stops_level or 1) - _POINT_SLACK) * p.spec.point
    is_past = (side * (entry - stop) <= 0) | (side * (target - entry) <= 0)
    is_near = (side * (price - stop) < least) | (side * (target - price) < least)

    def detail(row: int) -> str:
        if is_past[row]:
            return "the price is already past the strategy's stop or target"
        return f"the broker wants them {p.spec.stops_level} points from the price"

    return is_past | is_near | (np.fmin(stop, target) <= 0), detail


# Of several reasons the first is given. A full market comes between these two groups.
_MARKET_IS_SHUT = {
    "side_not_allowed": _side_not_allowed,
    "outside_trading_hours": _outside_trading_hours,
    "flat_hours": _flat_hours,
    "news": _news,
}
MARKET_GUARDS = _MARKET_IS_SHUT | {
    "crossed_quote": _crossed_quote,
    "spread_too_wide": _spread_too_wide,
    "stops_too_close": _stops_too_close,
}
# Those that can be asked again about any stored signal. The calendar of its day is not stored.
REPEATABLE_GUARDS = MARKET_GUARDS.keys() - {"news"}


def proposals_on_bars(
    risk: RiskSettings, spec: SymbolSpec, prices: Prices, trades: Trades, atr: Floats
) -> Proposals:
    bar = trades.entry_bar.clip(max=len(prices.time) - 1)
    is_untimed = (trades.entry_delay > 0) & ~prices.is_refined[bar]
    quotes = trades.quotes
    quotes = replace(quotes, time=np.maximum(quotes.time, prices.opens.time[bar]))
    start = trades.entry_time
    return Proposals(risk, spec, quotes, trades, atr, start, start + prices.seconds - 1, is_untimed)


def market_refusals(proposals: Proposals) -> dict[int, Skip]:
    """Return, by row, what would keep any account from a trade, such as the hour or the spread."""
    found: dict[int, Skip] = {}
    for reason, guard in MARKET_GUARDS.items():
        refused, detail = guard(proposals)
        rows = np.flatnonzero(refused).tolist()
        found |= {row: Skip(reason, detail(row)) for row in rows if row not in found}
    return found


def entry_refusal(of_market: Skip | None, positions: int, risk: RiskSettings) -> Skip | None:
    """Join the market's refusal of one order with the limit on the `positions` open there."""
    if positions < risk.max_positions or (of_market and of_market.reason in _MARKET_IS_SHUT):
        return of_market
    return Skip("max_positions", f"{positions} already open in this market")


def age_refusal(age: float, risk: RiskSettings) -> Skip | None:
    """`age` is the seconds since the bar after the signal could first be traded."""
    if age > risk.max_signal_age_seconds:
        return Skip("late", f"{age:.0f} s old; the limit is {risk.max_signal_age_seconds:g} s")
    return None


def price_run_refusal(moved: float, point: float, *distances: float | None) -> Skip | None:
    """Refuse a copy that would not be the program's trade any longer, whichever way it has `moved`.

    `distances` are those to its stop and its target, and that of the usual stop.
    """
    most = _MOST_RUN * min(filter(None, distances))
    if abs(moved) > most:
        how_far = f"it is {abs(moved) / point:,.0f} points from the program's entry"
        return Skip("price_ran", f"{how_far}; the limit is {most / point:,.1f}")
    return None


def open_risk_refusal(at_risk: float, capital: float, limit: float | None) -> Skip | None:
    """`at_risk` is lost if every stop on the account is hit, the new order's included."""
    if limit is not None and (percent := round(100 * at_risk / capital, 9)) > limit:
        return Skip("open_risk_limit", f"{percent:.2f}% would be at risk; the limit is {limit:g}%")
    return None
