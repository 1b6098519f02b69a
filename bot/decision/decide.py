"""The size of an order, or the reason for none."""

from typing import NamedTuple

from bot.decision.guards import GUARDS, Situation
from bot.fills.sizing import lots_for
from bot.learning.gate import Skip


class Size(NamedTuple):
    lots: float
    planned_loss: float  # at the stop, commission and slippage included


def decide(s: Situation) -> Size | Skip:
    for guard in GUARDS:
        if skip := guard(s):
            return skip
    spec, capital = s.terms.spec, s.account.capital
    commission = s.terms.commission_per_lot + s.commission_allowance
    loss_per_lot = (s.bracket.distance + 2 * s.slippage) * s.terms.lot_value + commission
    budget = capital * s.risk.percent / 100
    lots = lots_for(budget, loss_per_lot, spec)
    if not lots:
        # Only a trade can show the commission, so a guess at it must not bar the smallest one.
        lots = min(lots_for(budget, loss_per_lot - s.commission_allowance, spec), spec.volume_min)
    if not lots:
        least = spec.volume_min * (loss_per_lot - s.commission_allowance)
        detail = (
            f"{spec.volume_min:g} lots would risk {least:.2f}; risk.percent allows {budget:.2f}"
        )
        return Skip("below_minimum_lot", detail)
    loss = lots * loss_per_lot
    needed = lots * s.margin_per_lot + loss
    if needed > s.account.free_margin:
        return Skip(
            "not_enough_margin",
            f"{lots:g} lots need {needed:.2f} with their stop; {s.account.free_margin:.2f} is free",
        )
    total = round(100 * (s.open_risk + loss) / capital, 9)
    if s.open_risk_percent is not None and total > s.open_risk_percent:
        return Skip(
            "open_risk_limit",
            f"{total:.2f}% would be at risk; the limit is {s.open_risk_percent:g}%",
        )
    return Size(lots, loss)
