"""Working a model's stored trades out again, once, if they were charged the wrong costs.

Journals of version 0.1.0 hold shadow trades with no rollover spread and, on some symbols, a swap
in the wrong unit. They also count R from the fill. Their upgrade has kept a copy of them.
"""

import math
from dataclasses import replace
from itertools import chain

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs
from bot.decision.labels import break_even_rates, label_from_r
from bot.decision.planning import Terms, spread_terms, swap_cost
from bot.execution.matching import order_r
from bot.fills.bracket import place_brackets
from bot.fills.outcomes import r_multiple
from bot.fills.prices import Prices
from bot.fills.swap import bars_a_week, expected_nights, full_week, swap_nights
from bot.journal.journal import Journal
from bot.journal.records import (
    HISTORY,
    LabelRecord,
    ModelRecord,
    OrderRecord,
    SignalRecord,
    StartRecord,
    as_plans,
)
from bot.live.models.model import Model, each_opinion, filter_at, starting_point
from bot.live.models.shadows import follow_trades
from bot.live.models.store import ModelStore, is_priced, mark_priced
from bot.market.spacing import longer_bars
from bot.market.symbols import Side, SwapUnit
from bot.market.timeframes import DAY
from bot.research.replay import Examples, replay

_PLAIN_MONEY = (SwapUnit.PROFIT_CURRENCY, SwapUnit.ACCOUNT_CURRENCY, SwapUnit.OTHER_CURRENCY)
_USUAL_SWAP = 1e-4  # of the price
_INHERITED = (
    " What it had learned from a weights file cannot be corrected; 'tradesieve reset' drops that."
)


def reprice(store: ModelStore, market: Market, terms: Terms, price: float) -> None:
    """Put right every model of a market's symbol, replaced ones too. None may be in use yet."""
    journal = store.journal
    for record in journal.select(ModelRecord, "models"):
        if not is_priced(journal, record.id):
            start = journal.starts(record.id)[-1]
            if start.market.symbol == market.symbol:
                trades = _StoredTrades(journal, start.market, market, terms, price)
                _reprice(store, Model(journal, start, record.last_bar), trades)


def _reprice(store: ModelStore, model: Model, trades: "_StoredTrades") -> None:
    """Bring a model's plans, results and labels to the right costs, and rebuild it from them."""
    journal, market, name = store.journal, model.market, model.start.model
    starts, labels = journal.starts(name), journal.labels(name)
    mended = {
        s.number: trades.mend([x for x in labels if x.start == s.number], s.market) for s in starts
    }
    pairs = list(zip(labels, chain(*mended.values()), strict=True))
    changed = sum(not math.isclose(old.r, new.r, abs_tol=1e-9) for old, new in pairs)
    flipped = sum((old.label > 0) != (new.label > 0) for old, new in pairs)
    if changed or flipped:
        kept = store.save_copy(model, "before-repricing")
    with journal.transaction():
        for order in trades.orders.values():
            journal.update_order(order)
        if changed or flipped:
            _relearn(journal, starts, trades.signals, mended)
        for signal in trades.signals.values():
            journal.update("signals", signal, key=("id",))
        mark_priced(journal, name)
    if not (changed or flipped):
        return
    model.replay(journal, journal.starts(name)[-1])
    store.save(model)
    store.logs.warning(
        "model_repriced",
        f"{market.name}: its {len(labels):,} stored trades were worked out again with corrected "
        f"costs. {changed:,} results changed, {flipped:,} of them between win and loss. The model "
        f"is rebuilt, with its {model.labels:,} labels. The old one is kept as {kept.name}."
        + (_INHERITED if starts[0].labels else ""),
        **market.log_fields,
        labels=len(labels),
        changed=changed,
    )


