"""Bar files from data vendors and spreadsheets: slips (F39), digits (F40) and names (F41)."""

import json
from datetime import datetime, time, timedelta

import numpy as np
import openpyxl
import pytest

from bot.errors import InputError
from bot.files.bars import read_bars
from bot.files.spec import spec_path
from bot.files.symbol_names import symbol_from_name
from bot.market.timeframes import iso
from tests.files.test_real_files import find

HEADER = ["time", "open", "high", "low", "close", "volume", "spread"]
START, SERIAL = datetime(2024, 3, 4), 45355  # the same day, as Excel numbers it
OPEN, HIGH, LOW, CLOSE, VOLUME, SPREAD = range(1, 7)


def clean(price=1.08, digits=5, spread=12, count=60):
    """Hourly bars with a range of about a thousandth of the price."""
    dice = np.random.default_rng(0)
    path = price * (1 + dice.normal(0, 5e-4, count + 1).cumsum())
    table = []
    for at in range(count):
        ends = path[at : at + 2]
        prices = [ends[0], ends.max() + 3e-4 * price, ends.min() - 3e-4 * price, ends[1]]
        rounded = [round(float(each), digits) for each in prices]
        table.append([START + timedelta(hours=at), *rounded, 1000 + 10 * at, spread])
    return table


def with_prices(table, change):
    return [[row[0], *map(change, row[OPEN:VOLUME]), *row[VOLUME:]] for row in table]


def float32(price):
    return float(np.float32(price))


@pytest.fixture
def save(tmp_path):
    def save(table, name="EURUSD_H1.csv", header=HEADER):
        lines = (";".join(map(str, row[: len(header)])) + "\n" for row in [header, *table])
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["yfinance_EURUSD.csv", "EUR_USD_H1.csv", "Binance_BTCUSDT_d.csv"])
def test_vendors_samples_give_their_stated_values(name):
    right, file = json.loads(find("expected.json").read_text())[name], read_bars(find(name))

    assert (len(file.bars), file.symbol) == (right["bars"], right.get("symbol", "BTCUSDT"))
    for at, end in ((0, "first"), (-1, "last")):
        assert iso(file.bars["time"][at]) == right[f"{end}_time"].replace(" ", "T")
        assert file.bars["close"][at] == right[f"{end}_close"]
    if "first_volume_btc" in right:
        assert file.bars["tick_volume"][0] == right["first_volume_btc"]


def test_a_close_one_pip_outside_widens_its_bar(save):
    table = clean()
    table[5][CLOSE], table[9][OPEN] = table[5][LOW] - 0.0001, table[9][HIGH] + 0.0001

    file = read_bars(save(table))

    assert file.bars["low"][5] == file.bars["close"][5] == round(table[5][CLOSE], 5)
    assert file.bars["high"][9] == round(table[9][OPEN], 5)
    assert "outside them (2 of 60 rows, first at line 7)" in file.notes[-1]


@pytest.mark.parametrize(
    ("rows", "slip", "cause"),
    [([5], 0.005, "line 7: .* must lie between"), (range(20), 0.0001, "20 of 60 rows")],
)
def test_large_or_many_slips_are_refused(save, rows, slip, cause):
    table = clean()
    for row in rows:
        table[row][CLOSE] = table[row][LOW] - slip

    with pytest.raises(InputError, match=cause):
        read_bars(save(table))


@pytest.mark.parametrize("row", [0, 1, 30, 59])
@pytest.mark.parametrize(
    ("columns", "times", "cause"),
    [([HIGH], 10, "high"), ([LOW], 0.1, "low"), ([OPEN, HIGH, LOW, CLOSE], 10, "high")],
)
def test_a_misplaced_decimal_point_is_refused_by_its_line(save, row, columns, times, cause):
    table = clean()
    for column in columns:
        table[row][column] *= times

    with pytest.raises(InputError, match=f"line {row + 2}: {cause} .* is far"):
        read_bars(save(table))


def test_a_share_split_is_named(save):
    table = clean(400, 2, 1)[:30] + clean(40, 2, 1)[30:]

    notes = read_bars(save(table, "ACME.csv")).notes

    assert any("share split" in note and "line 32" in note for note in notes)


