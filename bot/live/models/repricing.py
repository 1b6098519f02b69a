"""Working a model's stored trades out again, once, if they were charged the wrong costs.

Journals of version 0.1.0 hold shadow trades with no rollover spread and, on some symbols, a swap
in the wrong unit. They also count R from the fill.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from bot.config.market import Market
from bot.decision.history import Training
from bot.decision.labels import label_from_result, label_trade
from bot.decision.planning import Terms, spread_terms, swap_cost
from bot.errors import StorageError
from bot.fills.shadow import Plan, Tape
from bot.fills.sizing import r_multiple
from bot.fills.spreads import spreads
from bot.fills.swap import bars_a_week, expected_nights, full_week, swap_nights
from bot.journal.journal import Journal
from bot.journal.records import HISTORY, LabelRecord, ModelRecord, OrderRecord, SignalRecord
from bot.live.models.model import Model, restored, starting_point
from bot.live.models.store import ModelStore, is_priced, mark_priced
from bot.market.spacing import longer_bars
from bot.market.symbols import Side, SwapUnit
from bot.strategy.signals import Signal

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
                swap = partial(swap_cost, market, terms)
                history = _History(journal, record.id, terms, price, swap)
                _reprice(store, Model(journal, start, record.last_bar), history)


def _reprice(store: ModelStore, model: Model, history: "_History") -> None:
    """Bring a model's plans, results and labels to the right costs, and rebuild it from them."""
    journal, market, name = store.journal, model.market, model.start.model
    stored, labels = {s.id: s for s in journal.signals(name)}, journal.labels(name)
    signals = {key: replace(signal, plan=history.plan(signal)) for key, signal in stored.items()}
    orders = {o.signal: _with_planned_r(o) for o in journal.orders(name) if o.profit is not None}
    mended = [
        history.label(old, signals[old.signal], stored[old.signal].plan, orders.get(old.signal))
        for old in labels
    ]
    pairs = list(zip(labels, mended, strict=True))
    changed = sum(not math.isclose(old.r, new.r, abs_tol=1e-9) for old, new in pairs)
    flipped = sum((old.label > 0) != (new.label > 0) for old, new in pairs)
    if changed or flipped:
        kept = store.save_copy(model, "before-repricing")
        _keep_journal(store)
    with journal.transaction():
        for order in orders.values():
            journal.update_order(order)
        if changed or flipped:
            _rebuild(journal, market, signals, mended)
        for signal in signals.values():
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
        + (_INHERITED if journal.starts(name)[0].labels else ""),
        symbol=market.symbol,
        timeframe=market.timeframe,
        labels=len(labels),
        changed=changed,
    )


class _History:
    """The journal's bars, on which a model's trades are followed again on the settings of then."""

    def __init__(
        self,
        journal: Journal,
        model: str,
        terms: Terms,
        price: float,
        todays_swap: Callable[[Side, float], float],
    ) -> None:
        self._settings = {s.number: s.market for s in journal.starts(model)}
        self._market = market = self._settings[max(self._settings)]
        self._terms, self._price, self._todays_swap = terms, price, todays_swap
        bars = journal.bars(market.name)
        self._bars = bars = bars[~longer_bars(bars["time"], market.timeframe)]
        self._weekly_bars = bars_a_week(bars["time"], market.timeframe.seconds, bars["time"])
        self._times = bars["time"].tolist()
        self._tape = cache(lambda of_spread: Tape(bars, spreads(bars, of_spread)))

    def _index(self, signal: SignalRecord) -> int | None:
        index = bisect_right(self._times, signal.bar_time) - 1
        return index if index >= 0 and self._times[index] == signal.bar_time else None

    def plan(self, signal: SignalRecord) -> Plan:
        """Add the nights to expect, and replace a swap that was in the wrong unit."""
        index, plan, risk = self._index(signal), signal.plan, self._market.risk
        price, weekly = self._price, full_week(self._market.timeframe.seconds)
        if index is not None:
            price, weekly = float(self._bars["close"][index]), float(self._weekly_bars[index])
        if self._was_times_price(plan.swap, price):
            plan = replace(plan, swap=self._todays_swap(signal.side, price))
        nights = expected_nights(risk.stop_atr, risk.target_atr, weekly, plan.triple_swap_day)
        return replace(plan, nights=nights if plan.swap else 0.0)

    def _was_times_price(self, swap: float, price: float) -> bool:
        """Say whether a swap is nearer to today's times the price than to today's. Rates move."""
        if not swap or self._terms.spec.swap_unit not in _PLAIN_MONEY:
            return False
        today = max(abs(self._todays_swap(side, price)) for side in Side) or price * _USUAL_SWAP
        ratio = abs(swap) / today
        return abs(math.log(ratio / price)) < abs(math.log(ratio))

    def label(
        self, old: LabelRecord, signal: SignalRecord, old_plan: Plan, order: OrderRecord | None
    ) -> LabelRecord:
        plan, index, market = signal.plan, self._index(signal), self._settings[old.start]
        tape = self._tape(spread_terms(market, self._terms))
        if order and old.source == "deals":
            exit_time, r = order.ending
        elif index is not None and (outcome := tape.follow(plan, index + 1)):
            exit_time, r = tape.time[outcome.exit_index], outcome.r
        else:  # with no bars to follow it on, only its swap can be put right
            exit_time, index = old.exit_time, None
            opened = signal.bar_time + market.timeframe.seconds
            nights = max(swap_nights(opened, exit_time, plan.triple_swap_day), 0)
            distance = plan.bracket(self._price).distance
            net = old.r * (distance + plan.slippage) + nights * (old_plan.swap - plan.swap)
            r = r_multiple(net, distance)
        if plan.barrier is None:
            return replace(old, r=r, exit_time=exit_time, label=label_from_result(market, r).value)
        if index is None or not (label := label_trade(market, r, plan, tape, index + 1)):
            return replace(old, r=r)
        known_at = max(exit_time, tape.time[label.known_at or 0])
        return replace(old, r=r, exit_time=known_at, label=label.value)


