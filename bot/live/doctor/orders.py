"""What an order would cost now, how large it would be, and whether the server would take it."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from bot.broker.adapter import Broker
from bot.broker.replies import INVALID_STOPS, MARKET_CLOSED
from bot.config.market import Market
from bot.config.settings import LimitSettings, Settings
from bot.decision.guards import open_risk_refusal
from bot.decision.planning import check_costs, plan_trades, swap_cost
from bot.execution.entry_stops import may_be_too_close, without_levels
from bot.execution.pricing import PricedOrder, Pricer
from bot.learning.gate import Skip
from bot.live.doctor.findings import NOT_AS_ASSUMED, STOPS_SET_AFTER_ENTRY, Finding
from bot.market.symbols import Side
from bot.strategy.signals import Signals

_SIZE_FIXES = {
    "below_minimum_lot": "Raise risk.percent or the balance, or choose a shorter timeframe.",
    "not_enough_margin": "Lower risk.percent, or use an account with more leverage.",
    "open_risk_limit": "Lower risk.percent, or raise limits.open_risk_percent.",
    "stops_too_close": "Raise risk.stop_atr, or choose a longer timeframe.",
    "side_not_allowed": "The broker limits this symbol: look for a tradable twin in Market Watch.",
}
_FIXES_WITH_A_PROGRAMS_STOP = _SIZE_FIXES | {
    "below_minimum_lot": "Raise risk.percent or the balance.",
    "stops_too_close": "The program's own stop is too near for a copy: widen it in its inputs.",
}


def order_findings(
    pricer: Pricer, settings: Settings, atr: float, programs_stop: float | None = None
) -> Generator[Finding, None, PricedOrder | None]:
    """Price an order for a signal now, and return it if it is fit to be tried.

    `programs_stop` is the distance to the stop that a copy would take from its Expert Advisor.
    """
    market, quote, terms = pricer.market, pricer.quote, pricer.terms()
    side = (*terms.spec.sides, Side.BUY)[0]
    signal = Signals.of(bar=0, bar_time=0, side=side, atr=atr, features=0.0)
    plan = plan_trades(market, terms, signal, np.array([quote.bid]))
    if programs_stop:
        plan = replace(plan, to_stop=np.array([programs_stop]))
        distance = f"{programs_stop / terms.spec.point:,.0f} points"
        yield Finding("ok", f"1 R is taken here as the program's usual stop, {distance}.")
    order = pricer.order(terms.spec, plan)
    if order is None:
        yield Finding("FAIL", "the terminal cannot work out profit or margin.", NOT_AS_ASSUMED)
        return None
    yield from _costs(market, order, pricer.account.currency)
    any_time = market.risk.model_copy(update={"trading_hours": (), "flat_hours": (), "news": None})
    lots = order.lots(any_time, atr, quote.time, (0, 0), pricer.account)
    fixes = _FIXES_WITH_A_PROGRAMS_STOP if programs_stop else _SIZE_FIXES
    yield _size(order, lots, pricer.account.capital, settings.limits, fixes)
    if quote.bid > quote.ask:  # levels built on a crossed quote would prove nothing
        return None
    lots = terms.spec.volume_min if isinstance(lots, Skip) else lots
    if not settings.is_dry_run:
        yield _order_check(pricer.broker, order, lots, settings.service.magic)
    return order


def _costs(market: Market, order: PricedOrder, currency: str) -> Iterator[Finding]:
    """Give each cost in money and in R. Raises `InputError` for one that cannot be right."""
    terms, plan, quote = order.terms, order.plan, order.quote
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


def _size(
    order: PricedOrder,
    lots: float | Skip,
    capital: float,
    limits: LimitSettings,
    fixes: dict[str, str],
) -> Finding:
    if isinstance(lots, Skip):
        return _skipped(lots, fixes)
    loss = order.planned_loss(lots)
    if skip := open_risk_refusal(loss, capital, limits.open_risk_percent):
        return _skipped(skip, fixes)
    share = 100 * loss / capital
    text = f"a {order.brackets.row().side.word} now would get {lots:g} lots, risking {share:.2f}%."
    for key in ("daily_loss_percent", "drawdown_percent"):
        if share >= (getattr(limits, key) or math.inf):
            fix = f"Lower risk.percent, or raise limits.{key}."
            return Finding("FAIL", f"{text} That never fits under limits.{key}.", fix)
    return Finding("ok", text)


def _skipped(skip: Skip, fixes: dict[str, str]) -> Finding:
    text = f"a signal now would be skipped: {skip.reason} ({skip.detail})."
    fix = fixes.get(skip.reason)
    return Finding("FAIL" if fix else "warn", text, fix or "Look again in busy hours.")


def _order_check(broker: Broker, order: PricedOrder, lots: float, magic: int) -> Finding:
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