NOISE = {
    "float32": float32,
    "float32_printed_short": lambda price: str(np.float32(price)),
    "float32_to_six_decimals": lambda price: f"{float32(price):.6f}",
    "padded_with_zeros": lambda price: f"{price:.8f}",
}


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(
    ("name", "price", "digits"),
    [("EURUSD", 1.08, 5), ("USDJPY", 151, 3), ("XAUUSD", 2020, 2), ("BTCUSD", 43_000, 2)],
)
def test_float_noise_gives_the_clean_files_bars_and_point(save, noise, name, price, digits):
    table = clean(price, digits)
    right = read_bars(save(table, f"{name}.csv")).bars

    file = read_bars(save(with_prices(table, NOISE[noise]), f"{name}.csv"))

    assert (file.spec.digits, file.unknown_point) == (digits, None)
    assert file.bars.tolist() == right.tolist()


@pytest.mark.parametrize("decimals", [6, 16])
@pytest.mark.parametrize(("name", "price", "digits"), [("EURUSD=X", 1.08, 5), ("JPY=X", 151, 3)])
def test_yahoos_currency_prices_get_a_brokers_digits(save, decimals, name, price, digits):
    file = read_bars(save(clean(price, decimals), f"{name}.csv", HEADER[:5]))

    assert (file.spec.digits, file.unknown_point) == (digits, None)


def test_prices_rounded_to_pips_keep_their_spread_in_points(save):
    file = read_bars(save(clean(digits=4, spread=12)))

    assert file.bars["spread"][0] * file.spec.point == pytest.approx(0.00012)


IN_DOUBT = {
    "pips_or_a_four_digit_broker": ("EURUSD", 1.08, 4, 2, 5),
    "yen_in_pips": ("USDJPY", 151, 2, 5, 3),
    "gold_to_one_decimal": ("XAUUSD", 2020, 1, 18, 2),
    "index_in_whole_numbers": ("US500", 5000, 0, 50, 2),
    "adjusted_share": ("AAPL", 183, 13, 2, 2),
}


@pytest.mark.parametrize("case", IN_DOUBT)
def test_a_spread_in_points_of_unknown_size_waits_for_the_digits(save, case):
    name, price, decimals, spread, digits = IN_DOUBT[case]
    path = save(clean(price, decimals, spread), f"{name}.csv")

    with pytest.raises(InputError, match=rf'Save {{"digits": N}} as {name}\.spec\.json'):
        read_bars(path)
    spec_path(path).write_text(f'{{"digits": {digits}}}', encoding="utf-8-sig")
    file = read_bars(path)

    assert (file.spec.digits, file.unknown_point, file.spec_assumed) == (digits, None, True)


def test_a_file_with_no_spread_is_read_and_says_that_its_point_is_unknown(save):
    file = read_bars(save(clean(digits=4), header=HEADER[:5]))

    assert "4 decimals and most brokers quote 5" in file.unknown_point


@pytest.mark.parametrize("digits", ["2", '"five"', "11", "4.5"])
def test_digits_that_cannot_be_right_are_refused(save, digits):
    path = save(clean())
    spec_path(path).write_text(f'{{"digits": {digits}}}')

    with pytest.raises(InputError, match=r"spec\.json: digits"):
        read_bars(path)


def test_a_whole_spec_file_rounds_a_vendors_prices(save):
    path = save(clean(digits=16), header=HEADER[:5])
    terms = {"name": "EURUSD", "digits": 5, "tick_size": 1e-5, "contract_size": 1e5}
    spec_path(path).write_text(json.dumps(terms | {"lot_value": 1e5}))

    assert read_bars(path).bars["close"].tolist() == [row[CLOSE] for row in clean()]


def test_a_spread_of_zero_is_no_fault_and_an_empty_one_is_noted(save):
    """F19: a raw-spread account records 0."""
    table = clean(spread=0)
    table[3][SPREAD] = 20
    assert not any("spread" in note for note in read_bars(save(table)).notes)

    table[4][SPREAD] = ""
    assert "An empty spread is read as 0 (1 of 60" in read_bars(save(table)).notes[0]


