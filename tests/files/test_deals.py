import random
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bot.errors import InputError
from bot.files import sheets
from bot.files.deals import reading
from bot.files.deals.reading import read_history
from bot.files.deals.trades import group_deals
from bot.market.account import DealKind
from bot.market.timeframes import DAY
from bot.sim.books import Fill
from bot.sim.exchange import Exchange
from bot.sim.generated import MONDAY_2010
from tests.files.histories import read
from tests.files.reports import ACCOUNT, GERMAN, TESTER, report_rows, save, terminal_deals
from tests.research.markets import shared
from tests.world import BUY, EURUSD, SELL, feed, generated


def account(netting=False, profit_rate=1.0):
    spec = replace(EURUSD, swap_long=-3.0, swap_short=-1.0)
    prices = feed(generated(), spec, commission_per_lot=8.0, profit_rate=profit_rate)
    return Exchange([prices], MONDAY_2010).open_account(1e6, netting=netting)


def enter(books, side, lots, price=None, **fields):
    price = price or books.exchange.feeds["EURUSD"].quote(books.exchange.now).opening(side)
    books.trade(Fill("EURUSD", side, lots, price, **fields))
    return next(reversed(books.positions.values()), None)


def busy(seed=0, netting=False, steps=300):
    """Many positions at once, mostly of one size, closed in any order and some in parts."""
    books, dice = account(netting, profit_rate=0.73), random.Random(seed)
    for _ in range(steps):
        books.exchange.next_bar()
        if len(books.positions) > dice.randrange(1 + 7 * (not netting)) and dice.random() < 0.7:
            held = dice.choice(list(books.positions.values()))
            books.close(held, lots=min(dice.choice([0.5, 9, 9]), held.lots))
        else:
            side = dice.choice([BUY, SELL])
            price = books.exchange.feeds["EURUSD"].quote(books.exchange.now).opening(side)
            if price not in {held.price for held in books.positions.values()}:  # twins look alike
                enter(books, side, dice.choice([1.0, 1.0, 1.0, 2.0]))
    for held in list(books.positions.values()):
        books.close(held)
    return books


def trades_in(path):
    return group_deals(read_history(path).deals, lot_value=1.0)


def reported(folder, books):
    return trades_in(save(folder / "report.csv", report_rows(books.deals)))


def outline(found):
    return [(t.entry.ticket, t.lots, t.exit.ticket, round(t.net, 2)) for t in found.trades]


