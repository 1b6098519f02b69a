"""Says what to expect of a market, so that a quiet bot is not taken for a dead one."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.labels import break_even_rates
from bot.decision.planning import Terms, plan_trades
from bot.evaluation.forecasts import threshold_in_r
from bot.evaluation.statistics import within_limit
from bot.fills.outcomes import Outcomes
from bot.journal.journal import Journal
from bot.journal.records import SignalRecord
from bot.learning.online_filter import Candidate, Opinion
from bot.live.models.model import Model
from bot.market.symbols import Side
from bot.market.timeframes import DAY
from bot.ops.logs import Logs
from bot.strategy.signals import Signals

_SIGNALS = 500
_FEWEST_SIGNALS = 10
_MONTH = 30.44 * DAY
_RARELY = 0.1  # of signals
_TAKE_ALL = "To take every signal on a demo account, set gate.threshold: 0."


class Expectation(NamedTuple):
    """The mean over some signals of what `bayes` expects after costs, and of those costs."""

    expected_r: float | None = None
    cost_r: float | None = None
    text: str | None = None


def expectation(
    market: Market, signals: Sequence[Candidate], opinions: Sequence[Opinion]
) -> Expectation:
    """Say what `bayes` expects of these signals, and so how often its gate will pass one."""
    if market.model.kind != "bayes":
        return Expectation()
    if not signals:
        waits = f"It trades only once it expects a signal to make more than it costs. {_TAKE_ALL}"
        return Expectation(text=waits if market.gate.threshold else None)
    pairs, payoff = zip(signals, opinions, strict=True), market.payoff
    expected_r = fmean(payoff.expected_r(o.probability, s.break_even) for s, o in pairs)
    cost_r = fmean(signal.cost_r for signal in signals)
    text = f"It expects the average trade to make {expected_r + cost_r:+z.3f} R"
    text += f" and to cost {cost_r:z.3f} R"
    if not market.gate.threshold:
        text += ", but takes every signal, as gate.threshold is 0."
    elif fmean(each.probability >= each.threshold for each in opinions) < _RARELY:
        text += f", so it will rarely trade. {_TAKE_ALL}"
    else:
        text += f", and trades those that look good enough. {_TAKE_ALL}"
    return Expectation(expected_r, cost_r, text)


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
        source = "each of the program's trades" if market.follows_expert else "shadow trades"
        text += f"No trades until it has {needed} labels; it learns from {source}. "
    told = [r.candidate._replace(break_even=rate) for r, rate in zip(records, rates, strict=False)]
    opinions = [*map(model.filter.score, told)]
    expects = expectation(market, told, opinions)
    if expects.text:
        text += f"{expects.text} "
    found = traded = None
    if market.follows_expert and not records:
        text += (
            f"It has seen no trade with magic number {market.signal.magic} here yet. If the "
            "program has made some, 'tradesieve doctor' lists the numbers that the account has."
        )
    elif len(records) < _FEWEST_SIGNALS:
        text += "Too few signals so far to say how many trades a month to expect."
    else:
        times, until = _spans(journal, market, records)
        kept = np.array([not opinion.refusal for opinion in opinions])
        trades = Outcomes.of(entry_time=times, exit_time=until, held_until=until, r=0.0)
        taken = int(within_limit(trades, kept, market.risk.max_positions).sum())
        months = max(times[-1] - times[0], market.timeframe.seconds) / _MONTH
        found, traded = len(records) / months, taken / months
        if market.follows_expert:
            text += f"Expect about {found:,.0f} entries a month from the program with magic "
            text += f"number {market.signal.magic}, and {traded:,.0f} copies."
        else:
            text += f"Expect about {found:,.0f} signals and {traded:,.0f} trades a month."
    logs.info(
        "market_ready",
        text,
        **market.log_fields,
        model=market.model_id,
        labels=model.labels,
        threshold=threshold,
        expected_r=expects.expected_r,
        cost_r=expects.cost_r,
        signals_a_month=found,
        trades_a_month=traded,
    )


def _spans(
    journal: Journal, market: Market, signals: Sequence[SignalRecord]
) -> tuple[list[int], list[int]]:
    """Return when each signal's trade began and ended. A program can make several in a bar."""
    if market.follows_expert:
        held = [journal.program_position(signal.id) for signal in signals]
        return [each.time for each in held], [each.exit_time or each.time for each in held]
    exits = {x.signal: x.exit_time for x in journal.labels(market.model_id, _SIGNALS)}
    return [s.bar_time for s in signals], [exits.get(s.id, s.bar_time) for s in signals]


def _gate_text(market: Market, threshold: float) -> str:
    if market.label_kind != "r_multiple":
        return f"threshold {threshold:.3f}"
    if (least := threshold_in_r(threshold, market.base_rate)) is None:
        return "and the gate is off"
    return f"and a signal passes if the model expects at least {least:+z.2f} R"