@pytest.mark.parametrize(
    ("stem", "symbol"),
    [
        ("EUR_USD_H1", "EURUSD"),
        ("eur-usd", "EURUSD"),
        ("OANDA_EUR_USD_H1", "EURUSD"),
        ("OANDA_USD_MXN_H1", "USDMXN"),
        ("OANDA_EURUSD, 60", "EURUSD"),
        ("USD_TRY Historical Data", "USDTRY"),
        ("XAU_USD Historical Data (1)", "XAUUSD"),
        ("SPX500_USD_H1", "SPX500USD"),
        ("BTC-USD", "BTCUSD"),
        ("ETH_USDT-1h", "ETHUSDT"),
        ("Binance_DOGEUSDT_d", "DOGEUSDT"),
        ("EURUSD=X", "EURUSD"),
        ("NZDUSD_i_H1", "NZDUSD_i"),
        ("EURUSD.r_H1_2020", "EURUSD.r"),
    ],
)
def test_a_files_name_gives_the_whole_symbol(stem, symbol):
    assert symbol_from_name(stem) == symbol


@pytest.mark.parametrize("heading", ["Volume BTC", "Volume_(BTC)", "volumefrom", "tradecount"])
def test_a_volume_under_an_exchanges_heading_is_read(save, heading):
    file = read_bars(save(clean(), header=[*HEADER[:5], heading, "Volume MA"]))

    assert file.bars["tick_volume"][:2].tolist() == [1000, 1010]


def test_a_volume_in_thousands_or_millions_is_read(save):
    table = clean()
    table[0][VOLUME], table[1][VOLUME] = "150.25K", "1.2M"

    assert read_bars(save(table)).bars["tick_volume"][:3].tolist() == [150_250, 1_200_000, 1020]


SERIALS = {
    "in_full": lambda hours: [SERIAL + hours / 24],
    "five_decimals": lambda hours: [round(SERIAL + hours / 24, 5)],
    "decimal_comma": lambda hours: [f"{SERIAL + hours / 24:.6f}".replace(".", ",")],
    "beside_a_clock": lambda hours: [SERIAL + hours // 24, f"{hours % 24}:00"],
    "beside_a_fraction": lambda hours: [SERIAL + hours // 24, round(hours % 24 / 24, 9)],
}


@pytest.mark.parametrize("form", SERIALS)
def test_excels_day_numbers_give_the_same_times(save, form):
    table = [[*SERIALS[form](at), *row[1:]] for at, row in enumerate(clean())]
    header = ["date", *HEADER][-len(table[0]) :]

    file = read_bars(save(table, header=header))

    assert file.bars.tolist() == read_bars(save(clean())).bars.tolist()


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEETS = {
    "plain": [HEADER, *clean()],
    "title_and_margin": [["Euro"], [], *([None, *row] for row in [HEADER, *clean()])],
    "date_and_time": [
        ["date", *HEADER],
        *([row[0].date(), time(row[0].hour), *row[1:]] for row in clean()),
    ],
    "drifting_times": [HEADER, *([r[0] - timedelta(milliseconds=3), *r[1:]] for r in clean())],
    "all_in_one_column": [[",".join(map(str, row))] for row in [HEADER, *clean()]],
}


@pytest.mark.parametrize("form", SHEETS)
def test_a_workbook_gives_the_same_bars(save, tmp_path, form):
    path = workbook(tmp_path / "EURUSD.xlsx", SHEETS[form])

    assert read_bars(path).bars.tolist() == read_bars(save(clean())).bars.tolist()


def test_a_workbooks_faults_are_named(tmp_path):
    table = clean()
    table[3][HIGH] = "#REF!"
    with pytest.raises(InputError, match="row 6: high is '#REF!'"):
        read_bars(workbook(tmp_path / "a.xlsx", [[], HEADER, *table]))
    with pytest.raises(InputError, match="all hold prices"):
        read_bars(workbook(tmp_path / "b.xlsx", SHEETS["plain"], SHEETS["plain"]))
