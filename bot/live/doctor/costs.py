"""What a trade costs on this account, in money and in R."""

from collections.abc import Iterator

from bot.config.market import Market
from bot.decision.planning import Terms, check_costs, swap_cost
from bot.fills.shadow import Plan
from bot.live.doctor.findings import Finding
from bot.market.symbols import Quote


def cost_findings(
    market: Market, terms: Terms, plan: Plan, quote: Quote, currency: str
) -> Iterator[Finding]:
    """Raises `InputError` for a cost that cannot be right."""
    check_costs(market, terms, quote.bid)

    def amount(move: float) -> str:
        money = abs(move) * terms.lot_value
        return f"{money:,.2f} {currency} a lot ({abs(move) / plan.to_stop:.3f} R)"

    yield Finding("ok", f"the spread now costs {amount(quote.ask - quote.bid)}.")
    if plan.commission or market.costs.commission_per_lot is not None:
        yield Finding("ok", f"commission costs {amount(plan.commission)}, in and out together.")
    else:
        yield Finding("ok", "no commission shows in the account's deals in this symbol.")
    if plan.slippage:
        yield Finding("ok", f"slippage is set to {amount(plan.slippage)}, on entry and on a stop.")
    for side in terms.spec.sides:
        night = swap_cost(market, terms, side, quote.bid)
        verb = "earns" if night < 0 else "costs"
        yield Finding("ok", f"a {side.word}'s swap {verb} {amount(night)} a night.")
