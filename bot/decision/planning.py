"""From a signal and a market's settings to the plan of its trade, and the gate's view of it."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.labels import break_even
from bot.learning.gate import Gate, Skip
from bot.learning.learner import Learner, Regressor
from bot.market.symbols import SymbolSpec
from bot.strategy.costs import nightly_swap
from bot.strategy.shadow import Barrier, Plan
from bot.strategy.signals import Signal


@dataclass(frozen=True, slots=True)
class Terms:
    """What trading a symbol costs. Money is in account currency."""

    spec: SymbolSpec
    lot_value: float  # what one lot gains when the price moves by 1
    commission_per_lot: float  # in and out together


def plan_trade(market: Market, terms: Terms, signal: Signal, price: float) -> Plan:
    """Plan the trade for `signal`; `price` is the close of its bar."""
    spec, costs = terms.spec, market.costs
    if costs.swap_points is None:
        swap = nightly_swap(spec, signal.side, price, terms.lot_value)
    else:
        swap = costs.swap_points * spec.point

    def distances(stop_atr: float, target_atr: float) -> tuple[float, float]:
        return max(stop_atr * signal.atr, spec.tick_size), max(
            target_atr * signal.atr, spec.tick_size
        )

    barrier = None
    if market.label.kind == "triple_barrier":
        barrier = Barrier(*distances(*market.label_bracket), market.label.max_bars)
    return Plan(
        signal.side,
        *distances(market.risk.stop_atr, market.risk.target_atr),
        tick_size=spec.tick_size,
        digits=spec.digits,
        commission=terms.commission_per_lot / terms.lot_value,
        slippage=costs.slippage_points * spec.point,
        swap=swap,
        triple_swap_day=spec.triple_swap_day,
        barrier=barrier,
    )


class Opinion(NamedTuple):
    probability: float
    expected_r: float | None  # from a learner of `r_multiple`
    threshold: float
    refusal: Skip | None


def consult(market: Market, learner: Learner, labels: int, signal: Signal, plan: Plan) -> Opinion:
    """Score a signal with a learner that has seen `labels` labels, and put it to the gate."""
    gate = Gate(market.gate.threshold, market.gate.margin, market.gate.min_labels)
    probability, expected_r = learner.predict(signal.features), None
    if market.label.kind == "r_multiple" and isinstance(learner, Regressor):
        expected_r = learner.expected_r(signal.features)
    threshold = gate.threshold_for(break_even(market, plan))
    return Opinion(probability, expected_r, threshold, gate.refusal(probability, threshold, labels))
