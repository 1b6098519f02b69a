"""A new model's first lessons, from the terminal's history."""

from typing import NamedTuple

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.errors import TerminalError
from bot.execution.session import Session
from bot.journal.records import HISTORY, LabelRecord, SignalRecord, StartRecord
from bot.learning.weights_file import Checkpoint, Period
from bot.live.feed.closed_bars import History
from bot.live.models.model import Model, filter_at, starting_point
from bot.live.models.signal_records import each_opinion, signal_records
from bot.live.models.store import ModelStore, mark_priced
from bot.market.bars import Bars
from bot.market.spacing import longer_bars
from bot.market.timeframes import DAY, iso
from bot.ops.logs import Logs
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay

_CLOCKS_DIFFER = DAY  # at most, between a file and the server


class Seed(NamedTuple):
    """A model that `train` wrote. It has met no signal on the terminal's bars after `last_bar`."""

    checkpoint: Checkpoint
    saw: Period
    last_bar: int


def find_seed(store: ModelStore, session: Session, market: Market) -> Seed | None:
    """Return the seed of a market with no model, whatever clock its bar file was on."""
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
    return Seed(seed, seed.trained_on, last_bar=min(seed.last_bar + doubt, now - seconds))


def pretrain(
    store: ModelStore, market: Market, terms: Terms, closed: History, seed: Seed | None = None
) -> Model:
    """Create a model from all but the newest closed bar, which may yet be traded.

    A `seed` learns only the signals that came after its own.
    """
    journal, asked = store.journal, market.model.pretrain_bars
    newest = int(closed.bars["time"][-1]) if len(closed.bars) else closed.forming
    given = closed.bars[:-1][-asked:] if asked else closed.bars[:0]
    bars = given[~longer_bars(given["time"], market.timeframe)]
    start, after = starting_point(market), -1
    if seed:
        saved, after = seed.checkpoint, seed.last_bar
        start = starting_point(market, saved.start, saved.labels, saved.state)
    last_bar = max(newest - 1, after)
    signals, labels, starts = _learn(start, MarketData(market, terms, bars), after)
    with journal.transaction():
        journal.drop_model(market.model_id)
        journal.add_model(start, last_bar)
        mark_priced(journal, market.model_id)
        journal.add_bars(market.name, bars.tolist())
        for reset in starts[1:]:
            journal.add_start(reset)
        for signal in signals:
            journal.add_signal(signal)
        for label in labels:
            journal.add_label(label)
    model = Model(journal, starts[-1], last_bar)
    if seed:
        _log_seed(store.logs, model, seed)
    else:
        _log_pretraining(store.logs, model, bars, left_out=len(given) - len(bars))
    return model


def _learn(
    start: StartRecord, data: MarketData, after: int
) -> tuple[list[SignalRecord], list[LabelRecord], list[StartRecord]]:
    """Replay the signals later than `after`, and return all that the journal is to hold of it."""
    market, past = data.market, PastSignals(data, all_closed=True)
    sieve, rows, counts = filter_at(start), past.signals.bar_time > after, list[int]()
    opinions, lessons = replay(
        sieve, past.examples[rows], on_label=lambda _: counts.append(sieve.labels)
    )
    given = past.signals[rows], past.plans[rows], each_opinion(opinions)
    signals, outcomes = list(signal_records(market, *given, HISTORY)), past.outcomes[rows]
    labels, starts, number = [], [start], start.labels
    for row, count in zip(lessons.row.tolist(), counts, strict=True):
        label, r, time = (
            column[row].item() for column in (outcomes.label, outcomes.r, outcomes.known_time)
        )
        place = (start.model, starts[-1].number, number + 1)
        labels.append(LabelRecord(*place, signals[row].id, label, "shadow", r, time))
        if not (number := count):  # the label raised the alarm, which reset the model
            starts.append(starting_point(market, starts[-1].number + 1))
    return signals, labels, starts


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
    logs.info(
        "pretrained",
        message,
        symbol=market.symbol,
        timeframe=market.timeframe,
        bars=len(bars),
        bars_asked=asked,
        labels=model.labels,
    )


def _log_seed(logs: Logs, model: Model, seed: Seed) -> None:
    logs.info(
        "seed_imported",
        f"{model.market.name}: starts from the model trained on {iso(seed.saw.first)[:10]} to "
        f"{iso(seed.saw.last)[:10]}, with {seed.checkpoint.labels:,} labels. With the terminal's "
        f"signals after {iso(seed.last_bar)[:16].replace('T', ' ')}, it has {model.labels:,}.",
        model=model.market.model_id,
        labels=seed.checkpoint.labels,
        trained_from=iso(seed.saw.first),
        trained_to=iso(seed.saw.last),
    )
