"""Keeps a simulated account on disk, so that it outlives the bot as a real broker's does."""

import json
import sqlite3
from dataclasses import astuple, fields
from itertools import islice
from pathlib import Path
from typing import Any, cast

from bot.market.symbols import Side
from bot.market.timeframes import DAY
from bot.sim.books import Books, Holding
from bot.sim.exchange import Exchange
from bot.sim.structs import TradeDeal, TradeOrder

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS deals (number INTEGER PRIMARY KEY, deal TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS orders (number INTEGER PRIMARY KEY, fields TEXT NOT NULL);
"""


class BooksFile:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(_SCHEMA)
        rows = self._db.execute("SELECT key, value FROM state")
        self.state = {key: json.loads(value) for key, value in rows}
        self._deals_saved = self._orders_saved = 0

    def load(self, exchange: Exchange) -> Books:
        """Open the stored account at `exchange`, or a new one."""
        if not self.state:
            return exchange.open_account()
        books = exchange.open_account(balance=0)
        exchange.last_ticket = self.state["last_ticket"]
        for (deal,) in self._db.execute("SELECT deal FROM deals ORDER BY number"):
            books.enter(TradeDeal(json.loads(deal)))
        for (text,) in self._db.execute("SELECT fields FROM orders ORDER BY number"):
            order: Any = TradeOrder(json.loads(text))
            books.past_orders[order.ticket] = order
        for values in self.state["positions"]:
            held = books.positions[values[0]] = Holding(*values)
            held.side = Side(held.side)
            if len(values) < len(fields(Holding)) and held.symbol in exchange.feeds:
                # An older file does not hold the swap, so its nights are charged now.
                for day in range(held.time // DAY, int(exchange.now) // DAY):
                    books.charge_swap(held, (day + 1) * DAY)
        self._deals_saved, self._orders_saved = len(books.deals), len(books.past_orders)
        return books

    def save(self, books: Books) -> None:
        exchange = cast(Exchange, books.exchange)
        state = {
            "now": exchange.now,
            "last_ticket": exchange.last_ticket,
            "timeframes": {name: feed.timeframe for name, feed in exchange.feeds.items()},
            "positions": [astuple(held) for held in books.positions.values()],
        }
        with self._db:
            rows = [(key, json.dumps(value)) for key, value in state.items()]
            self._db.executemany("REPLACE INTO state VALUES (?, ?)", rows)
            new_deals = [(json.dumps(deal),) for deal in books.deals[self._deals_saved :]]
            self._db.executemany("INSERT INTO deals (deal) VALUES (?)", new_deals)
            orders = islice(books.past_orders.values(), self._orders_saved, None)
            new_orders = [(json.dumps(order),) for order in orders]
            self._db.executemany("INSERT INTO orders (fields) VALUES (?)", new_orders)
        self._deals_saved, self._orders_saved = len(books.deals), len(books.past_orders)

    def close(self) -> None:
        self._db.close()
