"""The four kinds of label: what the model is taught, and the probability that breaks even."""

from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.fills.exit_rules import Ending
from bot.fills.exits import find_exits
from bot.fills.outcomes import Outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.trades import enter
from bot.market.bars import Floats, Number, Times
from bot.market.columns import Indices

_R_SLACK = 1e-9  # a result that is zero but for rounding is no win


def label_from_r(market: Market, r: Number) -> Number:
    """Label trades from their net result: 1 or 0, or for `r_multiple` the result itself."""
    if market.label_kind == "r_multiple":
        return r
    cost = market.label.cost_r if market.label_kind == "cost_adjusted" else 0.0
    label: Number = (r > cost + _R_SLACK) * 1.0  # type: ignore[assignment]
    return label


def barrier_labels(plans: Plans, prices: Prices, entry_bar: Indices) -> tuple[Floats, Times]:
    """Return each `triple_barrier` label and the time of the bar that decided it.

    The label is 1 if the target comes first, 0 if the stop or the time limit does, and NaN if the
    bars end before any of them.
    """
    plans, end = (
        replace(plans.barrier_trades(), max_bars=plans.barrier_bars),
        entry_bar + plans.barrier_bars,
    )
    exits = find_exits(prices, plans, enter(prices, plans, entry_bar))
    in_time = exits.is_closed & (exits.bar < end)
    decided = np.where(in_time, exits.bar, end - 1)
    labels = np.where(decided < len(prices.time), in_time & (exits.ending == Ending.TARGET), np.nan)
    return labels, prices.time.take(decided, mode="clip")


def with_labels(
    market: Market, outcomes: Outcomes, plans: Plans, prices: Prices, entry_bar: Indices
) -> Outcomes:
    """Add to each closed trade its label and the time at which that is known."""
    label, known = label_from_r(market, outcomes.r), outcomes.exit_time
    if market.label_kind == "triple_barrier":
        label, decided = barrier_labels(plans, prices, entry_bar)
        known = np.maximum(known, decided)
    return replace(outcomes, label=np.where(outcomes.is_closed, label, np.nan), known_time=known)


def logged_label(market: Market, label: float) -> float:
    """Return a label as the trade log writes it: a win is 1, not 1.0."""
    return float(label) if market.label_kind == "r_multiple" else int(label)


def break_even_rates(market: Market, plans: Plans) -> Floats:
    """Return the probability at which the trade that the label describes makes nothing."""
    if market.label_kind == "r_multiple":  # where the expected result, net of costs, is zero
        return np.full(len(plans), market.base_rate)
    if market.label_kind == "cost_adjusted":
        return plans.break_even + market.label.cost_r * plans.to_stop / plans.win_less_loss
    return (plans.barrier_trades() if market.label_kind == "triple_barrier" else plans).break_even
