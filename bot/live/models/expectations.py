"""Says what to expect of a market, so that a quiet bot is not taken for a dead one."""

import numpy as np

from bot.config.market import Market
from bot.decision.labels import break_even_rates
from bot.decision.planning import Terms, plan_trades
from bot.evaluation.forecasts import threshold_in_r
from bot.evaluation.statistics import within_limit
from bot.fills.outcomes import Outcomes
from bot.journal.journal import Journal
from bot.live.models.model import Model
from bot.market.symbols import Side
from bot.market.timeframes import DAY
from bot.ops.logs import Logs
from bot.strategy.signals import Signals

_SIGNALS = 500
_FEWEST_SIGNALS = 10
_MONTH = 30.44 * DAY


def log_expectations(
    journal: Journal, logs: Logs, model: Model, terms: Terms, price: float
) -> None:
    """Put the recent signals to today's model and gate, one position after another."""
    market, records = model.market, journal.signals(model.start.model, _SIGNALS)
    sides = [r.side for r in records] or [Side.BUY]  # with no signal yet, take a typical one
    atrs = [r.atr for r in records] or [price / 1000]
    signals = Signals.of(bar=0, bar_time=0, side=sides, atr=atrs, features=0.0)
    rates = break_even_rates(market, plan_trades(market, terms, signals, np.array(price))).tolist()
    threshold, needed = model.filter.gate.threshold_for(rates[-1]), market.gate.min_labels
    text = f"{market.name}: {model.labels:,} labels, {_gate_text(market, threshold)}. "
    if threshold and model.labels < needed:
        text += f"No trades until it has {needed} labels; it learns from shadow trades. "
    if len(records) < _FEWEST_SIGNALS:
        found = traded = None
        text += "Too few signals so far to say how many trades a month to expect."
    else:
        exits = {x.signal: x.exit_time for x in journal.labels(market.model_id, _SIGNALS)}
        times, until = [r.bar_time for r in records], [exits.get(r.id, r.bar_time) for r in records]
        opinions = map(model.filter.score, ([*r.features.values()] for r in records), rates)
        kept = np.array([not opinion.refusal for opinion in opinions])
        trades = Outcomes.of(entry_time=times, exit_time=until, held_until=until, r=0.0)
        taken = int(within_limit(trades, kept, market.risk.max_positions).sum())
        months = (times[-1] - times[0]) / _MONTH
        found, traded = len(records) / months, taken / months
        text += f"Expect about {found:,.0f} signals and {traded:,.0f} trades a month."
    logs.info(
        "market_ready",
        text,
        **market.log_fields,
        model=market.model_id,
        labels=model.labels,
        threshold=threshold,
        signals_a_month=found,
        trades_a_month=traded,
    )


def _gate_text(market: Market, threshold: float) -> str:
    if market.label_kind != "r_multiple":
        return f"threshold {threshold:.3f}"
    if (least := threshold_in_r(threshold, market.base_rate)) is None:
        return "and the gate is off"
    return f"and a signal passes if the model expects at least {least:+z.2f} R"
