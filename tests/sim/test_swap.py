"""A night's swap in each of the vendor's modes, against sums worked by hand."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from bot.broker.convert import swap_unit
from bot.market.symbols import SwapUnit
from bot.market.timeframes import DAY
from bot.sim.books_file import BooksFile
from tests.sim.markets import EURUSD, EVER, GOLD, MONDAY, flat, send, terminal_on

RATED = replace(EURUSD, swap_long=-3.6, swap_short=1.8)


def swap_after(terminal, days):
    terminal.exchange.wait(days * DAY)
    return terminal.positions_get()[0].swap


@pytest.mark.parametrize(
    ("terms", "money"),
    [  # 2 lots of EURGBP bought at 0.8 and now at 0.9, with a pound at 1.25 dollars
        ({"swap_mode": 0}, 0),
        ({"swap_mode": 1}, -9.0),  # 7.20 pounds
        ({"swap_mode": 2}, -8.1),  # 7.20 euros are 6.48 pounds
        ({"swap_mode": 3, "currency_margin": "EUR"}, -8.1),
        ({"swap_mode": 3, "currency_margin": "GBP"}, -9.0),
        ({"swap_mode": 3, "currency_margin": "USD"}, -7.2),
        ({"swap_mode": 3, "currency_margin": "CAD", "other_currency_rate": 0.75}, -5.4),
        ({"swap_mode": 4}, -7.2),
        ({"swap_mode": 5}, -22.5),  # a ten-thousandth of 180,000 pounds
        ({"swap_mode": 6}, -20.0),  # and of 160,000
    ],
)
def test_a_night_in_each_mode(terms, money):
    bars = flat(0.8, spread=0)
    bars[5:] = flat(0.9, spread=0)[5:]
    terminal = terminal_on(bars, replace(RATED, name="EURGBP"), profit_rate=1.25, **terms)
    send(terminal, volume=2.0)

    assert swap_after(terminal, 1) == money


def test_f17_a_night_of_gold_is_plain_money():
    terms = {"swap_mode": 2, "currency_base": "USD", "currency_profit": "USD"}
    terminal = terminal_on(flat(4400), replace(GOLD, swap_long=-67.9), **terms)
    send(terminal)

    assert swap_after(terminal, 1) == -67.9
    assert terms.items() <= terminal.symbol_info("XAUUSD")._asdict().items()


@pytest.mark.parametrize(
    ("triple_day", "nights"),
    [(3, [1, 2, 5, 6, 7, 7, 7]), (5, [1, 2, 3, 4, 7, 7, 7]), (7, [1, 2, 3, 4, 5, 5, 5])],
)
def test_a_week_has_one_triple_night_and_a_free_weekend(triple_day, nights):
    terminal = terminal_on(spec=replace(EURUSD, swap_short=2, triple_swap_day=triple_day))
    send(terminal, type=1)

    assert [swap_after(terminal, 1) / 2 for _ in nights] == nights


def test_lots_pay_only_for_their_own_nights_and_each_exit_books_its_share():
    terminal = terminal_on(spec=RATED, account={"netting": True})
    send(terminal)
    terminal.exchange.wait(DAY)
    send(terminal)
    assert swap_after(terminal, 1) == -10.8
    send(terminal, type=1, volume=0.5)

    assert (terminal.history_deals_get(*EVER)[-1].swap, swap_after(terminal, 0)) == (-2.7, -8.1)


@pytest.mark.parametrize(
    ("mode", "side", "closed", "reopened"),
    [(7, 0, 1.1, 1.10004), (8, 0, 1.1, 1.10004), (7, 1, 1.1001, 1.10012), (8, 1, 1.1001, 1.10002)],
)
def test_the_reopening_modes_put_the_swap_into_the_price(mode, side, closed, reopened):
    terminal = terminal_on(spec=replace(EURUSD, swap_long=-4, swap_short=2), swap_mode=mode)
    first = send(terminal, type=side, sl=(1.0, 1.2)[side]).order
    terminal.exchange.wait(DAY)

    (position,) = terminal.positions_get()
    deals = terminal.history_deals_get(position=first)[1:]
    assert [(d.entry, d.reason, d.price, d.swap) for d in deals] == [
        (1, 7, closed, 0),
        (0, 7, reopened, 0),
    ]
    assert (position.identifier, position.sl, position.swap) == (first, (1.0, 1.2)[side], 0)
    assert position.ticket != first


@pytest.mark.parametrize("name", ["EURUSD", "USDJPY.r", "m.EURGBP"])
@pytest.mark.parametrize("unit", SwapUnit)
def test_a_spec_is_listed_so_that_the_bot_reads_its_swap_unit_back(name, unit):
    terminal = terminal_on(spec=replace(RATED, name=name, swap_unit=unit))

    assert swap_unit(terminal.symbol_info(name), "USD") is unit


@pytest.mark.parametrize("fields_stored", [10, 11], ids=["without_swap", "with_swap"])
def test_a_stored_position_keeps_its_swap(tmp_path, fields_stored):
    terminal, path = terminal_on(spec=RATED), tmp_path / "books.db"
    send(terminal)
    terminal.exchange.wait(3 * DAY)
    with closing(BooksFile(path)) as file:
        file.save(terminal.books)
    with closing(BooksFile(path)) as file, closing(sqlite3.connect(path)) as db, db:
        stored = json.dumps([file.state["positions"][0][:fields_stored]])
        db.execute("REPLACE INTO state VALUES ('positions', ?)", (stored,))

    later = terminal_on(spec=RATED, now=MONDAY + 3 * DAY)
    with closing(BooksFile(path)) as file:
        later.books = file.load(later.exchange)
    assert (swap_after(later, 0), swap_after(later, 1)) == (-18, -21.6)