def _with_planned_r(order: OrderRecord) -> OrderRecord:
    risked = abs(order.price - order.stop) * order.lot_value * (order.filled_lots or order.lots)
    return replace(order, r=r_multiple(order.profit or 0.0, risked))


def _rebuild(
    journal: Journal, market: Market, signals: dict[str, SignalRecord], labels: list[LabelRecord]
) -> None:
    """Learn all the labels again, through every start, and score pre-training's signals afresh.

    A last start holds the result, so that no older weights file passes for this model.
    """
    by_start, seconds = defaultdict(list), market.timeframe.seconds
    for label in labels:
        by_start[label.start].append(label)
    unscored = [signal for signal in signals.values() if signal.reason == HISTORY][::-1]
    journal.query("DELETE FROM labels WHERE model = ?", market.model_id)
    starts = journal.starts(market.model_id)
    training = Training(market, restored(market, starts[0].learner), starts[0].labels)

    def score_before(time: float) -> None:
        while unscored and unscored[-1].bar_time < time:
            signal = unscored.pop()
            features = tuple(signal.features.values())
            bare = Signal(signal.bar_time, signal.side, signal.atr, features)
            probability, expected_r, threshold, _ = training.consult(bare, signal.plan)
            signals[signal.id] = replace(
                signal, probability=probability, expected_r=expected_r, threshold=threshold
            )

    def exit_bar_then_signal_bar(label: LabelRecord) -> tuple[int, int]:
        return label.exit_time // seconds, signals[label.signal].bar_time

    for start in starts:
        if start.labels:  # not a reset: it goes on from the start before
            start = replace(start, learner=training.learner.state())
            journal.update("starts", start, key=("model", "number"))
        then = start.market
        training = Training(then, restored(then, start.learner), start.labels)
        for label in sorted(by_start[start.number], key=exit_bar_then_signal_bar):
            score_before(label.exit_time)
            training.learner.learn([*signals[label.signal].features.values()], label.label)
            training.labels += 1
            journal.insert("labels", replace(label, number=training.labels))
    score_before(math.inf)
    state = training.learner.state()
    journal.add_start(starting_point(market, starts[-1].number + 1, training.labels, state))


def _keep_journal(store: ModelStore) -> None:
    """Copy the journal as it was before its first model was repriced."""
    kept = store.home.journal.with_name("journal.before-repricing.db")
    if kept.exists():
        return
    draft = kept.with_suffix(".tmp")
    try:
        draft.unlink(missing_ok=True)
        store.journal.copy_to(draft)
        draft.replace(kept)
    except OSError as error:
        raise StorageError(f"Could not save {kept.name}: {error.strerror}.") from None
