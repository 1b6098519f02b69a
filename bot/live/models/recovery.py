"""Bringing a model back at start-up, from its weights file and the journal."""

from pathlib import Path
from typing import NamedTuple

from bot.config.market import Market
from bot.errors import StorageError, TerminalError
from bot.execution.context import Context
from bot.journal.journal import Journal
from bot.journal.records import StartRecord
from bot.learning.weights_file import (
    Checkpoint,
    Period,
    load_checkpoint,
    save_checkpoint,
    set_aside,
)
from bot.live.models.model import Model, restored, starting_point
from bot.market.timeframes import DAY

_CLOCKS_DIFFER = DAY  # at most, between a file and the server


class Seed(NamedTuple):
    """A model that `train` wrote. It has met no signal on the terminal's bars after `last_bar`."""

    checkpoint: Checkpoint
    saw: Period
    last_bar: int


def is_priced(journal: Journal, model: str) -> bool:
    """Say whether a model's trades are known to have been charged the right costs."""
    return bool(journal.note(f"priced {model}"))


def mark_priced(journal: Journal, model: str) -> None:
    journal.set_note(f"priced {model}", True)


def recover_model(context: Context, market: Market) -> Model | None:
    """Return the market's model, or None if it has none yet, or only a seed."""
    journal = context.journal
    record, starts = journal.model(market.model_id), journal.starts(market.model_id)
    checkpoint = _usable_checkpoint(context, market, starts[-1] if starts else None)
    if record is None:
        if checkpoint is None or checkpoint.trained_on:
            return None
        return _adopt(context, market, checkpoint)
    model = Model(journal, starts[-1], record.last_bar, checkpoint)
    if model.market.model_dump() != market.model_dump():
        # New settings, such as a learning rate, apply from here on, in a replay too.
        start = starting_point(market, model.start.number + 1, model.labels, model.learner.state())
        journal.add_start(start)
        model.replay(journal, start)
    return model


def reset_model(context: Context, model: Model, because: str, request: int | None = None) -> None:
    """Start the model again from nothing. The journal keeps its history, and a file its weights."""
    market, labels = model.market, model.labels
    kept = keep_weights(context, model, "before-reset")
    start = starting_point(market, model.start.number + 1)
    with context.journal.transaction():
        context.journal.add_start(start)
        if request is not None:
            context.journal.end_request(request)
    model.replay(context.journal, start)
    save_model(context, model)
    context.logs.warning(
        "model_reset",
        f"{market.name}: the model is reset, as {because}. The old one, with {labels:,} labels, "
        f"is kept as {kept.name}. The new one starts empty and learns from the next signals.",
        symbol=market.symbol,
        timeframe=market.timeframe,
    )


def keep_weights(context: Context, model: Model, occasion: str) -> Path:
    kept = context.home.weights(f"{model.start.model}.{occasion}-{model.start.number}")
    try:
        save_checkpoint(kept, model.checkpoint(context.simulated))
    except OSError as error:
        raise StorageError(f"Could not save {kept.name}: {error.strerror}.") from None
    return kept


def save_model(context: Context, model: Model) -> bool:
    path = context.home.weights(model.start.model)
    try:
        save_checkpoint(path, model.checkpoint(context.simulated))
    except OSError as error:
        message = f"Could not save {path.name}: {error.strerror}. The journal holds its labels."
        context.logs.trouble("weights_not_saved", path.name, message)
        return False
    context.logs.trouble_over("weights_not_saved", path.name)
    return True


def find_seed(context: Context, market: Market) -> Seed | None:
    """Return the seed of a market with no model, whatever clock its bar file was on."""
    seed = _usable_checkpoint(context, market, None)
    if not seed or not seed.trained_on:
        return None
    seconds, now = market.timeframe.seconds, int(context.session.quote(market.symbol).time)
    doubt = _CLOCKS_DIFFER + seconds
    if seed.last_bar + doubt > now and not context.session.clock.is_live:
        raise TerminalError(f"{market.name}: the trained model is imported once quotes come in.")
    if seed.last_bar - doubt > now:
        _set_aside(context, market, "it was trained on bars later than the terminal's", "history")
        return None
    # A bar that has yet to close is in no file, so its signal is new on any clock.
    return Seed(seed, seed.trained_on, last_bar=min(seed.last_bar + doubt, now - seconds))


def _adopt(context: Context, market: Market, checkpoint: Checkpoint) -> Model:
    start = starting_point(market, checkpoint.start, checkpoint.labels, checkpoint.state)
    with context.journal.transaction():
        context.journal.add_model(start, checkpoint.last_bar)
        mark_priced(context.journal, start.model)
    model = Model(context.journal, start, checkpoint.last_bar)
    context.logs.info(
        "model_adopted",
        f"{market.name}: the journal does not know this model, so it starts from its weights "
        f"file, with {checkpoint.labels} labels.",
        model=market.model_id,
    )
    return model


def _usable_checkpoint(
    context: Context, market: Market, start: StartRecord | None
) -> Checkpoint | None:
    path = context.home.weights(market.model_id)
    if not path.exists():
        return None
    try:
        checkpoint, is_as_saved = load_checkpoint(path)
        if checkpoint.model != market.model_id:
            raise ValueError("it is for another market, version or settings")
        if checkpoint.simulated != context.simulated:
            raise ValueError("one of it and this home is simulated, and the other live")
        restored(market, checkpoint.state)
        if not is_as_saved:
            raise ValueError("it was changed after it was saved")
        return checkpoint if start is None or _grew_from(context, start, checkpoint) else None
    except ValueError as problem:
        _set_aside(context, market, str(problem), "the journal" if start else "history")
        return None


def _set_aside(context: Context, market: Market, problem: str, source: str) -> None:
    kept = set_aside(context.home.weights(market.model_id))
    context.logs.warning(
        "weights_set_aside",
        f"{market.name}: the weights file cannot be used, as {problem}. It is kept as "
        f"{kept.name}, and the model is rebuilt from {source}.",
        model=market.model_id,
    )


def _grew_from(context: Context, start: StartRecord, checkpoint: Checkpoint) -> bool:
    """Say whether the checkpoint is further on than `start`; raise if it tells another story."""
    if (checkpoint.start, checkpoint.labels) <= (start.number, start.labels):
        return False
    journalled = context.journal.labelled_signal(start, checkpoint.labels)
    if (
        checkpoint.start != start.number
        or journalled is None
        or checkpoint.last_signal != journalled
    ):
        raise ValueError("it has learned labels that the journal does not hold")
    return True
