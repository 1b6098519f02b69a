"""Rebuilding a model from its journalled labels, once, if the older `bayes` had learned them.

Journals before schema 4 hold no signal's cost or overlap, so those are worked out first. What each
signal was scored and what became of it stay as they were recorded.
"""

from dataclasses import replace
from heapq import heappop, heappush
from math import inf

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs, spreads_around
from bot.decision.labels import break_even_rates
from bot.decision.planning import Terms, spread_terms
from bot.fills.prices import Prices
from bot.journal.journal import Journal
from bot.journal.records import ModelRecord, SignalRecord, StartRecord, as_plans
from bot.learning.older_bayes import is_older
from bot.live.models.model import Model
from bot.live.models.store import ModelStore


def relearn(store: ModelStore, market: Market, terms: Terms) -> None:
    """Carry over every model of a market's symbol, replaced ones too. None may be in use yet."""
    journal = store.journal
    for record in journal.select(ModelRecord, "models"):
        starts = journal.starts(record.id)
        if starts[-1].market.symbol == market.symbol and is_older(starts[0].learner):
            _relearn(store, starts, record.last_bar, terms)


def _relearn(store: ModelStore, starts: list[StartRecord], last_bar: int, terms: Terms) -> None:
    journal, market = store.journal, starts[-1].market
    kept = store.keep_older_weights(starts[0].model)
    with journal.transaction():
        for signal in _with_costs_and_overlap(journal, starts[-1], terms):
            journal.update("signals", signal, key=("id",))
        state = market.usable_state(starts[0].learner)
        for start in starts:
            # A start with labels goes on from the one before; one with none is a reset.
            start = replace(start, learner=state if start.labels else market.new_learner().state())
            journal.update("starts", start, key=("model", "number"))
            model = Model(journal, start, last_bar)
            state = model.learner.state()
    store.save(model)
    store.logs.info(
        "model_relearned",
        f"{market.name}: this version has a new learner, so the model is rebuilt from the "
        f"journal, with its {model.labels:,} labels."
        + (f" The old weights are kept as {kept.name}." if kept else ""),
        **market.log_fields,
        model=starts[0].model,
        labels=model.labels,
    )


def _with_costs_and_overlap(
    journal: Journal, start: StartRecord, terms: Terms
) -> list[SignalRecord]:
    market, signals = start.market, journal.signals(start.model)
    plans, bars = as_plans(signal.plan for signal in signals), journal.bars(market.name)
    times = np.array([signal.bar_time for signal in signals], np.int64)
    usual, opening = np.zeros((2, len(signals)))  # without its bar, a spread stays in the result
    if (rows := np.isin(times, bars["time"])).any():
        prices = Prices(bars, spread_terms(market, terms))
        usual[rows], opening[rows] = spreads_around(prices, prices.time.searchsorted(times[rows]))
    opening = np.where(np.isnan(plans.seen_bid), opening, plans.seen_ask - plans.seen_bid)
    known = {label.signal: label.exit_time for label in journal.labels(start.model)}
    columns = (
        break_even_rates(market, plans).tolist(),
        known_costs(market, plans, usual, opening).tolist(),
        _overlaps(signals, known, market.timeframe.seconds),
    )
    return [
        replace(signal, break_even=break_even, cost_r=cost_r, overlap=overlap)
        for signal, break_even, cost_r, overlap in zip(signals, *columns, strict=True)
    ]


def _overlaps(signals: list[SignalRecord], known: dict[str, int], seconds: int) -> list[int]:
    """Count for each signal the earlier ones on its side that were open as its bar closed."""
    ends: dict[int, list[float]] = {1: [], -1: []}
    counts = []
    for signal in signals:
        still_open = ends[signal.side]
        while still_open and still_open[0] < signal.bar_time + seconds:
            heappop(still_open)
        counts.append(len(still_open))
        heappush(still_open, inf if signal.pending else known.get(signal.id, -inf))
    return counts