@pytest.mark.parametrize(
    ("name", "net", "count", "won", "best", "worst", "held"),
    [
        ("NZDUSD_H3_2020-2023", 164_015.67, 296, 245, 11_237.30, -5587.93, (23, 11, 44)),
        ("XAUUSD_M5_2021-2023", 36_877.30, 401, 278, 1654.98, -1153.31, (39, 8, 54)),
    ],
)
def test_real_tester_reports_give_their_own_summary(name, net, count, won, best, worst, held):
    deals, notes, _ = read_history(shared(f"deals/tester_report_{name}.xlsx"))
    found = group_deals(deals, lot_value=1.0)
    nets = [round(trade.net, 2) for trade in found.trades]

    assert (found.net_profit, round(sum(nets), 2)) == (net, net)
    assert (len(nets), sum(x >= 0 for x in nets), max(nets), min(nets)) == (count, won, best, worst)
    assert not notes
    assert not any(found.notes.values())
    entries, exits = np.array([(t.entry.time, t.exit.time) for t in found.trades]).T
    days = [(times // DAY).astype("M8[D]") for times in (entries, exits)]
    weekends = (days[1] - days[0]).astype(int) - np.busday_count(*days)
    assert (exits - entries - weekends * DAY).mean() == pytest.approx(
        np.dot(held, (3600, 60, 1)), abs=1
    )
    values = [trade.gain / trade.move for trade in found.trades if trade.gain]
    assert max(values) == pytest.approx(min(values))  # so each exit found its own entry


@pytest.mark.parametrize("suffix", [".xlsx", ".html", ".csv"])
@pytest.mark.parametrize("headings", [TESTER, ACCOUNT, GERMAN], ids=["tester", "account", "german"])
def test_every_layout_and_format_gives_the_terminals_trades(tmp_path, headings, suffix):
    books = busy(steps=60)
    path = save(tmp_path / f"report{suffix}", report_rows(books.deals, headings))

    assert outline(trades_in(path)) == outline(group_deals(terminal_deals(books), 1.0))
    assert trades_in(path).net_profit == round(books.balance - 1e6, 2)
    assert read_history(path).notes == []


@pytest.mark.parametrize("netting", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_positions_are_found_without_their_ids(tmp_path, seed, netting):
    books = busy(seed, netting)
    found = reported(tmp_path, books)

    assert outline(found) == outline(group_deals(terminal_deals(books), 1.0))
    assert sum(trade.net for trade in found.trades) == pytest.approx(books.balance - 1e6)
    assert not any(found.notes.values())


def test_a_saved_dataframe_of_the_terminals_deals_keeps_ids_and_magic_numbers(tmp_path):
    books = busy(steps=40)
    books.close(enter(books, BUY, 1.0, magic=2**60 + 1))
    pd.DataFrame([deal._asdict() for deal in books.deals]).to_csv(tmp_path / "deals.csv")
    found = trades_in(tmp_path / "deals.csv")

    assert outline(found) == outline(group_deals(terminal_deals(books), 1.0))
    assert found.trades[-1].entry.magic == 2**60 + 1


def test_a_reversal_ends_one_trade_and_starts_another_and_they_share_its_commission(tmp_path):
    books = account(netting=True)
    enter(books, BUY, 1.0, 1.1)
    books.close(enter(books, SELL, 3.0, 1.101), price=1.102)

    trades = reported(tmp_path, books).trades
    assert [(t.entry.side, t.lots, t.net) for t in trades] == [(BUY, 1, 92), (SELL, 2, -216)]


def test_a_position_is_sized_by_its_first_order_and_not_by_what_was_added(tmp_path):
    books = account(netting=True)
    enter(books, BUY, 0.5, 1.1, order=5)
    enter(books, BUY, 0.5, 1.1, order=5)
    books.close(enter(books, BUY, 3.0, 1.096), price=1.098)

    assert [(t.lots, t.net) for t in reported(tmp_path, books).trades] == [(1.0, 400 - 32)]


@pytest.mark.parametrize("booked_on", [1, -1], ids=["the earlier", "the later"])
@pytest.mark.parametrize(("lots", "rest"), [(1.0, []), (3.0, [(2.0, 800 - 16)])])
def test_a_position_closed_by_an_earlier_one_is_its_exit(tmp_path, booked_on, lots, rest):
    books = account()
    other, sell = enter(books, SELL, 1.0, 1.105), enter(books, SELL, 1.0, 1.102)
    books.exchange.wait(60)
    buy = enter(books, BUY, lots, 1.1)
    books.close_by(*(sell, buy)[::booked_on])
    for held in (other, buy)[: 1 + len(rest)]:
        books.close(held, price=1.104)

    for found in (reported(tmp_path, books), group_deals(terminal_deals(books), 1.0)):
        assert [(t.lots, round(t.net, 2)) for t in found.trades] == [(1, 92), (1, 192), *rest]
        assert found.trades[1].gain / found.trades[1].move == pytest.approx(100_000)


def test_a_close_by_gives_no_trade_the_profit_of_a_position_from_before_the_history():
    books = account()
    old = enter(books, SELL, 1.0, 1.2)
    books.close_by(enter(books, BUY, 1.0, 1.1), old)
    found = group_deals(terminal_deals(books)[2:], 1.0)

    assert found.trades == []
    assert "made +9,996.00" in found.notes["EURUSD"][0]


def test_positions_are_found_on_an_account_that_is_never_flat():
    deposit, first, *deals = terminal_deals(busy())
    held = [replace(first, side=side, lots=0.37, price=1.0, order=0) for side in (BUY, SELL)]
    found = group_deals([replace(d, position_id=0) for d in (*held, first, *deals)], 1.0)

    closed = found._replace(trades=found.trades[2:])
    assert outline(closed) == outline(group_deals([deposit, first, *deals], 1.0))
    assert not any(found.notes.values())


def test_codes_saved_with_a_decimal_point_mean_the_same(tmp_path):
    books = busy(steps=40)
    held = enter(books, BUY, 1.0)
    books.roll_over(held)
    books.close(held)
    frame = pd.DataFrame([deal._asdict() for deal in books.deals])
    frame.astype(dict.fromkeys(("type", "entry", "reason"), float)).to_csv(tmp_path / "deals.csv")

    expected = outline(group_deals(terminal_deals(books), 1.0))
    assert outline(trades_in(tmp_path / "deals.csv")) == expected


def test_a_rollover_is_part_of_its_position():
    books = account()
    held = enter(books, BUY, 1.0)
    books.exchange.wait(DAY)
    books.roll_over(held)
    books.close(held)

    (trade,) = group_deals(terminal_deals(books), 1.0).trades
    assert trade.net == pytest.approx(books.balance - 1e6)


def test_monthly_commission_is_shared_by_volume_and_deposits_are_no_profit(tmp_path):
    books = account()
    for lots in (1.0, 3.0):
        books.close(enter(books, BUY, lots, 1.1), price=1.1)
    books.exchange.wait(DAY)
    for amount, kind in ((-20, 9), (5, 12), (-500, 2)):
        books.transfer(amount, kind)

    for found in (reported(tmp_path, books), group_deals(terminal_deals(books), 1.0)):
        assert [trade.net for trade in found.trades] == [-13, -39]
        assert {trade.settled for trade in found.trades} == {MONDAY_2010 + DAY}
        assert found.net_profit == -47


def test_an_exit_from_before_the_report_takes_no_other_entry(tmp_path):
    books = account()
    old = enter(books, BUY, 1.0, 1.05)
    new = enter(books, BUY, 1.0, 1.1)
    books.close(old, price=1.101)
    books.close(new, price=1.102)
    for _ in range(3):
        books.close(enter(books, SELL, 1.0, 1.1), price=1.099)
    found = trades_in(save(tmp_path / "late.csv", report_rows(books.deals[2:])))

    assert [trade.net for trade in found.trades] == [192, 92, 92, 92]
    assert "left out: 1, which made +5,096.00" in found.notes["EURUSD"][0]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace("2010,01,", "2010-01-"),
        lambda text: text.replace(",", "\t").upper(),
        lambda text: text + text,
    ],
    ids=["decimal commas", "tabs and capitals", "saved twice"],
)
def test_text_as_a_spreadsheet_saves_it_gives_the_same_trades(tmp_path, resave):
    path = save(tmp_path / "report.csv", report_rows(busy(steps=60).deals))
    clean = outline(trades_in(path))
    path.write_text(resave(path.read_text(encoding="utf-8")), encoding="utf-8-sig")

    assert outline(trades_in(path)) == clean


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        (0, "", "is not a time"),
        (3, "byu", "type is 'byu'"),
        (4, "sideways", "direction is 'sideways'"),
        (5, "0", "above zero"),
        (6, "1,1x", "price is '1,1x'"),
        (10, "inf", "profit is 'inf'"),
        (1, "1001", "also at line 7"),
    ],
)
def test_a_broken_deal_is_refused_with_its_line(tmp_path, column, cell, cause):
    rows = report_rows(busy(steps=20).deals)
    rows[9][column] = cell
    with pytest.raises(InputError, match=f"line 10: .*{cause}"):
        read_history(save(tmp_path / "report.csv", rows))


