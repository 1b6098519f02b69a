"""The settings of one market: what it trades, how it learns and what it risks."""

import hashlib
import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import quote

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from bot.config.risk import RiskSettings
from bot.config.section import KeyMistakeError, Section, Text
from bot.config.strategy import FeatureSettings, SignalSettings
from bot.errors import InputError
from bot.learning.bayes import BayesLearner, BracketLearner
from bot.learning.gate import Gate
from bot.learning.learner import Learner
from bot.learning.older_bayes import converted, is_older
from bot.learning.online_filter import OnlineFilter
from bot.learning.payoff import Payoff
from bot.learning.regression import SgdRegressor
from bot.learning.scaling import with_scaling
from bot.learning.sgd import SgdLearner
from bot.market.hours import any_within
from bot.market.timeframes import DAY, Timeframe
from bot.strategy import columns
from bot.strategy.signals import Strategy

# Raise this when the code changes what a feature or label means: every model then starts afresh.
# The release that does so must also migrate the old models' unlabelled signals.
MODEL_VERSION = 1

# With no fixed bracket, results are taken to be as noisy as those of the default one.
_USUAL_BRACKET = (1.5, 2.5)


def _clock_time(text: str) -> str:
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", text.strip()):
        raise ValueError("should be a time of day from 00:00 to 23:59")
    return text.strip().zfill(5)


ClockTime = Annotated[str, AfterValidator(_clock_time)]


class ModelSettings(Section):
    only_for: ClassVar = dict.fromkeys(("learning_rate", "l2", "decay", "decay_floor"), "sgd")

    kind: Literal["bayes", "sgd"] = "bayes"
    pretrain_bars: int = Field(20_000, ge=0, le=1_000_000)
    reset_on_alarm: bool = False
    learning_rate: float = Field(0.05, gt=0, le=1)
    l2: float = Field(0.0005, ge=0, le=1)
    decay: float = Field(0.0, ge=0, lt=1)
    decay_floor: float = Field(0.01, ge=0, le=1)


class LabelSettings(Section):
    only_for: ClassVar = {"cost_r": "cost_adjusted"} | dict.fromkeys(
        ("stop_atr", "target_atr", "max_bars"), "triple_barrier"
    )

    kind: Literal["auto", "profit", "cost_adjusted", "triple_barrier", "r_multiple"] = "auto"
    cost_r: float = Field(0.1, ge=0, le=100)
    stop_atr: float | None = Field(None, gt=0, le=100)
    target_atr: float | None = Field(None, gt=0, le=100)
    max_bars: int = Field(48, ge=1, le=10_000)


class GateSettings(Section):
    threshold: float | Literal["break_even"] = "break_even"
    margin: float = Field(0.0, ge=-1, le=1)
    min_labels: int = Field(100, ge=0)

    @field_validator("threshold", mode="plain")
    @classmethod
    def _probability_or_break_even(cls, value: Any) -> float | str:
        text = str(value).strip().lower()
        if text == "break_even":
            return text
        with suppress(ValueError):
            if 0 <= float(text) <= 1:
                return float(text)
        raise ValueError("should be break_even or a probability from 0 to 1")


class CostSettings(Section):
    spread_points: float | None = Field(None, ge=0)
    commission_per_lot: float | None = Field(None, ge=0)
    swap_points: float | None = Field(None, ge=0)
    slippage_points: float = Field(0.0, ge=0)


class Rules(Section):
    """The sections that stand at the top of the file and that each market may override."""

    signal: SignalSettings = SignalSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    label: LabelSettings = LabelSettings()
    gate: GateSettings = GateSettings()
    risk: RiskSettings = RiskSettings()
    costs: CostSettings = CostSettings()


