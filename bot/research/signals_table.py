"""The signals table: a row for each signal that has a result, taken or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bot.config.market import Market
from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats, Times
from bot.market.columns import Bools
from bot.research.replay import Opinions
from bot.strategy.signals import Signals

SignalsTable = dict[str, NDArray[Any]]


def signals_table(
    market: Market,
    signals: Signals,
    outcomes: Outcomes,
    opinions: Opinions,
    expected_r: Floats,
    taken: Bools,
) -> SignalsTable:
    """Return its columns by name. The arguments have a row for each signal."""
    rows = outcomes.is_closed
    signals, outcomes, opinions = signals[rows], outcomes[rows], opinions[rows]
    features = zip(market.feature_names, signals.features.T, strict=True)
    return {
        "symbol": np.full(len(signals), market.symbol),
        "bar_time": _iso(signals.bar_time),
        "side": np.where(signals.side > 0, "buy", "sell"),
        "entry_time": _iso(outcomes.entry_time),
        "entry_price": outcomes.entry_price.round(10),
        "exit_time": _iso(outcomes.exit_time),
        "exit_price": outcomes.exit_price.round(10),
        "exit_reason": outcomes.exit_reason,
        "r": outcomes.r,
        "expected_r": expected_r[rows],
        "kept": opinions.kept,
        "taken": taken[rows],
        "probability": opinions.probability,
        "threshold": opinions.threshold,
        **{f"feature_{name}": values for name, values in features},
    }


def joined_tables(tables: Sequence[SignalsTable]) -> SignalsTable:
    """Merge several markets' rows in order of entry. A feature that a market lacks is NaN."""
    names = dict.fromkeys(name for table in tables for name in table)
    joined = {
        name: np.concatenate([own.get(name, np.full(len(own["r"]), np.nan)) for own in tables])
        for name in names
    }
    order = joined["entry_time"].argsort(kind="stable")
    return {name: column[order] for name, column in joined.items()}


def _iso(times: Times) -> NDArray[np.str_]:
    return times.astype("M8[s]").astype("U19")
