"""The settings of one market: what it trades, how it learns and what it risks."""

import hashlib
import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from bot.config.section import Section, Text
from bot.config.strategy import FeatureSettings, SignalSettings
from bot.learning.bayes import BayesLearner
from bot.learning.gate import Gate
from bot.learning.learner import Learner
from bot.learning.online_filter import OnlineFilter
from bot.learning.regression import BayesRegressor, SgdRegressor
from bot.learning.scaling import with_scaling
from bot.learning.sgd import SgdLearner
from bot.market.timeframes import Timeframe
from bot.strategy.signals import Strategy

# Raise this when the code changes what a feature or label means: every model then starts afresh.
# The release that does so must also migrate the old models' unlabelled signals.
MODEL_VERSION = 1


def _clock_time(text: str) -> str:
    if not re.fullmatch(r"([01]?\d|2[0-3]):[0-5]\d", text.strip()):
        raise ValueError("should be a time of day from 00:00 to 23:59")
    return text.strip().zfill(5)


def _hours(text: str) -> str:
    if text.count("-") != 1:
        raise ValueError("should be two times of day, such as 08:00-20:00")
    start, end = (_clock_time(part.replace("24:00", "00:00")) for part in text.split("-"))
    return f"{start}-{end}"


ClockTime = Annotated[str, AfterValidator(_clock_time)]
Hours = Annotated[str, AfterValidator(_hours)]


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

    kind: Literal["profit", "cost_adjusted", "triple_barrier", "r_multiple"] = "profit"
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


class RiskSettings(Section):
    percent: float = Field(0.5, gt=0, le=100)
    stop_atr: float = Field(1.5, gt=0, le=100)
    target_atr: float = Field(2.5, gt=0, le=100)
    max_positions: int = Field(1, ge=1)
    max_spread_atr: float = Field(0.3, gt=0)
    max_signal_age_seconds: float = Field(60.0, gt=0)
    trading_hours: tuple[Hours, ...] = ()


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

        Stored models are found by this name, so the same settings must always give the same one.

        >>> Market(symbol="EURUSD", timeframe="h1").model_id
        'EURUSD_H1_v1-a9668278'
        """
        meaning = {
            "signal": self.signal.meaning,
            "features": [self.features.align_to_side, *self.feature_names, *self.features.meaning],
            "label": self.label.model_dump(),
            "bracket": [self.risk.stop_atr, self.risk.target_atr],
            "learner": self.model.kind,
        }
        digest = hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()[:8]
        return f"{quote(self.symbol, safe='#!+')}_{self.timeframe}_v{MODEL_VERSION}-{digest}"

    @property
    def label_bracket(self) -> tuple[float, float]:
        """The stop and target, in ATRs, of the trade that the label describes."""
        return (
            self.label.stop_atr or self.risk.stop_atr,
            self.label.target_atr or self.risk.target_atr,
        )

    @property
    def base_rate(self) -> float:
        """The win rate at which that trade breaks even before costs."""
        stop, target = self.label_bracket
        return stop / (stop + target)

    def new_filter(self) -> OnlineFilter:
        gate = Gate(self.gate.threshold, self.gate.margin, self.gate.min_labels)
        return OnlineFilter(self.new_learner, gate, self.model.reset_on_alarm)

    def new_learner(self) -> Learner:
        features = self.strategy.features
        learner = self._bare_learner([0.0 if f.scaled else f.neutral for f in features])
        return with_scaling(learner, [column for column, f in enumerate(features) if f.scaled])

    def _bare_learner(self, neutral: list[float]) -> Learner:
        model, learns_r = self.model, self.label.kind == "r_multiple"
        if model.kind == "bayes":
            return (BayesRegressor if learns_r else BayesLearner)(neutral, self.base_rate)
        size, rates = len(neutral), {name: getattr(model, name) for name in model.only_for}
        if learns_r:
            return SgdRegressor(size, self.base_rate, **rates)
        return SgdLearner(size, **rates)
