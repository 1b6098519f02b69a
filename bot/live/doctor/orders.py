"""What an order would cost now, how large it would be, and whether the server would take it."""

import math
from collections.abc import Iterator

from bot.broker.adapter import Broker
from bot.broker.replies import INVALID_STOPS, MARKET_CLOSED
from bot.config.market import Market
from bot.config.settings import LimitSettings
from bot.decision.planning import Terms, check_costs, swap_cost
from bot.execution.entry_stops import may_be_too_close, without_levels
from bot.execution.pricing import PricedOrder, Size
from bot.fills.plans import Plans
from bot.learning.gate import Skip
from bot.live.doctor.findings import STOPS_SET_AFTER_ENTRY, Finding
from bot.market.account import Account
from bot.market.symbols import Quote, Side

_SIZE_FIXES = {
    "below_minimum_lot": "Raise risk.percent or the balance, or choose a shorter timeframe.",
    "not_enough_margin": "Lower risk.percent, or use an account with more leverage.",
    "open_risk_limit": "Lower risk.percent, or raise limits.open_risk_percent.",
    "stops_too_close": "Raise risk.stop_atr, or choose a longer timeframe.",
    "side_not_allowed": "The broker limits this symbol: look for a tradable twin in Market Watch.",
}


def cost_findings(
    market: Market, terms: Terms, plan: Plans, quote: Quote, currency: str
) -> Iterator[Finding]:
    """Give each cost in money and in R. Raises `InputError` for one that cannot be right."""
    check_costs(market, terms, quote.bid)
    commission, slippage = plan.commission[0], plan.slippage[0]

    def amount(move: float) -> str:
        money = abs(move) * terms.lot_value
        return f"{money:,.2f} {currency} a lot ({abs(move) / plan.to_stop[0]:.3f} R)"

    yield Finding("ok", f"the spread now costs {amount(quote.ask - quote.bid)}.")
    if commission or market.costs.commission_per_lot is not None:
        yield Finding("ok", f"commission costs {amount(commission)}, in and out together.")
    else:
        yield Finding("ok", "no commission shows in the account's deals in this symbol.")
    if slippage:
        yield Finding("ok", f"slippage is set to {amount(slippage)}, on entry and on a stop.")
    for side in terms.spec.sides:
        night = swap_cost(market, terms, side, quote.bid)
        verb = "earns" if night < 0 else "costs"
        yield Finding("ok", f"a {side.word}'s swap {verb} {amount(night)} a night.")


def size_finding(size: Size | Skip, side: Side, account: Account, limits: LimitSettings) -> Finding:
    if isinstance(size, Skip):
        text = f"a signal now would be skipped: {size.reason} ({size.detail})."
        fix = _SIZE_FIXES.get(size.reason)
        return Finding("FAIL" if fix else "warn", text, fix or "Look again in busy hours.")
    share = 100 * size.planned_loss / account.capital
    text = f"a {side.word} now would get {size.lots:g} lots, risking {share:.2f}%."
    for key in ("daily_loss_percent", "drawdown_percent"):
        if share >= (getattr(limits, key) or math.inf):
            fix = f"Lower risk.percent, or raise limits.{key}."
            return Finding("FAIL", f"{text} That never fits under limits.{key}.", fix)
    return Finding("ok", text)


def order_check_finding(broker: Broker, order: PricedOrder, lots: float, magic: int) -> Finding:
    """Put the order to the terminal's `order_check`, which sends nothing."""
    symbol, bracket = order.terms.spec.name, order.brackets.row()
    reply = broker.check_order(symbol, bracket, lots, magic)
    if reply is None:
        return Finding("ok", "order_check accepts the order.")
    text = f"order_check objects: {reply.reason} ({reply.retcode})."
    if reply.retcode == MARKET_CLOSED:
        return Finding("warn", text, "Run this again once it is open.")
    if (
        reply.retcode == INVALID_STOPS
        and not may_be_too_close(broker, symbol, bracket, lots, order.quote)
        and not broker.check_order(symbol, without_levels(bracket), lots, magic)
    ):
        return STOPS_SET_AFTER_ENTRY
    return Finding("FAIL", text, "Mend any failure above. If there is none, report this.")
