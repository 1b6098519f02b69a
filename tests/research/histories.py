"""Histories of made-up programs, for the tests of `audit` and `train`."""

import numpy as np

from bot.files.export import export
from bot.files.spec import SpecFile
from bot.sim.books import Fill
from bot.sim.exchange import Exchange
from bot.sim.generated import generated_spec
from tests.files.reports import report_rows, save
from tests.research.markets import synthetic
from tests.world import BUY, SELL, feed

HELD = 3  # bars


def flat(seed=1, length=3000):
    """Bars with no edge in them."""
    return synthetic(length, seed, 0.0)


def trade(books, markets, right=0.5, count=250, every=10, first=400, magic=0):
    """Hold one lot for three bars. It is told the future, and is `right` that often."""
    exchange, random = books.exchange, np.random.RandomState(0)
    times = next(iter(markets.values()))["time"]

    def deal(symbol, side, **position):
        price = float(exchange.feeds[symbol].quote(exchange.now).opening(side))
        books.trade(Fill(symbol, side, 1.0, price, magic, **position))

    for at in range(first, first + count * every, every):
        exchange.wait(int(times[at]) - exchange.now)
        for symbol, bars in markets.items():
            rises = bars["open"][at + HELD] > bars["open"][at]
            deal(symbol, BUY if rises == (random.rand() < right) else SELL)
        exchange.wait(int(times[at + HELD]) - exchange.now)
        for held in list(books.positions.values()):
            deal(held.symbol, held.side.opposite, position=held.ticket)
    return books


def hold(books, side, since, until):
    """Hold one lot of EURUSD between two times."""
    exchange = books.exchange
    for time, way in ((since, side), (until, side.opposite)):
        exchange.wait(int(time) - exchange.now)
        price = float(exchange.feeds["EURUSD"].quote(exchange.now).opening(way))
        books.trade(Fill("EURUSD", way, 1.0, price, position=next(iter(books.positions), 0)))


def account(markets, **listing):
    feeds = [feed(bars, generated_spec(symbol), **listing) for symbol, bars in markets.items()]
    return Exchange(feeds, int(next(iter(markets.values()))["time"][0])).open_account(1e6)


def bar_files(folder, markets):
    paths = [folder / f"{symbol}_H1.csv" for symbol in markets]
    for path, (symbol, bars) in zip(paths, markets.items(), strict=True):
        export(path, bars, SpecFile(spec := generated_spec(symbol), spec.contract_size))
    return paths


def report(folder, books, name="ea.csv"):
    return save(folder / name, report_rows(books.deals))


def grid(bars, step=0.002):
    """Buy at each bar's open unless a position is held near that price, and close only winners."""
    books = account({"EURUSD": bars})
    for time, price in bars[["time", "open"]][400:-1].tolist():
        books.exchange.wait(time - books.exchange.now)
        for held in [p for p in books.positions.values() if price > p.price + step]:
            books.trade(Fill("EURUSD", SELL, 1.0, price, position=held.ticket))
        if all(abs(price - held.price) > step for held in books.positions.values()):
            books.trade(Fill("EURUSD", BUY, 1.0, price))
    return books
