"""Tables with a row for each event: MT4's tester and TradingView's list of trades."""

import re

import pytest

from bot.errors import InputError
from bot.files.deals.reading import read_history
from bot.market.account import DealKind
from tests.files.histories import at, page, read, results, trades_of

HEADINGS = "#|Time|Type|Order|Size|Price|S / L|T / P|Profit|Balance"
SUMMARY = """\
colspan=2>Symbol|colspan=4>GBPUSD (Great Britain Pound vs US Dollar)
Initial deposit|1000.00|||Spread|10
Total net profit|105.00|Gross profit|130.00|Gross loss|-25.00
Absolute drawdown|3.00|Maximal drawdown|60.00 (5.40%)|Relative drawdown|5.50% (58.00)
Total trades|5
"""
EVENTS = """\
1|2024.03.04 09:00|buy|1|0.30|1.2000|0.0000|0.0000|colspan=2>
2|2024.03.04 09:00|modify|1|0.30|1.2000|1.1950|1.2100|colspan=2>
3|2024.03.04 09:00|modify|1|0.30|1.2000|1.1960|1.2100|colspan=2>
4|2024.03.04 09:10|sell stop|2|0.10|1.1900|1.1990|0.0000|colspan=2>
5|2024.03.04 09:10|buy limit|3|0.10|1.1800|0.0000|0.0000|colspan=2>
6|2024.03.04 10:00|close|1|0.10|1.2020|1.1960|1.2100|20.00|1020.00
7|2024.03.04 10:00|buy|4|0.20|1.2000|1.1960|1.2100|colspan=2>
8|2024.03.04 11:00|modify|4|0.20|1.2000|1.2010|1.2100|colspan=2>
9|2024.03.04 12:00|s/l|4|0.20|1.2010|1.2010|1.2100|20.00|1040.00
10|2024.03.04 13:00|modify|2|0.10|1.1950|1.2000|0.0000|colspan=2>
11|2024.03.04 14:00|sell|2|0.10|1.1950|1.2000|0.0000|colspan=2>
12|2024.03.04 14:00|delete|3|0.10|1.1800|0.0000|0.0000|colspan=2>
13|2024.03.05 00:00|swap close|2|0.10|1.1975|1.2000|0.0000|-25.00|1015.00
14|2024.03.05 00:00|swap open|5|0.10|1.1974|1.2000|0.0000|colspan=2>
15|2024.03.05 08:00|buy|6|0.10|1.1900|0.0000|0.0000|colspan=2>
16|2024.03.05 08:30|modify|6|0.10|1.1900|1.1800|0.0000|colspan=2>
17|2024.03.05 09:00|close at stop|6|0.10|1.1900|1.1800|0.0000|0.00|1015.00
18|2024.03.05 09:00|close at stop|5|0.10|1.1884|1.2000|0.0000|90.00|1105.00
"""
TESTER = f"{SUMMARY}{HEADINGS}\n{EVENTS}"
TRADINGVIEW = """\
Trade #,Type,Signal,Date/Time,Price USD,Contracts,Profit USD,Profit %,Cum. Profit USD
4,Exit Long,Open,,,,,,
4,Entry Long,L,2024-03-06 09:00,2010,10,,,
3,Exit Short,Stop loss,2024-03-05 09:00,2003,20,\N{MINUS SIGN}60,-0.1,90
3,Entry Short,S,2024-03-05 09:00,2000,20,\N{MINUS SIGN}60,-0.1,90
2,Exit Long,rest,2024-03-04 11:00,2002,50,100,0.1,150
2,Entry Long,L,2024-03-04 09:00,2000,50,100,0.1,150
1,Exit Long,half,2024-03-04 10:00,2001,50,50,0.1,50
1,Entry Long,L,2024-03-04 09:00,2000,50,50,0.1,50
"""


def test_a_testers_partial_close_and_rollover_stay_in_their_trades(tmp_path):
    history = read(tmp_path, page(TESTER), "tester.htm")
    trades = trades_of(history)

    assert results(history) == [(0.3, 40), (0.1, 65), (0.1, 0)]
    assert (trades[1].entry.time, trades[1].entry.price) == (at("2024-03-04 14:00"), 1.195)
    assert [trade.exit.reason for trade in trades] == ["stop", "", ""]
    assert not [note for note in history.notes if "missing" in note]


def test_a_tester_gives_first_levels_to_entries_and_last_ones_to_exits(tmp_path):
    trades = trades_of(read(tmp_path, page(TESTER), "tester.htm"))

    assert [(t.entry.stop, t.entry.target) for t in trades] == [(1.195, 1.21), (1.2, 0), (0, 0)]
    assert [trade.exit.stop for trade in trades] == [1.201, 1.2, 1.18]


