"""A trader's own spreadsheet, typed in the ways that people type one."""

import pytest

from bot.errors import InputError
from tests.files.histories import read, results, trades_of

SHEET = """\
Open time;Close time;Symbol;Type;Lots;Open price;Close price;Profit
2024-03-13 09:00;2024-03-13 20:00;EURUSD;buy;0.2;1.092;1.095;58.60
2024-03-14 10:00;2024-03-14 12:00;EURUSD;sell;0.1;1.094;1.095;-10.70
2024-03-15 10:00;2024-03-15 12:00;EURUSD;sell;1;1.089;1.088;93.00
2024-03-18 10:00;2024-03-18 12:00;EURUSD;buy;1;1.089;1.0885;-57.00
"""
RESULTS = [(0.2, 58.6), (0.1, -10.7), (1, 93), (1, -57)]
FULL_WIDTH = {code: code + 0xFEE0 for code in b"0123456789.-:"}


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(
    "loss",
    ["10.70-", "10.70 €-", "\N{EN DASH}10.70", "(10.70 USD)", "USD -10.70", "-R$ 10.70", "-₹10.70"],
)
def test_a_loss_is_read_however_it_is_written(tmp_path, loss, mark):
    assert results(read(tmp_path, SHEET.replace("-10.70", loss).replace(".", mark))) == RESULTS


@pytest.mark.parametrize("loss", ["--10.70", "-10.70-", "(-10.70)", "-10.70%"])
def test_a_loss_with_two_signs_or_in_percent_is_refused(tmp_path, loss):
    with pytest.raises(InputError, match=r"line 3: profit is .*not a number"):
        read(tmp_path, SHEET.replace("-10.70", loss))


def test_full_width_digits_are_read_as_plain_ones(tmp_path):
    assert read(tmp_path, SHEET.translate(FULL_WIDTH)) == read(tmp_path, SHEET)


def changed(changes):
    text = SHEET
    for old, new in changes.items():
        text = text.replace(old, new)
    return text


def with_column(*cells, text=SHEET):
    return "".join(f"{line};{cell}\n" for line, cell in zip(text.splitlines(), cells, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        changed({"Type": "B/S", "buy": "B", "sell": "S"}),
        changed({"Type": "Position", "buy": "Long", "sell": "Short"}),
        changed({"Open time": "Date in", "Close time": "Date out", "Profit": "Gain/Loss"}),
        changed({" time": " time (server)", "Lots": "Size (lots)", "Profit": "Profit in USD"}),
        changed({"EURUSD;buy;0.2": "EurUsd;buy;0.2", "EURUSD;buy;1": "EURUSD.;buy;1"}),
        with_column("Direction", "up", "down", "up", "up"),
        with_column("4H trend", "up", "down", "up", "up"),
        changed({"Open time": "Setup;Open time", "\n2024": "\nMean reversion;2024"}),
        SHEET + ";;;;;;;0.00\n",
        SHEET + "Average;;;;0.6;1.091;1.092;20.98\n",
    ],
)
def test_other_words_and_extras_change_nothing(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, SHEET)


def test_a_size_in_thousands_is_in_units_whatever_its_heading(tmp_path):
    text = changed({"Lots": "Volume", ";0.2;": ";20000;", ";0.1;": ";10000;", ";1;": ";100000;"})
    assert results(read(tmp_path, text)) == RESULTS


@pytest.mark.parametrize("heading", ["Costs", "Commissions & fees"])
def test_costs_under_another_heading_are_counted(tmp_path, heading):
    gross = changed({"58.60": "60", "10.70": "10", "93.00": "100", "57.00": "50"})
    assert results(read(tmp_path, with_column(heading, 1.4, 0.7, 7, 7, text=gross))) == RESULTS


def test_a_stop_in_pips_is_not_taken_for_a_price(tmp_path):
    history = read(tmp_path, with_column("SL", 20, 10, 15, 30))
    assert {trade.exit.stop for trade in trades_of(history)} == {None}


@pytest.mark.parametrize(
    "row",
    ["Grand total;;;;2.3;;;{}", ";;;;;;Net profit;{}", "Total P&L:;;;;;;;{}", ";;;;;;;{} USD"],
)
def test_a_totals_row_is_checked_whatever_its_label(tmp_path, row):
    assert read(tmp_path, SHEET + row.format("83.90")).notes == []
    assert "line 6 is +93.90" in read(tmp_path, SHEET + row.format("93.90")).notes[0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (changed({"-10.70": "10.70"}), "a sign or a type may be wrong (1 of 4 rows"),
        (changed({"14 10:00": "14"}), "no time count as 00:00 (1 of 4 rows, first at line 3)"),
        (with_column("Fees", -1, 1, -1, -1), "a plus counts as a refund (1 of 4 rows"),
    ],
)
def test_a_doubtful_cell_is_noted(tmp_path, text, note):
    assert note in read(tmp_path, text).notes[0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({";-": ";"}, "Write each loss with a minus"),
        ({"2024-03-14 10:00;2024-03-14 12:00;EURUSD;sell": ";;EURUSD;"}, "type is ''"),
        ({"EURUSD;sell;0.1": ";sell;0.1"}, "symbol has no value"),
        ({"1.094": ""}, "an open price above zero"),
    ],
)
def test_a_row_that_would_change_the_result_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read(tmp_path, changed(changes))


def test_results_in_pips_are_not_taken_for_money(tmp_path):
    pips = {"Profit": "Net", "58.60": "30", "-10.70": "-10", "93.00": "10", "-57.00": "-5"}

    with pytest.raises(InputError, match="in pips or points"):
        read(tmp_path, changed(pips))


def test_a_price_whose_comma_could_be_either_mark_is_refused(tmp_path):
    row = "2024-03-13 09:00;2024-03-13 20:00;USDJPY;buy;1;147,125;147,425;203"

    with pytest.raises(InputError, match="line 2: the comma in its price"):
        read(tmp_path, f"{SHEET.splitlines()[0]}\n{row}\n")


def test_only_a_status_that_says_so_leaves_a_trade_open(tmp_path):
    text = with_column("Status", "Opened by signal", "Closed", "Closed", "Open")

    assert [bool(each.exit) for each in trades_of(read(tmp_path, text))] == [1, 1, 1, 0]
