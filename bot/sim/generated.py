"""A synthetic market: a random walk with an edge planted in it. It is no evidence on real ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from bot.market.bars import BAR, Bars, Floats
from bot.market.symbols import SymbolSpec
from bot.market.timeframes import DAY, Timeframe
from bot.strategy.features import NAMES
from bot.strategy.indicators import ema
from bot.strategy.signals import Strategy

DIGITS = 5
MONDAY_2010 = 1_262_563_200

_FIRST_PRICE = 1.1
_VOLATILITY = 0.001  # of a bar's log return
_MOVES = 6  # per bar
_DRIFT_BARS = 20
_DRIFT = 0.24  # per bar and unit of score, in volatilities
_LOOK_AHEAD = 48
# Roughly the mean and deviation of each side-aligned feature at a cross on this walk.
_TYPICAL = {
    "rsi": (0.58, 0.04),
    "ema_distance": (1.47, 0.73),
    "atr_ratio": (1.02, 0.18),
    "body": (0.51, 0.55),
    "macd": (0.32, 0.26),
    "volume_ratio": (1.0, 0.34),
}


@dataclass(frozen=True)
class Edge:
    """After each default EMA cross the price drifts with the trade, or against it, by its score.

    The score is a weighted sum of the cross's standardised features. The weights change from
    `before` to `after` at bar `changes_at`, if given.
    """

    strength: float = 1.0
    changes_at: int | None = None
    before: Mapping[str, float] = field(default_factory=lambda: {"volume_ratio": 0.7, "body": 0.7})
    after: Mapping[str, float] = field(default_factory=lambda: {"volume_ratio": 0.7, "body": -0.7})

    def score(self, features: Sequence[float], index: int) -> float:
        has_changed = self.changes_at is not None and index >= self.changes_at
        values = dict(zip(NAMES, features, strict=True))
        return self.strength * sum(
            weight * (values[name] - _TYPICAL[name][0]) / _TYPICAL[name][1]
            for name, weight in (self.after if has_changed else self.before).items()
        )


def generated_spec(name: str) -> SymbolSpec:
    return SymbolSpec(name, DIGITS, tick_size=10.0**-DIGITS, contract_size=100_000.0)


def weekday_times(timeframe: Timeframe, before: int, after: int) -> np.ndarray:
    """Return bar times, Monday to Friday, with `before` of them earlier than `MONDAY_2010`."""
    weeks, places = np.divmod(np.arange(-before, after), 5 * DAY // timeframe.seconds)
    times: np.ndarray = MONDAY_2010 + weeks * 7 * DAY + places * timeframe.seconds
    return times


def generate(times: np.ndarray, seed: int, edge: Edge) -> Bars:
    """Return a bar for each time. The same seed gives the same bars on every machine."""
    # RandomState's stream is frozen across numpy versions; Generator's is not.
    draws = np.random.RandomState(seed).standard_normal((len(times), _MOVES + 3))
    moods = np.append(0.0, draws[:, -1])
    volatility = _VOLATILITY * np.exp(2 * ema(moods, 60)[1:])
    moves = draws[:, :_MOVES] * (volatility / np.sqrt(_MOVES))[:, None]
    bars = np.zeros(len(times), BAR)
    bars["time"] = times
    bars["tick_volume"] = np.rint(1000 * np.exp(0.35 * draws[:, -2]))
    bars["spread"] = np.clip(np.rint(8 + 2 * draws[:, -3]), 2, None)
    _walk(bars, 0, moves)
    if edge.strength:
        _plant(bars, moves, volatility, edge)
    return bars


def _walk(bars: Bars, first: int, moves: Floats) -> None:
    """Price the bars from index `first` on, one for each row of log returns."""
    start = bars["close"][first - 1] if first else _FIRST_PRICE
    path = np.round(start * np.exp(np.cumsum(moves)), DIGITS).reshape(moves.shape)
    part = bars[first : first + len(moves)]
    part["open"], part["close"] = np.append(start, path[:-1, -1]), path[:, -1]
    part["high"] = np.maximum(path.max(axis=1), part["open"])
    part["low"] = np.minimum(path.min(axis=1), part["open"])


def _plant(bars: Bars, moves: Floats, volatility: Floats, edge: Edge) -> None:
    """Redo the walk from cross to cross, as each one's drift decides where the next falls."""
    strategy, drift, first = Strategy(), np.zeros(len(bars)), 0
    while first < len(bars):
        ahead = slice(first, first + _LOOK_AHEAD)
        _walk(bars, first, moves[ahead] + (drift[ahead] * volatility[ahead] / _MOVES)[:, None])
        start = max(first - strategy.window, 0)
        found = strategy.find_signals(bars[start : ahead.stop], first - start)
        first = start + int(found.bar[0]) + 1 if found else ahead.stop
        if found:
            score = edge.score(found.features[0].tolist(), first)
            drift[first : first + _DRIFT_BARS] = int(found.side[0]) * _DRIFT * score
