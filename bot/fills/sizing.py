"""Lots from the money at risk, and a result as a multiple of it."""

import math

from bot.market.symbols import SymbolSpec

_STEP_SLACK = 1e-9  # 0.29 / 0.01 is 28.999...


def lots_for(budget: float, loss_per_lot: float, spec: SymbolSpec) -> float:
    """Return the most lots that lose no more than `budget`, or 0 if even the minimum would.

    >>> index = SymbolSpec("DE40", 1, 0.1, 1.0, volume_min=0.1, volume_step=0.1)
    >>> [lots_for(budget, 130.0, index) for budget in (50.0, 39.0, 10.0)]
    [0.3, 0.3, 0.0]
    """
    wanted = min(budget / loss_per_lot, spec.volume_max)
    steps = math.floor(wanted / spec.volume_step + _STEP_SLACK)
    lots = round(steps * spec.volume_step * 1e8) / 1e8
    return lots if lots >= spec.volume_min else 0.0


def r_multiple(net: float, risked: float) -> float:
    """Return a result after all costs in R, the risk that was planned.

    `risked` is the distance from the quoted entry to the stop, in the same unit as `net`: money
    or a price move. Slippage changes the result, never the size of an R.

    >>> r_multiple(-25.0, risked=50.0)
    -0.5
    """
    return net / risked
