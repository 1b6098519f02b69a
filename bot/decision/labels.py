"""The four kinds of label: what the model is taught, and the probability that breaks even."""

from typing import NamedTuple

from bot.config.market import Market
from bot.fills.shadow import Plan, Tape

_R_SLACK = 1e-9  # a result that is zero but for rounding is no win


class Label(NamedTuple):
    value: float  # 1 or 0; for `r_multiple`, the result itself
    known_at: int | None = None  # the bar that decided it, if the trade's result did not


def label_from_result(market: Market, r: float) -> Label:
    """Label a trade from its net result in R. Not for `triple_barrier`."""
    if market.label.kind == "r_multiple":
        return Label(r)
    cost = market.label.cost_r if market.label.kind == "cost_adjusted" else 0.0
    return Label(int(r > cost + _R_SLACK))


def label_trade(market: Market, r: float, plan: Plan, tape: Tape, entry_index: int) -> Label | None:
    """Label a finished trade, or return None if its barriers are still undecided on `tape`."""
    if plan.barrier is None:
        return label_from_result(market, r)
    outcome = tape.follow(plan.barrier_trade(), entry_index, plan.barrier.bars)
    if outcome:
        return Label(int(not outcome.stopped), outcome.exit_index)
    last = entry_index + plan.barrier.bars - 1
    return Label(0, last) if last < len(tape.time) else None


def break_even(market: Market, plan: Plan) -> float:
    """Return the probability at which the trade that the label describes makes nothing."""
    if market.label.kind == "r_multiple":
        return market.base_rate  # where the expected result, already net of costs, is zero
    if market.label.kind == "cost_adjusted":
        share = plan.to_stop / (plan.to_stop + plan.to_target + plan.slippage)
        return plan.break_even + market.label.cost_r * share
    return plan.barrier_trade().break_even if plan.barrier else plan.break_even
