"""From a signal and a market's settings to the plan of its trade, and the gate's view of it."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.config.market import Market
from bot.learning.gate import Gate, Skip
from bot.learning.learner import Learner
from bot.market.symbols import SymbolSpec
from bot.strategy.costs import nightly_swap
from bot.strategy.shadow import Plan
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
    return Plan(
        signal.side,
        to_stop=max(market.risk.stop_atr * signal.atr, spec.tick_size),
        to_target=max(market.risk.target_atr * signal.atr, spec.tick_size),
        tick_size=spec.tick_size,
        digits=spec.digits,
        commission=terms.commission_per_lot / terms.lot_value,
        slippage=costs.slippage_points * spec.point,
        swap=swap,
        triple_swap_day=spec.triple_swap_day,
    )


class Opinion(NamedTuple):
    probability: float
    threshold: float
    refusal: Skip | None


def consult(market: Market, learner: Learner, labels: int, signal: Signal, plan: Plan) -> Opinion:
    """Score a signal with a learner that has seen `labels` labels, and put it to the gate."""
    gate = Gate(market.gate.threshold, market.gate.margin, market.gate.min_labels)
    probability, threshold = learner.predict(signal.features), gate.threshold_for(plan.break_even)
    return Opinion(probability, threshold, gate.refusal(probability, threshold, labels))


def label_for(market: Market, r: float) -> float:
    """Turn a trade's net result, in R, into what the model learns."""
    return int(r > 1e-9)
