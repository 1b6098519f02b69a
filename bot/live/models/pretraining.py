"""A new model's first lessons, from the terminal's history."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs, spreads_around
from bot.decision.planning import Terms, spread_terms
from bot.errors import TerminalError
from bot.execution.session import Session
from bot.fills.outcomes import Outcomes
from bot.fills.plans import Plans
from bot.fills.prices import Prices
from bot.journal.journal import Journal
from bot.journal.records import HISTORY, LabelRecord, SignalRecord, StartRecord
from bot.learning.weights_file import Checkpoint, Period
from bot.live.feed.closed_bars import History
from bot.live.models.model import (
    Model,
    each_candidate,
    each_opinion,
    filter_at,
    signal_records,
    starting_point,
)
from bot.live.models.store import ModelStore, mark_priced
from bot.market.bars import Bars
from bot.market.columns import Bools
from bot.market.spacing import longer_bars
from bot.market.timeframes import DAY, iso
from bot.ops.logs import Logs
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import Examples, replay
from bot.strategy.signals import Signals

_CLOCKS_DIFFER = DAY  # at most, between a file and the server

AddSignal = Callable[[int, SignalRecord], str]  # journals the signal of a row, and returns its id


class Past(NamedTuple):
    """The signals to learn from, with a row for each in every table."""

    signals: Signals
    plans: Plans
    outcomes: Outcomes
    examples: Examples

    def only(self, rows: Bools) -> "Past":
        return Past(self.signals[rows], self.plans[rows], self.outcomes[rows], self.examples[rows])


def find_seed(store: ModelStore, session: Session, market: Market) -> Checkpoint | None:
    """Return the model that `train` wrote for a market with none, with `last_bar` on our clock."""
    seed = store.read_weights(market)
    if not seed or not seed.trained_on:
        return None
    seconds, now = market.timeframe.seconds, int(session.quote(market.symbol).time)
    doubt = _CLOCKS_DIFFER + seconds
    if seed.last_bar + doubt > now and not session.clock.is_live:
        raise TerminalError(f"{market.name}: the trained model is imported once quotes come in.")
    if seed.last_bar - doubt > now:
        why = "it was trained on bars later than the terminal's"
        store.set_weights_aside(market, why, "history")
        return None
    # A bar that has yet to close is in no file, so its signal is new on any clock.
    return replace(seed, last_bar=min(seed.last_bar + doubt, now - seconds))


def pretrain(
    store: ModelStore, market: Market, terms: Terms, closed: History, seed: Checkpoint | None
) -> Model:
    """Create a model from all but the newest closed bar, which may yet be traded.

    A `seed` learns only the signals that came after its own.
    """
    journal, asked = store.journal, market.model.pretrain_bars
    newest = int(closed.bars["time"][-1]) if len(closed.bars) else closed.forming
    given = closed.bars[:-1][-asked:] if asked else closed.bars[:0]
    bars = given[~longer_bars(given["time"], market.timeframe)]
    after = seed.last_bar if seed else -1
    past = PastSignals(MarketData(market, terms, bars), all_closed=True)
    # The bar that is left out opened with the spread of the last signal's entry.
    prices = Prices(np.append(bars, closed.bars[-1:]), spread_terms(market, terms))
    past.examples.cost_r[:] = known_costs(
        market, past.plans, *spreads_around(prices, past.signals.bar)
    )
    tables = Past(past.signals, past.plans, past.outcomes, past.examples)
    tables = tables.only(past.signals.bar_time > after)

    def add_signal(row: int, signal: SignalRecord) -> str:
        journal.add_signal(signal)
        return signal.id

    model = create_model(journal, market, seed, bars, max(newest - 1, after), tables, add_signal)
    if seed and seed.trained_on:
        log_seed(store.logs, model, seed, seed.trained_on)
    else:
        _log_pretraining(store.logs, model, bars, left_out=len(given) - len(bars))
    return model


def create_model(
    journal: Journal,
    market: Market,
    seed: Checkpoint | None,
    bars: Bars,
    last_bar: int,
    past: Past | None,
    add: AddSignal,
) -> Model:
    """Journal a new model with its bars and all that it learns from `past`, in one transaction."""
    start = starting_point(market)
    if seed:
        start = starting_point(market, seed.start, seed.labels, seed.state)
    with journal.transaction():
        journal.drop_model(market.model_id)
        journal.add_model(start, last_bar)
        mark_priced(journal, market.model_id)
        journal.add_bars(market.name, bars.tolist())
        start = _learn(journal, start, past, add) if past else start
    return Model(journal, start, last_bar)


def _learn(journal: Journal, start: StartRecord, past: Past, add: AddSignal) -> StartRecord:
    """Replay past signals from `start`, and journal it all. Return the start that it ends on."""
    market, sieve, counts = start.market, filter_at(start), [start.labels]
    examples, outcomes = past.examples, past.outcomes
    opinions, lessons = replay(sieve, examples, on_label=lambda _: counts.append(sieve.labels))
    given = past.signals, past.plans, each_candidate(examples, opinions), each_opinion(opinions)
    ids = [add(*each) for each in enumerate(signal_records(market, *given, HISTORY))]
    for row, (before, after) in zip(lessons.row, pairwise(counts), strict=True):
        place = (start.model, start.number, before + 1, ids[row])
        label, r, time = outcomes.label[row], outcomes.r[row], outcomes.known_time[row]
        journal.add_label(LabelRecord(*place, float(label), "shadow", float(r), int(time)))
        if not after:  # the label raised the alarm, which reset the model
            start = starting_point(market, start.number + 1)
            journal.add_start(start)
    return start


def _log_pretraining(logs: Logs, model: Model, bars: Bars, left_out: int) -> None:
    market, asked = model.market, model.market.model.pretrain_bars
    message = (
        f"{market.name}: pre-trained on {len(bars):,} of the {asked:,} bars asked for, "
        f"which gave {model.labels:,} labels"
    )
    message += " since its health alarm last reset it." if model.start.number > 1 else "."
    if left_out:
        message += f" {left_out:,} more are left out, as they are longer than {market.timeframe}."
    elif len(bars) < asked:
        message += " The terminal has no more for now; see its 'Max bars in chart'."
    counts = {"bars": len(bars), "bars_asked": asked, "labels": model.labels}
    logs.info("pretrained", message, **market.log_fields, **counts)


def log_seed(logs: Logs, model: Model, seed: Checkpoint, saw: Period) -> None:
    logs.info(
        "seed_imported",
        f"{model.market.name}: starts from the model trained on {iso(saw.first)[:10]} to "
        f"{iso(saw.last)[:10]}, with {seed.labels:,} labels. With the terminal's "
        f"signals after {iso(seed.last_bar)[:16].replace('T', ' ')}, it has {model.labels:,}.",
        model=model.market.model_id,
        labels=seed.labels,
        trained_from=iso(saw.first),
        trained_to=iso(saw.last),
    )
