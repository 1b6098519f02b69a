"""The questions that the service asks of its journal, and the facts it adds."""

import json
import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from bot.config.market import Market
from bot.journal.database import Database
from bot.journal.migrations import SCHEMA_VERSION
from bot.journal.records import (
    HISTORY,
    LabelRecord,
    ModelRecord,
    OrderRecord,
    OrderState,
    ProgramPosition,
    SignalRecord,
    StartRecord,
    StopMove,
)
from bot.learning.online_filter import Candidate, Scored
from bot.market.bars import BAR, BarRow, Bars
from bot.strategy.imports import Module

BARS_KEPT = 100_000
TRIM_EVERY = 1000
_ADD_REQUEST = "INSERT INTO requests (action, model) VALUES (?, ?)"


def send_request(path: Path, action: str, model: str | None = None) -> None:
    """Leave a command for the bot, whichever release it runs."""
    with closing(Database(path)) as file:
        file.query(_ADD_REQUEST, action, model)


class Journal(Database):
    """A journal of an older schema is read as it was when opened, and cannot be written to."""

    polled = (OrderRecord, SignalRecord, ProgramPosition)

    def _prepare(self, durable: bool) -> None:
        self._bars_until_trim: Counter[str] = Counter()
        super()._prepare(durable)
        if self.version < SCHEMA_VERSION:
            self._switch_to_upgraded_copy()

    def note(self, key: str) -> Any:
        rows = self.query("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def set_note(self, key: str, value: Any) -> None:
        self.query("REPLACE INTO notes VALUES (?, ?)", key, json.dumps(value))

    # Models

    def model(self, model: str) -> ModelRecord | None:
        return next(iter(self.select(ModelRecord, "models WHERE id = ?", model)), None)

    def starts(self, model: str) -> list[StartRecord]:
        return self.select(StartRecord, "starts WHERE model = ? ORDER BY number", model)

    def add_model(self, start: StartRecord, last_bar: int) -> None:
        self.insert("models", ModelRecord(start.model, last_bar))
        self.add_start(start)

    def add_start(self, start: StartRecord) -> None:
        self.insert("starts", start)

    def is_only_pretrained(self, model: str) -> bool:
        sql = "SELECT 1 FROM signals WHERE model = ? AND reason != ? LIMIT 1"
        starts = self.starts(model)
        return len(starts) == 1 and not starts[0].labels and not self.query(sql, model, HISTORY)

    def drop_model(self, model: str) -> None:
        """Make way for a longer pre-training. The foreign keys protect a model with orders."""
        for table in ("labels", "program_positions", "signals", "starts"):
            self.query(f"DELETE FROM {table} WHERE model = ?", model)
        self.query("DELETE FROM models WHERE id = ?", model)

    def set_last_bar(self, model: str, bar_time: int) -> None:
        self.query("UPDATE models SET last_bar = ? WHERE id = ?", bar_time, model)

    def models_with_pending_signals(self) -> list[str]:
        return [row[0] for row in self.query("SELECT DISTINCT model FROM signals WHERE pending")]

    def sources(self, model: str) -> list[Module]:
        sql = "SELECT name, path, source FROM sources WHERE model = ? ORDER BY rowid"
        return [Module(*row) for row in self.query(sql, model)]

    def set_sources(self, model: str, files: Iterable[Module]) -> None:
        with self.transaction():
            self.query("DELETE FROM sources WHERE model = ?", model)
            self.write_many("INSERT INTO sources VALUES (?, ?, ?, ?)", [(model, *f) for f in files])

    def drop_sources(self, unless_of: Container[str]) -> None:
        """Forget the code of the other models, once they have no trade left to end."""
        sql = """SELECT DISTINCT model FROM sources
            WHERE model NOT IN (SELECT model FROM signals WHERE pending)"""
        for (model,) in self.query(sql):
            if model not in unless_of:
                self.set_sources(model, ())

    # Signals and labels

    def add_signal(self, signal: SignalRecord) -> None:
        self.insert("signals", signal)

    def signal(self, signal: str) -> SignalRecord:
        return self.select(SignalRecord, "signals WHERE id = ?", signal)[0]

    def signals(self, model: str, last: int = -1) -> list[SignalRecord]:
        """Return a model's signals, or its `last` few, oldest first."""
        source = "signals WHERE model = ? ORDER BY bar_time DESC, program_position DESC LIMIT ?"
        return self.select(SignalRecord, source, model, last)[::-1]

    def has_signal(self, signal: str) -> bool:
        return bool(self.query("SELECT 1 FROM signals WHERE id = ?", signal))

    def shadowed_signals(self, model: str) -> list[str]:
        """Name the unlabelled signals that have no position of their own, oldest first."""
        sql = """SELECT id FROM signals INDEXED BY pending_signals WHERE model = ? AND pending
            AND NOT EXISTS
            (SELECT 1 FROM orders WHERE signal = id AND state NOT IN ('failed', 'void'))
            ORDER BY bar_time"""
        return [signal for (signal,) in self.query(sql, model)]

    def unlabelled(self, model: str, side: int) -> int:
        """Count a model's signals on one side whose labels are still to come."""
        sql = """SELECT count(*) FROM signals INDEXED BY pending_signals
            WHERE model = ? AND pending AND side = ?"""
        return int(self.query(sql, model, side)[0][0])

    def end_signal(self, signal: str) -> None:
        self.query("UPDATE signals SET pending = 0 WHERE id = ?", signal)
        sql = "UPDATE orders SET state = ? WHERE signal = ? AND +state = ?"
        self.query(sql, OrderState.LABELLED, signal, OrderState.CLOSED)

    def add_label(self, label: LabelRecord) -> None:
        self.insert("labels", label)
        self.end_signal(label.signal)

    def labels(self, model: str, last: int = -1) -> list[LabelRecord]:
        """Return a model's labels, or its `last` few, in the order learned."""
        source = "labels WHERE model = ? ORDER BY start DESC, number DESC LIMIT ?"
        return self.select(LabelRecord, source, model, last)[::-1]

    def lessons(
        self, start: StartRecord, after: int
    ) -> list[tuple[str, Candidate, float, float, float]]:
        """Return each label of `start` numbered above `after`: its signal, then what is learned."""
        sql = """SELECT signal, features, break_even, cost_r, overlap, label, r, probability
            FROM labels JOIN signals ON id = signal
            WHERE labels.model = ? AND start = ? AND number > ? ORDER BY number"""
        rows = self.query(sql, start.model, start.number, after)
        return [
            (signal, Candidate([*json.loads(features).values()], *told), label, r, probability)
            for signal, features, *told, label, r, probability in rows
        ]

    def label_count(self, model: str) -> int:
        """Count what the model has learned since it was last reset."""
        sql = """SELECT coalesce((SELECT max(labels.number) FROM labels
            WHERE labels.model = starts.model AND start = starts.number), starts.labels)
            FROM starts WHERE model = ? ORDER BY number DESC LIMIT 1"""
        rows = self.query(sql, model)
        return rows[0][0] if rows else 0

    def scored(self, start: StartRecord, last: int, up_to: float = math.inf) -> list[Scored]:
        """Return the `last` few results, oldest first, up to a label of `start` or its newest."""
        sql = """SELECT probability, label, overlap FROM labels JOIN signals ON id = signal
            WHERE labels.model = ? AND (start, number) <= (?, ?)
            ORDER BY start DESC, number DESC LIMIT ?"""
        return self.query(sql, start.model, start.number, up_to, last)[::-1]

    def labelled_signal(self, start: StartRecord, number: int) -> str | None:
        sql = "SELECT signal FROM labels WHERE model = ? AND start = ? AND number = ?"
        rows = self.query(sql, start.model, start.number, number)
        return rows[0][0] if rows else None

    # Positions of a program that is followed

    def add_program_position(self, position: ProgramPosition) -> None:
        self.insert("program_positions", position)

    def update_program_position(self, position: ProgramPosition) -> None:
        self.update("program_positions", position, key=("signal",))

    def program_position(self, signal: str) -> ProgramPosition:
        return self.select(ProgramPosition, "program_positions WHERE signal = ?", signal)[0]

    def program_positions(self, model: str) -> list[ProgramPosition]:
        source = "program_positions WHERE model = ? ORDER BY time, position_id"
        return self.select(ProgramPosition, source, model)

    def open_program_positions(self, model: str) -> list[ProgramPosition]:
        source = """program_positions INDEXED BY open_program_positions
            WHERE model = ? AND exit_time IS NULL"""
        return self.select(ProgramPosition, source, model)

    def knows_program_position(self, model: str, account: str, position_id: int) -> bool:
        sql = "SELECT 1 FROM program_positions WHERE model = ? AND account = ? AND position_id = ?"
        return bool(self.query(sql, model, account, position_id))

    # Orders

    def add_order(self, order: OrderRecord) -> None:
        self.insert("orders", order)

    def update_order(self, order: OrderRecord) -> None:
        self.update("orders", order, key=("signal", "attempt"))

    def set_instructions(self, order: OrderRecord) -> None:
        """Write only what its rules ask of it, as the rest may have moved on."""
        changes = ", ".join(f"{column} = ?" for column in order.instructions)
        sql = f"UPDATE orders SET {changes} WHERE signal = ? AND attempt = ?"
        self.query(sql, *order.instructions.values(), order.signal, order.attempt)

    def add_stop_move(self, move: StopMove) -> None:
        self.insert("stop_moves", move)

    def stop_before(self, order: OrderRecord, time: int) -> float | None:
        """Return the last place to which a position's stop was seen to move before `time`."""
        sql = "SELECT stop FROM stop_moves WHERE signal = ? AND time < ? ORDER BY rowid DESC"
        return next((stop for (stop,) in self.query(sql, order.signal, time)), None)

    def stop_moves(self, model: str) -> list[StopMove]:
        source = (
            "stop_moves WHERE signal IN (SELECT id FROM signals WHERE model = ?) ORDER BY rowid"
        )
        return self.select(StopMove, source, model)

    def orders(self, model: str) -> list[OrderRecord]:
        return self.select(OrderRecord, "orders WHERE model = ? ORDER BY bar_time, attempt", model)

    def trade_count(self, model: str) -> tuple[int, int]:
        """Count a model's closed positions, and the winners among them."""
        sql = "SELECT count(profit), count(*) FILTER (WHERE profit > 0) FROM orders WHERE model = ?"
        trades, wins = self.query(sql, model)[0]
        return trades, wins

    def live_orders(self, account: str) -> list[OrderRecord]:
        """Return the orders on `account` that may hold a position."""
        source = """orders INDEXED BY orders_by_state
            WHERE state IN ('sent', 'accepted', 'open') AND account = ?"""
        return self.select(OrderRecord, source, account)

    def accounts_with_live_orders(self) -> list[str]:
        sql = "SELECT DISTINCT account FROM orders WHERE state IN ('sent', 'accepted', 'open')"
        return [account for (account,) in self.query(sql)]

    def closed_orders(self) -> list[OrderRecord]:
        return self.select(OrderRecord, "orders WHERE state = ?", OrderState.CLOSED)

    def knows_position(self, account: str, position_id: int) -> bool:
        sql = "SELECT 1 FROM orders WHERE account = ? AND position_id = ?"
        return bool(self.query(sql, account, position_id))

    def model_of_position(self, account: str, position_id: int) -> str | None:
        sql = "SELECT model FROM orders WHERE account = ? AND position_id = ?"
        return next((model for (model,) in self.query(sql, account, position_id)), None)

    def has_traded(self, signal: SignalRecord, account: str) -> bool:
        if signal.program_position:
            sql = """SELECT 1 FROM orders WHERE account = ? AND program_position = ?
                AND state != 'failed' AND program_position != 0"""
            return bool(self.query(sql, account, signal.program_position))
        sql = """SELECT 1 FROM orders WHERE symbol = ? AND timeframe = ? AND bar_time = ?
            AND state != 'failed' AND program_position = 0"""
        return bool(self.query(sql, signal.symbol, signal.timeframe, signal.bar_time))

    def commissions(self, account: str, symbol: str, last: int) -> list[tuple[float, float]]:
        """Return what the `last` few closed positions paid, and their lots, newest first."""
        sql = """SELECT commission, filled_lots FROM orders
            WHERE account = ? AND symbol = ? AND exit_time > 0 AND exit_reason != 'opposite'
            ORDER BY exit_time DESC LIMIT ?"""
        return self.query(sql, account, symbol, last)

    # Bars

    def add_bars(self, market: str, bars: Iterable[BarRow]) -> None:
        """Add bars, and now and then drop all but the newest: finding those takes a scan."""
        rows = [(market, *bar) for bar in bars]
        self.write_many("REPLACE INTO bars VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._bars_until_trim[market] -= len(rows)
        if self._bars_until_trim[market] <= 0:
            self._bars_until_trim[market] = TRIM_EVERY
            sql = """DELETE FROM bars WHERE market = ?1 AND time <=
                (SELECT time FROM bars WHERE market = ?1 ORDER BY time DESC LIMIT 1 OFFSET ?2)"""
            self.query(sql, market, BARS_KEPT)

    def bars(self, market: str) -> Bars:
        rows = self.query("SELECT * FROM bars WHERE market = ? ORDER BY time", market)
        return np.array([row[1:] for row in rows], BAR)

    def oldest_bar(self, market: str) -> int | None:
        time: int | None = self.query("SELECT min(time) FROM bars WHERE market = ?", market)[0][0]
        return time

    def add_strategy_values(self, market: Market, values: Mapping[int, dict[str, float]]) -> None:
        """Add what a strategy said on some bars, and drop what it said on those no longer kept."""
        if rows := [(market.model_id, time, json.dumps(said)) for time, said in values.items()]:
            self.write_many("REPLACE INTO strategy_values VALUES (?, ?, ?)", rows)
            sql = "DELETE FROM strategy_values WHERE model = ? AND time < ?"
            self.query(sql, market.model_id, self.oldest_bar(market.name))

    def strategy_values(self, model: str) -> dict[int, dict[str, float]]:
        rows = self.query("SELECT time, columns FROM strategy_values WHERE model = ?", model)
        with self.reading_records():
            return {time: json.loads(said) for time, said in rows}

    # Messages out and in

    def add_event(self, line: str) -> None:
        self.query("INSERT INTO outbox (line) VALUES (?)", line)

    def unpublished_events(self) -> dict[int, str]:
        return dict(self.query("SELECT number, line FROM outbox ORDER BY number"))

    def mark_published(self, number: int) -> None:
        self.query("DELETE FROM outbox WHERE number <= ?", number)

    def add_request(self, action: str, model: str | None = None) -> None:
        self.query(_ADD_REQUEST, action, model)

    def requests(self) -> list[tuple[int, str, str | None]]:
        return self.query("SELECT number, action, model FROM requests ORDER BY number")

    def end_request(self, number: int) -> None:
        self.query("DELETE FROM requests WHERE number = ?", number)
