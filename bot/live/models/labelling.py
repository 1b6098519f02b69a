"""Finds the trades that have ended, real and shadow, and has the model learn them in order."""

from dataclasses import asdict

from bot.decision.labels import label_from_r, logged_label
from bot.evaluation.forecasts import score_forecasts
from bot.execution.tracker import add_trade_event
from bot.journal.records import HISTORY, LabelRecord, OrderRecord, SignalRecord
from bot.live.feed.closed_bars import History
from bot.live.models.model import Model
from bot.live.models.shadows import EndedTrade, Shadows
from bot.live.models.store import ModelStore
from bot.market.timeframes import iso
from bot.ops.readable import forecast_text

HEALTH_EVERY = 10


class Labeller:
    """It lasts for one poll. What it has not learned by then is found again at the next."""

    def __init__(
        self, store: ModelStore, model: Model, shadows: Shadows, closed_orders: list[OrderRecord]
    ) -> None:
        self._store, self._journal, self._model = store, store.journal, model
        self._shadows, self._ended = shadows, dict[str, EndedTrade]()
        self._on_bars: dict[str, OrderRecord] = {}  # positions whose label only the bars can tell
        for order in closed_orders:
            if order.model != model.start.model:
                continue
            if model.market.label_kind == "triple_barrier":
                self._on_bars[order.signal] = order
            else:
                time, r = order.ending
                label = label_from_r(model.market, r)
                self._ended[order.signal] = EndedTrade(order.signal, order, time, r, label, time)

    def oldest_bar_needed(self) -> int:
        return self._shadows.oldest_bar_needed(self._on_bars, self._model.last_bar)

    def follow(self, history: History) -> None:
        """Find the trades that end by the last of these bars."""
        self._ended |= {each.signal: each for each in self._shadows.follow(history, self._on_bars)}

    def learn_before(self, moment: int) -> None:
        """Learn the trades that ended before the bar that opens at `moment`."""

        def exit_bar_then_signal_bar(each: tuple[EndedTrade, SignalRecord]) -> tuple[int, ...]:
            exit_bar = (each[0].known_at - moment) // self._model.market.timeframe.seconds
            return exit_bar, each[1].bar_time, each[1].program_position

        due = [
            (t, self._journal.signal(t.signal)) for t in self._ended.values() if t.known_at < moment
        ]
        for trade, signal in sorted(due, key=exit_bar_then_signal_bar):
            self._learn(trade, signal)
            del self._ended[signal.id]
            self._on_bars.pop(signal.id, None)

    def _learn(self, trade: EndedTrade, signal: SignalRecord) -> None:
        """Journal the label, then learn it: a crash between the two is made good at start-up."""
        _, order, exit_time, r, label, known_at = trade
        model, journal, source = self._model, self._journal, "deals" if order else "shadow"
        check_health(self._store, model)
        start, number = model.start.number, model.labels + 1
        record = LabelRecord(signal.model, start, number, signal.id, label, source, r, known_at)
        with journal.transaction():
            journal.add_label(record)
            if signal.reason != HISTORY:
                add_trade_event(
                    journal,
                    self._store.logs,
                    "labelled",
                    signal,
                    **signal.opinion,
                    taken=order is not None,
                    source=source,
                    position_id=order and order.position_id,
                    label=logged_label(model.market, label),
                    profit=order and order.profit,
                    r=r,
                    exit_time=iso(exit_time),
                    exit_reason=order and order.exit_reason,
                    learning_rate=model.learner.learning_rate,
                    labels=record.number,
                )
        model.learn(signal, label, r)
        if model.market.model.reset_on_alarm:  # otherwise it can wait until the orders are out
            check_health(self._store, model)


def check_health(store: ModelStore, model: Model) -> None:
    """Judge the model, once after each label."""
    if model.is_checked:
        return
    model.is_checked = True
    market, health = model.market, model.filter.health()
    fields = market.log_fields | asdict(health) | model.filter.beliefs()
    fields |= {"window": health.labels, "labels": model.labels}
    if health.alarm_began:
        message = (
            f"{market.name}: the model has scored losers above winners for too long to be chance."
        )
        store.logs.warning("model_alarm", message, **fields)
    elif model.labels % HEALTH_EVERY == 0 and health.separation is not None:
        if market.label_kind == "r_multiple":
            scored = [row[:2] for row in store.journal.scored(model.start, health.labels)]
            found = f"it {forecast_text(asdict(score_forecasts(scored, market.base_rate)))}"
        else:
            found = (
                f"separation {health.separation:+.3f}, log-loss {health.log_loss:.3f} against "
                f"{health.base_rate_log_loss:.3f} for a constant"
            )
        message = f"{market.name}: over the last {health.labels} labels, {found}."
        store.logs.info("model_health", message, **fields)
    if health.alarm and market.model.reset_on_alarm:
        store.reset(model, "model.reset_on_alarm is set")
