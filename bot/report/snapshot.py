"""All that the report needs from a journal, read at one moment."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from bot.config.market import Market
from bot.errors import BotError, InputError, StorageError
from bot.journal.journal import Journal
from bot.journal.records import (
    LabelRecord,
    ModelRecord,
    OrderRecord,
    ProgramPosition,
    SignalRecord,
    StartRecord,
    StopMove,
)
from bot.live.expert.following import why_not_following
from bot.live.models.store import is_priced
from bot.market.bars import Bars
from bot.market.symbols import SymbolSpec
from bot.ops.home import Home, HomeKind
from bot.ops.readable import for_dry_run


@dataclass(frozen=True)
class ModelJournal:
    """One model's part of the journal. It `is_current` unless another has taken over its market."""

    starts: list[StartRecord]
    signals: list[SignalRecord]
    labels: list[LabelRecord]
    orders: list[OrderRecord]
    bars: Bars
    last_bar: int
    is_current: bool
    spec: SymbolSpec | None = None  # as the bot last saw it
    is_priced: bool = True  # if not, its trades are still to be worked out at the right costs
    strategy_values: dict[int, dict[str, float]] = field(default_factory=dict)  # by bar
    stop_moves: list[StopMove] = field(default_factory=list)
    program_positions: list[ProgramPosition] = field(default_factory=list)

    @property
    def market(self) -> Market:
        return self.starts[-1].market

    @property
    def learns_r(self) -> bool:
        """Say whether the model expects a result in R, rather than giving the chance of a win."""
        return self.market.label_kind == "r_multiple"

    @property
    def scored(self) -> tuple[list[float], list[bool]]:
        """For each label in turn: the probability that its signal was given, and whether it won."""
        given = {signal.id: signal.probability for signal in self.signals}
        return [given[one.signal] for one in self.labels], [one.label > 0 for one in self.labels]


@dataclass(frozen=True)
class Snapshot:
    simulated: bool
    synthetic: bool
    models: list[ModelJournal]  # the current ones first
    dry_run: bool = False
    not_following: tuple[str, ...] = ()  # why, for each program that the bot has stopped following

    @property
    def progress(self) -> list[object]:
        """What differs between two snapshots of a journal if their pages would."""
        return [
            self.not_following,
            *(
                (m.last_bar, m.starts, m.labels, m.orders, m.program_positions, m.is_current)
                for m in self.models
            ),
        ]


class _ReadOnlyJournal(Journal):
    def _prepare(self, durable: bool) -> None:
        self.query("PRAGMA query_only = ON")
        super()._prepare(durable)


def read_snapshot(home: Home, configured: Collection[str] = ()) -> Snapshot:
    """Read a home's journal. `configured` names the models in the settings, if they are known."""
    if not home.journal.is_file() or not home.journal.stat().st_size:
        raise InputError(
            f"No bot has run in {home.path} yet.\n"
            "Start one with 'tradesieve run', or name a folder: tradesieve report demo-output"
        )
    try:
        with closing(_ReadOnlyJournal(home.journal)) as journal, journal.transaction(writes=False):
            simulated, synthetic = (bool(journal.note(key)) for key in ("simulated", "synthetic"))
            models = _models(journal, configured)
            dry_run = bool(journal.note("dry_run"))
            followed = (m.market for m in models if m.is_current and m.market.follows_expert)
            stops = {why_not_following(journal, market) or "" for market in followed} - {""}
            stopped = sorted(map(for_dry_run, stops) if dry_run else stops)
            return Snapshot(simulated, synthetic, models, dry_run, (*stopped,))
    except StorageError as error:
        if home.kind is HomeKind.DEMO and "is locked" in str(error):
            message = f"A demo is running in {home.path}. It writes report.html when it ends."
            raise BotError(message) from None
        raise


def _models(journal: Journal, configured: Collection[str]) -> list[ModelJournal]:
    by_market = defaultdict(list)
    for model in journal.select(ModelRecord, "models ORDER BY rowid"):
        starts = journal.starts(model.id)
        by_market[starts[-1].market.name].append((model, starts))
    found = []
    for name, models in by_market.items():
        bars, symbol = journal.bars(name), models[0][1][0].market.symbol
        noted = journal.note(f"spec {symbol}")
        spec = noted and TypeAdapter(SymbolSpec).validate_python(noted)
        # A replaced model keeps pace with its successor until its last label is in.
        models.sort(key=lambda each: (each[0].last_bar, each[0].id in configured))
        for place, (model, starts) in enumerate(reversed(models)):
            rows = journal.signals(model.id), journal.labels(model.id), journal.orders(model.id)
            found.append(
                ModelJournal(
                    starts,
                    *rows,
                    bars,
                    model.last_bar,
                    is_current=place == 0,
                    spec=spec,
                    is_priced=is_priced(journal, model.id),
                    strategy_values=journal.strategy_values(model.id),
                    stop_moves=journal.stop_moves(model.id),
                    program_positions=journal.program_positions(model.id),
                )
            )
    return sorted(found, key=lambda model: not model.is_current)
