"""Where models are kept: the journal holds the truth, and a weights file is a checkpoint of it."""

import shutil
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from bot.config.market import Market
from bot.errors import StorageError
from bot.journal.journal import Journal
from bot.journal.records import StartRecord
from bot.learning.older_bayes import is_older
from bot.learning.weights_file import Checkpoint, load_checkpoint, save_checkpoint, set_aside
from bot.live.models.model import Model, starting_point
from bot.ops.home import Home
from bot.ops.logs import Logs


def is_priced(journal: Journal, model: str) -> bool:
    """Say whether a model's trades are known to have been charged the right costs."""
    return bool(journal.note(f"priced {model}"))


def mark_priced(journal: Journal, model: str) -> None:
    journal.set_note(f"priced {model}", True)


def _in_use(market: Market) -> dict[str, Any]:
    return market.model_dump() | {"label": market.label.model_dump() | {"kind": market.label_kind}}


@dataclass
class ModelStore:
    home: Home
    journal: Journal
    logs: Logs
    simulated: bool

    def load(self, market: Market) -> Model | None:
        """Return the market's model, or None if it has none yet, or only a seed."""
        journal = self.journal
        record, starts = journal.model(market.model_id), journal.starts(market.model_id)
        market = market.with_columns(starts[-1].market.columns) if starts else market
        checkpoint = self.read_weights(market, starts[-1] if starts else None)
        if record is None:
            if checkpoint is None or checkpoint.trained_on:
                return None
            return self._adopt(market, checkpoint)
        model = Model(journal, starts[-1], record.last_bar, checkpoint)
        if _in_use(model.market) != _in_use(market):
            # New settings, such as a learning rate, apply from here on, in a replay too.
            state = model.learner.state()
            start = starting_point(market, model.start.number + 1, model.labels, state)
            journal.add_start(start)
            model.replay(journal, start)
        return model

    def save(self, model: Model) -> None:
        path = self.home.weights(model.start.model)
        try:
            save_checkpoint(path, self._checkpoint(model))
        except OSError as error:
            message = f"Could not save {path.name}: {error.strerror}. The journal holds its labels."
            self.logs.trouble("weights_not_saved", path.name, message)
        else:
            model.saved_labels = model.labels
            self.logs.trouble_over("weights_not_saved", path.name)

    def _checkpoint(self, model: Model) -> Checkpoint:
        return replace(model.checkpoint(self.simulated), dry_run=self._is_dry_run)

    @cached_property
    def _is_dry_run(self) -> bool:
        return bool(self.journal.note("dry_run"))

    def save_if_changed(self, model: Model) -> None:
        if model.saved_labels != model.labels:
            self.save(model)

    def save_copy(self, model: Model, occasion: str) -> Path:
        """Keep the model's weights under another name, before they are replaced."""
        kept = self.home.weights(f"{model.start.model}.{occasion}-{model.start.number}")
        try:
            save_checkpoint(kept, self._checkpoint(model))
        except OSError as error:
            raise StorageError(f"Could not save {kept.name}: {error.strerror}.") from None
        return kept

    def reset(self, model: Model, because: str, request: int | None = None) -> None:
        """Start the model again from nothing. Its history and its old weights are kept."""
        market, labels, kept = model.market, model.labels, self.save_copy(model, "before-reset")
        start = starting_point(market, model.start.number + 1)
        with self.journal.transaction():
            self.journal.add_start(start)
            if request is not None:
                self.journal.end_request(request)
        model.replay(self.journal, start)
        self.save(model)
        self.logs.warning(
            "model_reset",
            f"{market.name}: the model is reset, as {because}. The old one, with {labels:,} "
            f"labels, is kept as {kept.name}. The new one starts empty and learns from the next "
            "signals.",
            **market.log_fields,
        )

    def read_weights(self, market: Market, start: StartRecord | None = None) -> Checkpoint | None:
        """Return the weights file if it is further on than `start`. Set aside one that is wrong."""
        path = self.home.weights(market.model_id)
        if not path.exists():
            return None
        try:
            checkpoint, is_as_saved = load_checkpoint(path)
            if checkpoint.model != market.model_id:
                raise ValueError("it is for another market, version or settings")
            if checkpoint.simulated != self.simulated:
                raise ValueError("one of it and this home is simulated, and the other live")
            if (
                start
                and checkpoint.dry_run != self._is_dry_run
                and checkpoint.labels > start.labels
            ):
                raise ValueError("one of it and this home is a dry run's, and the other is not")
            state = market.usable_state(checkpoint.state)
            if not is_as_saved:
                raise ValueError("it was changed after it was saved")
            if is_older(checkpoint.state):
                return self._carry_over(market, replace(checkpoint, state=state), start)
            return checkpoint if start is None or self._grew_from(start, checkpoint) else None
        except ValueError as problem:
            self.set_weights_aside(market, str(problem), "the journal" if start else "history")
            return None

    def _carry_over(
        self, market: Market, converted: Checkpoint, start: StartRecord | None
    ) -> Checkpoint | None:
        """Use the older learner's weights only where the journal has no labels to rebuild from."""
        is_told = self._older_weights(converted.model).exists()
        kept = self.keep_older_weights(converted.model)
        if start:
            return None
        if is_told or not kept:
            return converted
        advice = " For a better start, run 'tradesieve train' on the same file in a new home."
        self.logs.info(
            "weights_converted",
            f"{market.name}: this version has a new learner, and the journal has none of the "
            f"labels behind the weights file. So its weights are converted, which keeps a clear "
            f"edge but may lose a faint one. The old file is kept as {kept.name}."
            + advice
            * bool(converted.trained_on),
            model=converted.model,
        )
        return converted

    def keep_older_weights(self, model: str) -> Path | None:
        """Copy a weights file of the older learner, unless that is done. Return the copy."""
        path, kept = self.home.weights(model), self._older_weights(model)
        try:
            if path.exists() and not kept.exists():
                shutil.copyfile(path, draft := kept.with_suffix(".tmp"))
                draft.replace(kept)
        except OSError as error:
            raise StorageError(f"Could not save {kept.name}: {error.strerror}.") from None
        return kept if kept.exists() else None

    def _older_weights(self, model: str) -> Path:
        return self.home.weights(f"{model}.before-upgrade")

    def set_weights_aside(self, market: Market, problem: str, source: str) -> None:
        kept = set_aside(self.home.weights(market.model_id))
        self.logs.warning(
            "weights_set_aside",
            f"{market.name}: the weights file cannot be used, as {problem}. It is kept as "
            f"{kept.name}, and the model is rebuilt from {source}.",
            model=market.model_id,
        )

    def _grew_from(self, start: StartRecord, saved: Checkpoint) -> bool:
        """Say whether a checkpoint is further on than `start`; raise if it tells another story."""
        if (saved.start, saved.labels) <= (start.number, start.labels):
            return False
        journalled = self.journal.labelled_signal(start, saved.labels)
        if saved.start != start.number or journalled is None or saved.last_signal != journalled:
            raise ValueError("it has learned labels that the journal does not hold")
        return True

    def _adopt(self, market: Market, checkpoint: Checkpoint) -> Model:
        start = starting_point(market, checkpoint.start, checkpoint.labels, checkpoint.state)
        with self.journal.transaction():
            self.journal.add_model(start, checkpoint.last_bar)
            mark_priced(self.journal, start.model)
        self.logs.info(
            "model_adopted",
            f"{market.name}: the journal does not know this model, so it starts from its weights "
            f"file, with {checkpoint.labels} labels.",
            model=market.model_id,
        )
        return Model(self.journal, start, checkpoint.last_bar)