class _StoredTrades:
    """A model's signals and orders at the right costs. `today` has the settings now in use."""

    def __init__(
        self, journal: Journal, market: Market, today: Market, terms: Terms, price: float
    ) -> None:
        self._market, self._today, self._terms, self._price = market, today, terms, price
        bars, name = journal.bars(market.name), market.model_id
        self._bars = bars = bars[~longer_bars(bars["time"], market.timeframe)]
        weekly = bars_a_week(bars["time"], market.timeframe.seconds, bars["time"])
        self._close_and_week = dict(
            zip(bars["time"].tolist(), zip(bars["close"], weekly, strict=True), strict=True)
        )
        self._stored = {signal.id: signal for signal in journal.signals(name)}
        self.signals = {key: self._with_right_swap(signal) for key, signal in self._stored.items()}
        closed = [order for order in journal.orders(name) if order.profit is not None]
        self.orders = {order.signal: replace(order, r=order_r(order)) for order in closed}

    def _with_right_swap(self, signal: SignalRecord) -> SignalRecord:
        """Add the nights to expect, and replace a swap that was in the wrong unit."""
        plan, risk = signal.plan, self._market.risk
        unknown = self._price, full_week(self._market.timeframe.seconds)
        price, weekly = map(float, self._close_and_week.get(signal.bar_time, unknown))
        swaps = {side: swap_cost(self._today, self._terms, side, price) for side in Side}
        if plan.swap and self._terms.spec.swap_unit in _PLAIN_MONEY:
            # Rates move, so ask if it is nearer to today's times the price than to today's.
            ratio = abs(plan.swap) / (max(map(abs, swaps.values())) or price * _USUAL_SWAP)
            if abs(math.log(ratio / price)) < abs(math.log(ratio)):
                plan = replace(plan, swap=swaps[signal.side])
        nights = expected_nights(risk.stop_atr, risk.target_atr or 0, weekly, plan.triple_swap_day)
        plan = replace(plan, nights=nights if plan.swap else 0.0)
        plans = as_plans([signal.plan, plan])
        before, after = known_costs(self._market, plans, 0.0, 0.0).tolist()
        break_even = break_even_rates(self._market, plans).item(1)
        return replace(
            signal, plan=plan, break_even=break_even, cost_r=signal.cost_r + after - before
        )

    def mend(self, labels: list[LabelRecord], then: Market) -> list[LabelRecord]:
        """Follow the labels' trades again on the journal's bars, with the settings of `then`."""
        trades = [
            (self.signals[x.signal], self.orders.get(x.signal) if x.source == "deals" else None)
            for x in labels
        ]
        ended = {}
        if on_bars := [signal for signal, _ in trades if signal.bar_time in self._close_and_week]:
            prices = Prices(self._bars, spread_terms(then, self._terms))
            positions = {signal.id: order for signal, order in trades if order}
            ended = {each.signal: each for each in follow_trades(then, prices, on_bars, positions)}
        return [
            replace(old, r=new.r, exit_time=new.known_at, label=new.label)
            if (new := ended.get(old.signal))
            else self._mend_without_bars(old, *trade)
            for old, trade in zip(labels, trades, strict=True)
        ]

    def _mend_without_bars(
        self, old: LabelRecord, signal: SignalRecord, order: OrderRecord | None
    ) -> LabelRecord:
        """Of a shadow trade, only the swap can then be put right."""
        plan, exit_time = signal.plan, old.exit_time
        if order:
            exit_time, r = order.ending
        else:
            opened = signal.bar_time + self._market.timeframe.seconds
            nights = max(swap_nights(opened, exit_time, plan.triple_swap_day), 0)
            distance = place_brackets(as_plans([plan]), np.array([self._price])).row().distance
            overcharged = nights * (self._stored[signal.id].plan.swap - plan.swap)
            r = r_multiple(old.r * (distance + plan.slippage) + overcharged, distance)
        if plan.barrier:
            return replace(old, r=r)
        return replace(old, r=r, exit_time=exit_time, label=label_from_r(self._market, r))


def _relearn(
    journal: Journal,
    starts: list[StartRecord],
    signals: dict[str, SignalRecord],
    labels: dict[int, list[LabelRecord]],
) -> None:
    """Learn each start's `labels` again, and score pre-training's `signals` afresh.

    A last start holds the result, so that no older weights file passes for this model.
    """
    unscored = {key for key, signal in signals.items() if signal.reason == HISTORY}
    state = starts[0].learner
    journal.query("DELETE FROM labels WHERE model = ?", starts[0].model)
    for start in starts:
        if start.labels:  # not a reset: it goes on from the start before
            start = replace(start, learner=state)
            journal.update("starts", start, key=("model", "number"))
        market, own = start.market, {label.signal: label for label in labels[start.number]}
        ends = max((label.exit_time for label in own.values()), default=0)
        is_last = start.number == starts[-1].number
        due = {key for key in unscored if is_last or signals[key].bar_time < ends}
        met = [signal for key, signal in signals.items() if key in own or key in due]
        sieve = filter_at(start)
        sieve.reset_on_alarm = False  # its resets are among the starts already
        opinions, lessons = replay(sieve, _examples(market, met, own))
        for number, row in enumerate(lessons.row, start.labels + 1):
            journal.insert("labels", replace(own[met[row].id], number=number))
        for old, (p, r, threshold, _) in zip(met, each_opinion(opinions), strict=True):
            if old.id in due:
                signals[old.id] = replace(old, probability=p, expected_r=r, threshold=threshold)
        unscored, state = unscored - due, sieve.learner.state()
    journal.add_start(starting_point(market, start.number + 1, sieve.labels, state))


def _examples(
    market: Market, signals: list[SignalRecord], labels: dict[str, LabelRecord]
) -> Examples:
    own, step = [labels.get(signal.id) for signal in signals], min(market.timeframe.seconds, DAY)
    return Examples.of(
        features=[[*signal.features.values()] for signal in signals],
        break_even=[signal.break_even for signal in signals],
        entry_time=[signal.bar_time + 1 for signal in signals],
        label=[label.label if label else math.nan for label in own],
        known_time=[label.exit_time // step * step if label else 0 for label in own],
        r=[label.r if label else math.nan for label in own],
        cost_r=[signal.cost_r for signal in signals],
        overlap=[signal.overlap for signal in signals],
    )
