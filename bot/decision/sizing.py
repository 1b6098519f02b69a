"""The size of an order, or the reason why the account cannot take it. Money is in its currency."""

from math import floor

from bot.decision.planning import Terms
from bot.learning.gate import Skip
from bot.market.bars import Number
from bot.market.symbols import SymbolSpec

_STEP_SLACK = 1e-9  # 0.29 / 0.01 is 28.999...


def loss_per_lot(terms: Terms, distance: Number, slippage: Number) -> Number:
    """Return what a lot loses at a stop `distance` away, with commission and slippage."""
    return (distance + 2 * slippage) * terms.lot_value + terms.commission_per_lot


def lots_for(budget: float, loss: float, spec: SymbolSpec) -> float:
    """Return the most lots that lose no more than `budget`, or 0 if even the minimum would.

    >>> index = SymbolSpec("DE40", 1, 0.1, 1.0, volume_min=0.1, volume_step=0.1)
    >>> [lots_for(budget, 130.0, index) for budget in (50.0, 39.0, 10.0)]
    [0.3, 0.3, 0.0]
    """
    wanted, step = budget / loss, spec.volume_step
    if wanted > spec.volume_max:
        wanted = spec.volume_max
    lots = floor(floor(wanted / step + _STEP_SLACK) * step * 1e8 + 0.5) / 1e8
    return lots if lots >= spec.volume_min else 0.0


def size_order(
    spec: SymbolSpec,
    budget: float,
    free_margin: float,
    loss: float,
    margin: float,
    allowance: float = 0.0,
) -> float | Skip:
    """Return the lots that risk `budget`. `loss`, `margin` and `allowance` are for one lot.

    `allowance` is for a commission that only a trade can show. It is a guess, so it never bars the
    smallest order.
    """
    most = loss + allowance
    lots = lots_for(budget, most, spec) or min(lots_for(budget, loss, spec), spec.volume_min)
    if not lots:
        least = spec.volume_min
        detail = f"{least:g} lots would risk {least * loss:.2f}; risk.percent allows {budget:.2f}"
        return Skip("below_minimum_lot", detail)
    if (needed := lots * margin + lots * most) > free_margin:
        detail = f"{lots:g} lots need {needed:.2f} with their stop; {free_margin:.2f} is free"
        return Skip("not_enough_margin", detail)
    return lots
