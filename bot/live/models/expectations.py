"""What to expect of a market, so that a quiet bot is not taken for a dead one."""

from dataclasses import dataclass

import numpy as np

from bot.decision.labels import break_even_rates
from bot.decision.planning import Terms, plan_trades
from bot.evaluation.statistics import within_limit
from bot.fills.outcomes import Outcomes
from bot.journal.journal import Journal
from bot.live.models.model import Model
from bot.market.symbols import Side
from bot.market.timeframes import DAY
from bot.strategy.signals import Signals

_SIGNALS = 500
_FEWEST_SIGNALS = 10
_MONTH = 30.44 * DAY


@dataclass(frozen=True)
class Expectations:
    """The rates are None until there are enough signals to count."""

    labels: int
    threshold: float
    signals_a_month: float | None = None
    trades_a_month: float | None = None

    def describe(self, min_labels: int) -> str:
        text = f"{self.labels:,} labels, threshold {self.threshold:.3f}. "
        if self.threshold and self.labels < min_labels:
            text += f"No trades until it has {min_labels} labels; it learns from shadow trades. "
        if self.signals_a_month is None:
            return text + "Too few signals so far to say how many trades a month to expect."
        return text + (
            f"Expect about {self.signals_a_month:,.0f} signals and {self.trades_a_month:,.0f} "
            "trades a month."
        )


def expectations(journal: Journal, model: Model, terms: Terms, price: float) -> Expectations:
    """Put the recent signals to today's model and gate, one position after another."""
    market, records = model.market, journal.signals(model.start.model, _SIGNALS)
    sides, atrs = (
        [r.side for r in records] or [Side.BUY],
        [r.atr for r in records] or [price / 1000],
    )
    signals = Signals.of(bar=0, bar_time=0, side=sides, atr=atrs, features=0.0)
    rates = break_even_rates(market, plan_trades(market, terms, signals, np.array(price))).tolist()
    threshold = model.filter.gate.threshold_for(rates[-1])
    if len(records) < _FEWEST_SIGNALS:
        return Expectations(model.labels, threshold)
    exits = {label.signal: label.exit_time for label in journal.labels(market.model_id, _SIGNALS)}
    times, until = [r.bar_time for r in records], [exits.get(r.id, r.bar_time) for r in records]
    opinions = map(model.filter.score, ([*r.features.values()] for r in records), rates)
    kept = np.array([not opinion.refusal for opinion in opinions])
    held = Outcomes.of(entry_time=times, exit_time=until, held_until=until, r=0.0)
    trades = int(within_limit(held, kept, market.risk.max_positions).sum())
    months = (times[-1] - times[0]) / _MONTH
    return Expectations(model.labels, threshold, len(records) / months, trades / months)
