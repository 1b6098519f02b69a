"""The checks between a signal that passed the gate and its order. Each gives its reason."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.config.market import RiskSettings
from bot.decision.planning import Terms
from bot.fills.bracket import Bracket
from bot.learning.gate import Skip
from bot.market.account import Account
from bot.market.symbols import Quote
from bot.market.timeframes import iso


@dataclass(frozen=True, slots=True)
class Situation:
    """All that is known as an order is about to be sent. Money is in account currency."""

    risk: RiskSettings
    terms: Terms
    account: Account
    quote: Quote
    bracket: Bracket
    atr: float
    now: float
    age: float  # seconds since the bar after the signal could first be traded
    margin_per_lot: float
    positions: int  # the bot's, in this market
    open_risk: float = 0.0  # lost if every stop on the account is hit
    open_risk_percent: float | None = None
    slippage: float = 0.0  # a price move, paid on entry and again at the stop
    commission_allowance: float = 0.0  # per lot, for what the terms may not know of yet


def age_guard(age: float, risk: RiskSettings) -> Skip | None:
    if age > risk.max_signal_age_seconds:
        return Skip("late", f"{age:.0f} s old; the limit is {risk.max_signal_age_seconds:g} s")
    return None


def permission_guard(s: Situation) -> Skip | None:
    if s.account.cannot_trade:
        return Skip("trading_disabled", s.account.cannot_trade)
    if s.bracket.side not in s.terms.spec.sides:
        return Skip("side_not_allowed", f"the broker takes no new {s.bracket.side.word} here")
    return None


def hours_guard(s: Situation) -> Skip | None:
    if not s.risk.trading_hours:
        return None
    time = iso(s.now)[11:16]
    for start, end in (hours.split("-") for hours in s.risk.trading_hours):
        if start <= time < end if start < end else not end <= time < start:
            return None
    return Skip("outside_trading_hours", f"it is {time} on the server")


def positions_guard(s: Situation) -> Skip | None:
    if s.positions >= s.risk.max_positions:
        return Skip("max_positions", f"{s.positions} already open in this market")
    return None


def spread_guard(s: Situation) -> Skip | None:
    if s.quote.ask < s.quote.bid:
        return Skip("crossed_quote", "the bid is above the ask, as it is in an auction")
    spread = round((s.quote.ask - s.quote.bid) / s.atr, 9)
    if spread > s.risk.max_spread_atr:
        return Skip("spread_too_wide", f"{spread:.2f} ATR; the limit is {s.risk.max_spread_atr:g}")
    return None


def stops_guard(s: Situation) -> Skip | None:
    if not s.bracket.is_allowed(s.quote, s.terms.spec):
        level = s.terms.spec.stops_level
        return Skip("stops_too_close", f"the broker wants them {level} points from the price")
    return None


GUARDS: tuple[Callable[[Situation], Skip | None], ...] = (
    lambda s: age_guard(s.age, s.risk),
    permission_guard,
    hours_guard,
    positions_guard,
    spread_guard,
    stops_guard,
)