class Market(Rules):
    symbol: Annotated[Text, Field(max_length=29)]
    timeframe: Annotated[Timeframe, BeforeValidator(lambda name: str(name).strip().upper())]
    _columns: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _exits_make_sense(self) -> Self:
        risk, seconds = self.risk, self.timeframe.seconds
        if self.follows_expert and risk.exits:
            key = next(iter(risk.exits))
            raise KeyMistakeError(
                ("risk", key),
                f"{self.name} follows an Expert Advisor, and closes when that does. It cannot also "
                f"use risk.{key}: delete it, or set it only under the markets that need it",
            )
        if not (risk.ends_trades or self.signal.function or self.follows_expert):
            raise KeyMistakeError(
                ("risk", "target_atr"),
                f"{self.name} has no target, so its trades have no way to end but the stop. Set "
                "risk.target_atr, or one of risk.trail_atr, max_bars, close_on_opposite and "
                "flat_hours",
            )
        if risk.flat_hours:
            opens = np.arange(0, 7 * DAY, seconds)
            ends, hours = opens + seconds - 1, risk.trading_hours
            is_flat = any_within(risk.flat_hours, opens, ends)
            if is_flat.all() or (hours and not any_within(hours, opens, ends)[~is_flat].any()):
                which = "" if is_flat.all() else " in risk.trading_hours"
                raise KeyMistakeError(
                    ("risk", "flat_hours"),
                    f"{self.name} could never trade: every bar{which} lies in risk.flat_hours, "
                    "wholly or in part, and no trade is held in such a bar. Shorten those hours, "
                    "or use a shorter timeframe",
                )
        if problem := self._wrong_label():
            raise KeyMistakeError(("label", "kind"), problem)
        return self

    def _wrong_label(self) -> str | None:
        if self.label.kind in ("auto", "r_multiple") or not self.beyond_a_bracket:
            return None
        return (
            f"{self.name} has 'label.kind: {self.label.kind}', which learns the chance of a win. "
            f"But with {self.beyond_a_bracket[0]} its wins differ in size, and a filter on that "
            "chance would refuse the best of them. Delete the label setting: the model then learns "
            "the expected result in R"
        )

    @property
    def follows_expert(self) -> bool:
        return self.signal.kind == "expert"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that its function returns. Only running it can tell: see `with_columns`."""
        return self._columns

    def with_columns(self, names: tuple[str, ...]) -> "Market":
        """Return the market as it is once its function is known to return these columns."""
        if names == self.columns:
            return self
        market = self.changed()
        market._columns = names
        if problem := market._wrong_label():
            raise InputError(f"{problem}.")
        return market

    def changed(self, **sections: Section) -> "Market":
        """Return a copy with other sections, and the same columns."""
        market = Market.model_validate(
            {key: getattr(self, key) for key in Market.model_fields} | sections
        )
        market._columns = self._columns
        return market

    @property
    def beyond_a_bracket(self) -> list[str]:
        """Name all that makes its exits more than a stop and a target at fixed ATRs."""
        if self.follows_expert:
            return ["'signal.kind: expert'"]
        settings = [*self.risk.exits, *(["target_atr: null"] * (self.risk.target_atr is None))]
        own = [name for name in self.columns if name not in columns.ENTRIES]
        return [*(f"risk.{key}" for key in settings), *(f"the column {name}" for name in own)]

    @cached_property
    def label_kind(self) -> str:
        """The label in use: `auto` is `profit` for a fixed bracket, and else `r_multiple`."""
        if self.label.kind != "auto":
            return self.label.kind
        return "r_multiple" if self.beyond_a_bracket else "profit"

    @cached_property
    def exits_follow_strategy(self) -> bool:
        """Say whether an open trade needs what the strategy says on each later bar."""
        return self.risk.close_on_opposite or any(name in columns.EXITS for name in self.columns)

    @cached_property
    def manages_trades(self) -> bool:
        """Say whether the bot has stops to move or trades to close."""
        return bool(self.risk.exits) or self.exits_follow_strategy or self.follows_expert

    @cached_property
    def name(self) -> str:
        return f"{self.symbol} {self.timeframe}"

    @property
    def log_fields(self) -> dict[str, str]:
        return {"symbol": self.symbol, "timeframe": self.timeframe}

    @cached_property
    def strategy(self) -> Strategy:
        signal, features = self.signal, self.features
        return Strategy(
            signal.fast,
            signal.slow,
            features.align_to_side,
            signal.entries,
            features.drop,
            features.extras(self.timeframe),
            self.columns,
            self.risk.ends_trades,
        )

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.strategy.features)

    @property
    def neutral(self) -> tuple[float, ...]:
        """The value of each feature that says nothing."""
        return tuple(feature.neutral for feature in self.strategy.features)

    @cached_property
    def model_id(self) -> str:
        """Name the model by its market and by all that gives its weights their meaning.

        Stored models are found by this name, so the same settings must always give the same one,
        and no function is run for it. The function's digest stands for its columns, and so for
        the label that they bring about.

        >>> Market(symbol="EURUSD", timeframe="h1").model_id
        'EURUSD_H1_v1-a9668278'
        """
        meaning = {
            "signal": self.signal.meaning,
            "features": [self.features.align_to_side, *self.feature_names, *self.features.meaning],
            "label": self.label.model_dump() | {"kind": self.with_columns(()).label_kind},
            "bracket": [self.risk.stop_atr, self.target_atr],
            "learner": self.model.kind,
            **self.risk.exits,
        }
        digest = hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:8]
        return f"{quote(self.symbol, safe='#!+')}_{self.timeframe}_v{MODEL_VERSION}-{digest}"

    @property
    def target_atr(self) -> float | None:
        """A copy has the target of the program that it follows, or none."""
        return None if self.follows_expert else self.risk.target_atr

    @property
    def label_bracket(self) -> tuple[float, float]:
        """The stop and target, in ATRs, of the trade that the label describes."""
        if self.risk.target_atr is None or self.beyond_a_bracket:
            return _USUAL_BRACKET
        return (
            self.label.stop_atr or self.risk.stop_atr,
            self.label.target_atr or self.risk.target_atr,
        )

    @property
    def base_rate(self) -> float:
        """The win rate at which that trade breaks even before costs."""
        stop, target = self.label_bracket
        return stop / (stop + target)

    @property
    def payoff(self) -> Payoff:
        required_r = self.label.cost_r if self.label_kind == "cost_adjusted" else 0.0
        return Payoff(self.base_rate, required_r, self.label_kind != "triple_barrier")

    def new_filter(self) -> OnlineFilter:
        gate = Gate(self.gate.threshold, self.gate.margin, self.gate.min_labels)
        return OnlineFilter(self.new_learner, gate, self.model.reset_on_alarm, self.payoff)

    def new_learner(self) -> BayesLearner | Learner:
        features, model = self.strategy.features, self.model
        size, learns_r = len(features), self.label_kind == "r_multiple"
        if model.kind == "bayes":
            return BayesLearner(size) if learns_r else BracketLearner(size, self.base_rate)
        rates = {name: getattr(model, name) for name in model.only_for}
        sgd = SgdRegressor(size, self.base_rate, **rates) if learns_r else SgdLearner(size, **rates)
        return with_scaling(sgd, [column for column, f in enumerate(features) if f.scaled])

    def usable_state(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return a learner's stored state in today's form, or raise `ValueError`."""
        learner = self.new_learner()
        if is_older(state) and isinstance(learner, BayesLearner):
            neutral = [None if f.scaled else f.neutral for f in self.strategy.features]
            state = converted(state, learner, neutral, self.base_rate)
        learner.restore(state)
        return state