def test_a_tester_states_its_symbol_its_deposit_and_drawdowns_of_equity(tmp_path):
    deals, _, drawdowns = read(tmp_path, page(TESTER), "tester.htm", symbol="EURUSD")

    assert (deals[0].kind, deals[0].net, deals[1].symbol) == (DealKind.TRANSFER, 1000, "GBPUSD")
    assert drawdowns == (("Maximal Drawdown", 5.4, 60, True), ("Relative Drawdown", 5.5, 58, True))


@pytest.mark.parametrize(
    "text",
    [
        f"{SUMMARY}{HEADINGS}\n" + "\n".join(EVENTS.splitlines()[::-1]),
        "Símbolo|GBPUSD (Libra)\n#|Tiempo|Tipo|Orden|Volumen|Precio|S / L|T / P|Beneficio|Balance\n"
        + EVENTS,
    ],
    ids=["newest first", "in Spanish"],
)
def test_a_tester_in_another_form_gives_the_same_deals(tmp_path, text):
    assert read(tmp_path, page(text), "a.htm").deals == read(tmp_path, page(TESTER), "b.htm").deals


@pytest.mark.parametrize("encoding", ["utf-8", "cp1251"])
def test_a_tester_with_no_english_word_gives_its_trades_and_its_figures(tmp_path, encoding):
    summary = """\
colspan=2>Пара|colspan=4>GBPUSD (Pound vs Dollar)
Депозит|1000.00|||Спред|10
Итог|106.00|Плюс|130.00|Минус|-25.00
Фактор|5.20|Ожидание|21.00||
Спад|3.00|Наибольший|60.00 (5.40%)|Относительный|5.50% (58.00)
colspan=6>
Сделки|5|Продажи|2 (50.00%)|Покупки|3 (66.67%)
№|Время|Тип|Ордер|Объем|Цена|Стоп|Цель|Прибыль|Баланс
"""
    (tmp_path / "a.htm").write_text(page(summary + EVENTS), encoding=encoding)
    history, english = read_history(tmp_path / "a.htm"), read(tmp_path, page(TESTER), "b.htm")

    assert (history.deals, history.drawdowns) == (english.deals, english.drawdowns)
    assert "net profit of +106.00, but its rows add up to +105.00" in history.notes[0]


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("s/l|4", "s/l|9", "line 16: trade 9 is closed, but no row opens it"),
        ("s/l|4|0.20", "s/l|4|0.50", "line 16: more of trade 4 is closed than is open"),
        ("buy|6", "buy|5", "line 22: trade 5 is opened twice"),
        ("|Order|", "|Other|", "no order or trade number column"),
        ("|Type|", "|Other|", "no type column"),
    ],
)
def test_events_that_do_not_fit_together_are_refused(tmp_path, right, wrong, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, page(TESTER.replace(right, wrong)), "tester.htm")


@pytest.mark.parametrize(("symbol", "lot"), [("XAUUSD", 100), ("US500", 1)])
def test_tradingviews_units_become_lots_where_a_lots_size_is_known(tmp_path, symbol, lot):
    history = read(tmp_path, TRADINGVIEW, symbol=symbol)

    assert results(history) == [(100 / lot, 150), (20 / lot, -60), (10 / lot, None)]
    assert trades_of(history)[1].exit.reason == "stop"
    assert not [note for note in history.notes if "missing" in note]


def test_an_empty_type_column_is_named(tmp_path):
    with pytest.raises(InputError, match="the type column is empty"):
        read(tmp_path, re.sub(r"(Entry|Exit) (Long|Short)", "", TRADINGVIEW))


def test_tradingviews_newer_headings_give_commission_and_an_open_trade(tmp_path):
    text = """\
Trade number,Type,Date and time,Signal,Price USDT,Size (qty),Size (value),Net PnL USDT,Return %,\
Commission USDT,Cumulative PnL USDT
1,Exit long,2024-03-04 10:00,X,60100,0.5,30000,44,0.1,6,44
1,Entry long,2024-03-04 09:00,L,60000,0.5,30000,44,0.1,6,44
2,Exit short,Open,Open,\N{EM DASH},1,60200,-9,0,3,35
2,Entry short,2024-03-04 11:00,S,60200,1,60200,-9,0,3,35
"""
    history = read(tmp_path, text, symbol="BTCUSDT")
    closing = trades_of(history)[0].exit

    assert results(history) == [(0.5, 44), (1, None)]
    assert (closing.commission, closing.price_gain) == (6, 50)