def test_a_workbook_in_utf16_as_mt5_saves_it_is_read_and_its_error_cells_are_named(tmp_path):
    rows = report_rows(busy(steps=20).deals)
    rows[9][8] = "#REF!"
    with (
        zipfile.ZipFile(save(tmp_path / "plain.xlsx", rows)) as plain,
        zipfile.ZipFile(tmp_path / "report.xlsx", "w") as report,
    ):
        for name in plain.namelist():
            report.writestr(name, plain.read(name).decode().encode("utf-16"))

    with pytest.raises(InputError, match="row 10: commission is '#REF!'"):
        read_history(tmp_path / "report.xlsx")


def test_line_numbers_hold_deep_in_a_long_web_page(tmp_path):
    rows = report_rows(busy(steps=20).deals)
    rows[9][6] = "x"
    path = save(tmp_path / "report.html", rows)
    path.write_text("\n" * 70_000 + path.read_text("utf-16").replace("<tr", "<TR"), "utf-16")

    with pytest.raises(InputError, match="line 70011: price is 'x'"):
        read_history(path)


def test_a_lost_row_shows_in_the_balance(tmp_path):
    rows = report_rows(busy(steps=20).deals)
    del rows[9]
    assert "first at line 10" in read_history(save(tmp_path / "report.csv", rows)).notes[0]


