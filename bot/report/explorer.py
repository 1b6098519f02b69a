"""The data behind a page's candles and its table of signals, whichever command made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bot.config.market import Market
from bot.fills.exit_rules import REASONS, ExitRules
from bot.fills.exits import Exits
from bot.fills.outcomes import Outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.fills.stops import all_stop_moves, stop_endings
from bot.fills.trades import Trades
from bot.market.bars import Bars, Floats, Times
from bot.market.columns import Bools, Columns, Indices, Sides, default
from bot.ops.readable import reason_text
from bot.report.charts import Shade
from bot.report.fates import LOOKS, Fate, stretches
from bot.report.packing import pack, rounded, worded

Words: TypeAlias = NDArray[np.str_]
DRIVERS = 3
_LEAST_EFFECT = 0.0005  # shows as 0.1 points of probability, or 0.001 R
_DIGITS = {"score": 5, "threshold": 5, "r": 5, "shadow_r": 5, "profit": 2, "lots": 4}
_DIGITS |= {"entry_time": 0, "exit_time": 0, "program_r": 3, "worst_r": 3, "program_position": 0}
_PRICES = ("entry_price", "exit_price", "stop", "target")
_REASONS = ("why", "exit_reason", "reason")


@dataclass(frozen=True, eq=False)
class ShownSignals(Columns):
    """A market's signals, oldest first. The trade is the position, or else the shadow trade.

    A number that is not known is NaN, and so are the exit and the result of an open trade.
    """

    bar_time: Times
    side: Sides
    fate: Words
    score: Floats  # the probability given, or from a model of R the R expected
    threshold: Floats  # in the same unit; NaN if the gate was off
    entry_time: Floats
    entry_price: Floats
    exit_time: Floats
    exit_price: Floats
    exit_reason: Words
    r: Floats
    why: Words = default("")  # it was not traded, as a `Skip` gives it
    detail: Words = default("")
    stop: Floats = default(nan)  # the first
    target: Floats = default(nan)
    lots: Floats = default(nan)
    profit: Floats = default(nan)
    shadow_r: Floats = default(nan)  # of a position whose fills may differ from the bars'
    program_r: Floats = default(nan)  # of the trade that this one copies
    worst_r: Floats = default(nan)  # the furthest that trade was behind
    is_exit_inferred: Bools = default(False)  # its price was worked back from the profit
    program_position: Floats = default(nan)  # the Expert Advisor's, if its entry was the signal


@dataclass(frozen=True, eq=False)
class ShownMoves(Columns):
    row: Indices  # of the signal
    time: Times
    stop: Floats
    reason: Words


NO_MOVES = ShownMoves(np.empty(0, np.intp), np.empty(0, np.int64), np.empty(0), np.empty(0, str))


class ShownMarket(NamedTuple):
    name: str
    market: Market
    bars: Bars
    digits: int
    signals: ShownSignals
    effects: Floats  # on each signal's score, with a column for each feature; NaN if unknown
    moves: ShownMoves = NO_MOVES
    hindsight: Floats | None = None  # today's score for each bar

    @property
    def shades(self) -> list[Shade]:
        fates, times = self.signals.fate.tolist(), self.signals.bar_time.tolist()
        ends = [*self.bars["time"][:1].tolist(), *times[-1:], *self.bars["time"][-1:].tolist()]
        return stretches(fates, times, min(ends, default=0), max(ends, default=0))


def trade_columns(outcomes: Outcomes, is_void: Bools | bool = False) -> dict[str, Any]:
    """Return the columns of `ShownSignals` that say how each trade went. A void one never began."""
    is_closed, entry_time = outcomes.is_closed, outcomes.entry_time + outcomes.entry_delay
    return {
        "entry_time": entry_time.astype(np.float64),
        "entry_price": np.where(is_void, nan, outcomes.entry_price),
        "exit_time": np.where(is_closed, outcomes.exit_time, nan),
        "exit_price": np.where(is_closed, outcomes.exit_price, nan),
        "exit_reason": np.where(is_closed, outcomes.exit_reason, np.where(is_void, "", "open")),
        "r": outcomes.r,
    }


def moves_on_bars(
    prices: Prices, plans: Plans, trades: Trades, rules: ExitRules, exits: Exits
) -> ShownMoves:
    last_open = np.where(exits.is_closed, exits.bar - exits.at_open, len(prices.time) - 1)
    last_open[trades.is_void] = 0
    moves = all_stop_moves(prices, plans, trades, rules, last_open)
    reasons = REASONS[stop_endings(plans[moves.row], trades[moves.row], moves.stop)]
    return ShownMoves(moves.row, prices.time[moves.bar], moves.stop, reasons)


class Explorer(NamedTuple):
    """What `explorer.html` is given. Each market's bars are packed apart, to be read when shown."""

    signals: str
    bars: list[str]
    names: list[str]
    key: dict[Fate, str]  # the colour of each fate that occurs
    has_hindsight: bool


def explorer(markets: Sequence[ShownMarket]) -> Explorer:
    fates = {fate for shown in markets for fate in shown.signals.fate.tolist()}
    data = {
        "markets": [_market(shown) for shown in markets],
        "fates": {fate: {"colour": look[0], "meaning": look[1]} for fate, look in LOOKS.items()},
    }
    return Explorer(
        pack(data),
        [pack(_bars(shown)) for shown in markets],
        [shown.name for shown in markets],
        {fate: colour for fate, (colour, _) in LOOKS.items() if fate in fates},
        any(shown.hindsight is not None for shown in markets),
    )


def _market(shown: ShownMarket) -> dict[str, Any]:
    moves = shown.moves[shown.moves.row.argsort(kind="stable")]
    return {
        "name": shown.name,
        "digits": shown.digits,
        "seconds": shown.market.timeframe.seconds,
        "learns_r": shown.market.label_kind == "r_multiple",
        "shades": shown.shades,
        "signals": _packed(shown.signals, shown.digits),
        "moves": _packed(moves, shown.digits),
        "drivers": _drivers(shown.market.feature_names, shown.effects),
    }


def _packed(table: Columns, price_digits: int) -> dict[str, Any]:
    columns, digits = {**vars(table)}, _DIGITS | dict.fromkeys(_PRICES, price_digits)
    for name, column in vars(table).items():
        if name in digits:
            columns[name] = rounded(column, digits[name])
        elif name in _REASONS:
            reasons, codes = np.unique(column.astype(str), return_inverse=True)
            columns[name] = worded(map(reason_text, reasons.tolist()), codes)
    return columns


def _drivers(names: Sequence[str], effects: Floats) -> list[dict[str, Any]]:
    """Return the feature that moved each score most, then the next. A slight effect counts as 0."""
    order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :DRIVERS]
    strongest = np.take_along_axis(effects, order, axis=1)
    strongest[np.abs(strongest) < _LEAST_EFFECT] = 0.0
    return [
        {"name": worded(names, features), "effect": rounded(effect, 4)}
        for features, effect in zip(order.T, strongest.T, strict=True)
    ]


def _bars(shown: ShownMarket) -> dict[str, Any]:
    prices = {
        name: rounded(shown.bars[name], shown.digits) for name in ("open", "high", "low", "close")
    }
    hindsight = None if shown.hindsight is None else rounded(shown.hindsight, 3)
    return {"time": shown.bars["time"], **prices, "hindsight": hindsight}
