"""A new model's first lessons, from the terminal's history."""

from typing import NamedTuple

from bot.config.market import Market
from bot.decision.history import Training, learn_history
from bot.decision.planning import Terms
from bot.errors import TerminalError
from bot.execution.session import Session
from bot.journal.records import HISTORY, LabelRecord
from bot.learning.gate import Skip
from bot.learning.weights_file import Checkpoint, Period
from bot.live.feed.closed_bars import History
from bot.live.models.model import Model, restored, signal_record, starting_point
from bot.live.models.store import ModelStore, mark_priced
from bot.market.bars import Bars
from bot.market.spacing import longer_bars
from bot.market.timeframes import DAY, iso
from bot.ops.logs import Logs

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
    training = Training(market, restored(market, start.learner), start.labels)
    signals = learn_history(training, terms, bars, after)
    last_bar, number = max(newest - 1, after), start.labels
    with journal.transaction():
        journal.drop_model(market.model_id)
        journal.add_model(start, last_bar)
        mark_priced(journal, market.model_id)
        journal.add_bars(market.name, bars.tolist())
        for past in signals:
            record = signal_record(market, past.signal, past.plan, past.opinion, Skip(HISTORY, ""))
            journal.add_signal(record)
            if past.label is not None and past.r is not None and past.exit_time is not None:
                number, result = number + 1, (past.label, "shadow", past.r, past.exit_time)
                journal.add_label(
                    LabelRecord(start.model, start.number, number, record.id, *result)
                )
            if past.resets:
                start, number = starting_point(market, start.number + 1), 0
                journal.add_start(start)
    model = Model(journal, start, last_bar)
    if seed:
        _log_seed(store.logs, model, seed)
    else:
        _log_pretraining(store.logs, model, bars, left_out=len(given) - len(bars))
    return model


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