def test_columns_in_an_unknown_language_and_order_are_refused(tmp_path):
    rows = [[*row[:11], *row[12:10:-1], *row[13:]] for row in report_rows(busy().deals, GERMAN)]
    with pytest.raises(InputError, match="English"):
        read_history(save(tmp_path / "report.csv", rows))


@pytest.mark.parametrize("name", ["a.xlsx", "a.html", "a.csv", "a.pdf"])
@pytest.mark.parametrize("content", [b"", b"time,open\n1,2\n", bytes(range(256)) * 9])
def test_a_file_that_is_no_report_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=r"no trades|no sound"):
        read_history(tmp_path / name)


def test_a_history_past_the_limits_is_refused(tmp_path, monkeypatch):
    path = save(tmp_path / "report.csv", report_rows(busy(steps=20).deals))
    monkeypatch.setattr(reading, "MOST_DEALS", 10)
    with pytest.raises(InputError, match="over the limit of 10"):
        read_history(path)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("sheet.xml", " " * 2000)
    monkeypatch.setattr(sheets, "MAX_BYTES", 1000)
    for large, cause in ((path, "MB is over"), (tmp_path / "packed.xlsx", "unpacked is over")):
        with pytest.raises(InputError, match=cause):
            read_history(large)


def test_an_exits_comment_says_whether_it_was_the_stop_or_the_target():
    deals = read_history(shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx")).deals
    reasons = [deal.reason for deal in deals]

    assert (reasons.count("target"), reasons.count("stop")) == (267, 134)


def test_a_real_report_gives_its_own_drawdowns_and_its_first_and_last_stops():
    deals, _, drawdowns = read_history(shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx"))

    assert drawdowns == (
        ("Equity Drawdown Maximal", 35.70, 9818.00, True),
        ("Equity Drawdown Relative", 70.23, 9136.11, True),
        ("Balance Drawdown Maximal", 10.51, 2875.78, False),
        ("Balance Drawdown Relative", 20.82, 2694.44, False),
    )
    assert [(deal.stop, deal.target) for deal in deals[1:3]] == [(0, 0), (1705.75, None)]
    assert (deals[-1].stop, deals[-1].target) == (None, 1908.38)


DEALS = """\
Total Net Profit:,93.00,Total Trades:,1
Orders
Open Time,Order,Symbol,Type,Volume,Price,S / L,T / P,Time,State
2024.03.04 09:00:00,5,EURUSD,buy,1 / 1,0,1.07500,,2024.03.04 09:00:00,filled
Deals
Time,Deal,Symbol,Type,Direction,Volume,Price,Order,Commission,Swap,Profit,Balance,Comment
2024.03.04 09:00:00,2,EURUSD,buy,in,1,1.08,5,-3.50,0,0,996.50,
2024.03.04 10:00:00,3,EURUSD,sell,out,1,1.081,6,-3.50,0,100,1093.00,sl 1.08105
,,,,,,,,-7.00,0,100.00,1093.00,
"""


def test_an_entry_has_its_orders_levels_and_follows_the_starting_balance(tmp_path):
    (start, entry, closing), notes, _ = read(tmp_path, DEALS)

    assert (start.kind, start.net, notes) == (DealKind.TRANSFER, 1000, [])
    assert (entry.stop, entry.target, closing.stop, closing.target) == (1.075, 0, 1.08105, None)


@pytest.mark.parametrize(
    ("right", "wrong", "note"),
    [
        (":,93.00", ":,95.00", "states a net profit of +95.00"),
        ("Trades:,1", "Trades:,2", "states 2 trades"),
        ("100.00", "120.00", "total at line 9 is +120.00"),
    ],
)
def test_a_reports_totals_are_checked(tmp_path, right, wrong, note):
    (found,) = read(tmp_path, DEALS.replace(right, wrong)).notes
    assert note in found


def test_a_deals_table_may_lack_its_symbol_but_not_its_profit(tmp_path):
    bare = DEALS.replace("Symbol,", "").replace("EURUSD,", "").replace(",,,,-7", ",,,-7")
    assert read(tmp_path, bare, symbol="GBPUSD").deals[1].symbol == "GBPUSD"
    with pytest.raises(InputError, match="line 6: no profit column"):
        read(tmp_path, bare.replace(",Profit,", ",Other,"))
