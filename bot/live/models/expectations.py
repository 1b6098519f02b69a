"""What to expect of a market, so that a quiet bot is not taken for a dead one."""

from dataclasses import dataclass

from bot.decision.planning import Terms, plan_trade
from bot.journal.journal import Journal
from bot.live.models.model import Model
from bot.market.symbols import Side
from bot.market.timeframes import DAY
from bot.strategy.signals import Signal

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
    market = model.market
    records = journal.signals(market.model_id, _SIGNALS)
    exits = {label.signal: label.exit_time for label in journal.labels(market.model_id, _SIGNALS)}
    signals = [Signal(r.bar_time, r.side, r.atr, tuple(r.features.values())) for r in records]
    typical = Signal(0, Side.BUY, price / 1000, (0.0,) * len(market.feature_names))
    opinions = [model.score(s, plan_trade(market, terms, s, price)) for s in signals or [typical]]
    if len(records) < _FEWEST_SIGNALS:
        return Expectations(model.labels, opinions[-1].threshold)
    trades, held_until = 0, list[int]()
    for record, opinion in zip(records, opinions, strict=True):
        held_until = [time for time in held_until if time > record.bar_time]
        if not opinion.refusal and len(held_until) < market.risk.max_positions:
            trades += 1
            held_until.append(exits.get(record.id, record.bar_time))
    months = (records[-1].bar_time - records[0].bar_time) / _MONTH
    return Expectations(
        model.labels, opinions[-1].threshold, len(records) / months, trades / months
    )
