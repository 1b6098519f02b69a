import codecs
import json
import sys
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from bot.errors import InputError
from bot.files import sources
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile, spec_path
from bot.files.times import DateOrder
from bot.market.bars import BAR
from bot.market.symbols import Side, SwapUnit, SymbolSpec
from bot.market.timeframes import Timeframe, iso

START = datetime(2024, 2, 13, 11)
BARS = np.array(
    [
        (1707822000, 2020.11, 2025.5, 2019.02, 2024.37, 1200, 18, 0),
        (1707825600, 2024.37, 2026.0, 2021.93, 2022.0, 950, 20, 0),
        (1707829200, 2022.0, 2022.75, 1998.4, 1999.99, 4100, 35, 0),
    ],
    BAR,
)
HEADER = ["time", "open", "high", "low", "close", "tick_volume", "spread"]
SPEC = SymbolSpec(
    "XAUUSD.r", 3, 0.005, 100, swap_long=-7.5, swap_unit=SwapUnit.PERCENT_A_YEAR, sides=(Side.BUY,)
)


def rows(stamp="%Y-%m-%d %H:%M:%S", start=START, step=timedelta(hours=1), number=str):
    return [
        [(start + at * step).strftime(stamp), *map(number, bar[1:7])]
        for at, bar in enumerate(BARS.tolist())
    ]


def text(table, separator=","):
    return "".join(separator.join(row) + "\n" for row in table)


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


CLEAN = text([HEADER, *rows()])


@pytest.fixture
def save(tmp_path):
    def save(content, name="XAUUSD_H1.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


SAVED = {
    "clean": CLEAN,
    "utf16": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "utf8_mark": CLEAN.encode("utf-8-sig"),
    "capitals": CLEAN.upper(),
    "spaces_after_commas": CLEAN.replace(",", ", "),
    "pipes": CLEAN.replace(",", "|"),
    "space_separated": text([["date", *HEADER], *rows()], " "),
    "columns_reversed": text(row[::-1] for row in [HEADER, *rows()]),
    "newest_first": text([HEADER, *rows()[::-1]]),
    "title": "Gold, by date and time\n\n" + CLEAN,
    "empty_rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "totals": CLEAN + "Total,1,2,3,4,5,6\n",
    "two_exports_joined": CLEAN + CLEAN,
    "row_without_prices": CLEAN + "2024-02-13 14:00:00,null,null,null,null,null,null\n",
    "decimal_comma": text([HEADER, *rows(number=european)], ";"),
    "quoted_thousands": text([HEADER, *rows(number=lambda value: f'"{value:,}"')]),
    "float_noise": CLEAN.replace("2020.11", "2020.1100000000001"),
    "float32": text([HEADER, *rows(number=lambda value: str(float(np.float32(value))))]),
    "unnamed_time": CLEAN.removeprefix("time"),
    "adjusted_close_too": text([[*HEADER, "Adj Close"], *([*row, "1"] for row in rows())]),
    "volume_beside_real_volume": text(
        [[*HEADER, "real_volume"], *([*row, "0"] for row in rows())]
    ).replace("tick_volume", "volume"),
    "epoch_ms": text([HEADER, *([f"{b[0]}000", *map(str, b[1:7])] for b in BARS.tolist())]),
    "savetxt": text([HEADER, *([f"{v:.18e}" for v in bar[:7]] for bar in BARS.tolist())]),
    "offset": text([HEADER, *rows("%Y-%m-%dT%H:%M-05:30", START - timedelta(hours=5.5))]),
    "day_first": text([HEADER, *rows("%d/%m/%Y %H:%M")]),
    "american": text([HEADER, *rows("2/%d/%Y %I:%M %p")]),
    "month_name": text([HEADER, *rows("%d Feb %Y %H:%M")]),
    "no_break_space": text([HEADER, *rows("%Y.%m.%d %H:%M")]).replace(" ", "\xa0"),
    "long_month_name": text([HEADER, *rows('"February %d, %Y %I:%M:%S%p"')]),
    "dukascopy": text(
        [HEADER, *rows("%d.%m.%Y %H:%M:%S.000 GMT+0200", START + timedelta(hours=2))]
    ),
    "compact": text([["<DATE>", *HEADER], *rows("%Y%m%d,%H%M%S")]),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_data_gives_the_same_bars(save, form):
    file = read_bars(save(SAVED[form]))

    assert file.bars.tolist() == BARS.tolist()
    assert (file.symbol, file.timeframe, file.spec.digits) == ("XAUUSD", Timeframe.H1, 2)


BROKEN = [
    (CLEAN.replace("2026.0", "2001.0"), "line 3: high 2001.0 is below low 2021.93"),
    (CLEAN.replace("1999.99", "1990"), "line 4: open 2022.0 and close 1990.0 must lie between"),
    (CLEAN.replace("2026.0", ""), "line 3: high has no value"),
    (CLEAN.replace("2026.0", "inf"), "line 3: high inf is not a price"),
    ("Gold\n\n" + CLEAN.replace("2026.0", "#REF!"), "line 5: high is '#REF!'"),
    (CLEAN.replace("12:00", "11:00"), "line 3: the same time as line 2, but another open"),
    (CLEAN.replace("13 12", "30 12"), "line 3: '2024-02-30 12:00:00' is not a time"),
    (CLEAN.replace("-13 12", " 12"), "line 3: '2024-02 12:00:00' is not a time"),
    (text([HEADER, *rows("%Y-%m-%d+02:00:99")]), "line 2: '2024-02-13.02:00:99' is not a time"),
    (CLEAN.replace("2026.0", "2026,0"), "line 3: expected 7 fields and found 8"),
    (CLEAN[:-20], "line 4: expected 7 fields and found 4"),
    (CLEAN.replace(",35", ",0.35"), "line 4: spread 0.35 is not a whole number of points"),
    (CLEAN.replace(",950", ",-950"), "line 3: tick_volume -950.0 is not a volume"),
    (CLEAN.replace("close", "end"), "line 1: no close column"),
    (CLEAN.replace("spread", "Close"), "line 1: more than one column is headed close"),
    (text(row[1:] for row in [HEADER, *rows()]), "line 1: no time column"),
    (text([HEADER, *rows(step=timedelta(minutes=7))]), "420 seconds apart"),
    (text([HEADER, *rows("%d/%m/%y %H:%M")]), "line 2: .* --date-order"),
    (text([HEADER, rows()[0]]), "only one bar"),
    (text([HEADER]), "no rows"),
    ("", "empty"),
    (bytes(range(256)), "found no table"),
]


@pytest.mark.parametrize(("content", "message"), BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_names_itself_the_line_and_the_cause(save, content, message):
    with pytest.raises(InputError, match=rf"XAUUSD_H1\.csv.*{message}"):
        read_bars(save(content))


def test_line_numbers_hold_deep_in_a_long_file(save):
    table = [[str(1707822000 + 60 * at), "2", "3", "1", "2", "9", "1"] for at in range(30_000)]
    table[10], table[29_000][2] = [], "0.5"

    with pytest.raises(InputError, match=r"line 29002: high 0\.5"):
        read_bars(save(text([HEADER, *table]).replace("\n", "\r\n")))


def test_ambiguous_dates_wait_for_the_date_order(save):
    path = save(text([HEADER, *rows("01/02/%Y %H:%M")]))

    with pytest.raises(InputError, match=r"line 2: .*day or month first.*--date-order"):
        read_bars(path)
    assert iso(read_bars(path, date_order=DateOrder.DMY).bars["time"][0]).startswith("2024-02-01")
    assert iso(read_bars(path, date_order=DateOrder.MDY).bars["time"][0]).startswith("2024-01-02")


def test_dotted_dates_are_day_first_and_the_user_is_told(save):
    file = read_bars(save(text([HEADER, *rows("01.02.%Y %H:%M")])))

    assert iso(file.bars["time"][0]).startswith("2024-02-01")
    assert any("day first" in note for note in file.notes)


@pytest.mark.parametrize(("days", "timeframe"), [(1, "D1"), (7, "W1"), (30, "MN1")])
def test_the_timeframe_comes_from_the_spacing_not_the_name(save, days, timeframe):
    path = save(text([HEADER, *rows("%Y.%m.%d", step=timedelta(days))]))

    assert read_bars(path).timeframe == timeframe


def test_a_date_with_an_offset_and_no_clock_is_its_midnight_in_utc(save):
    path = save(text([HEADER, *rows("%Y-%m-%d+02:00", step=timedelta(1))]))

    assert iso(read_bars(path).bars["time"][0]) == "2024-02-12T22:00:00"


def test_a_file_of_several_symbols_needs_one_chosen(save):
    table = [[*row, name] for row in rows() for name in ("GOLD", "SILVER")]
    path = save(text([[*HEADER, "symbol"], *table]))

    with pytest.raises(InputError, match=r"several symbols.*--symbol"):
        read_bars(path)
    assert read_bars(path, "GOLD").bars.tolist() == BARS.tolist()


def test_small_fractional_volumes_keep_their_ratios(save):
    content = CLEAN.replace(",1200,", ",0.12,").replace(",950,", ",0.095,").replace("4100", "0.41")

    assert read_bars(save(content)).bars["tick_volume"].tolist() == [120, 95, 410]


def test_an_assumed_spec_is_said_to_be_assumed(save):
    file = read_bars(save(CLEAN))

    assert (file.spec_assumed, file.lot_value) == (True, 100)
    assert "assumed 2 digits" in file.notes[0]


def test_written_bars_come_back_with_their_spec(tmp_path):
    export(tmp_path / "new" / "gold.csv", BARS, SpecFile(SPEC, 92.5))
    file = read_bars(tmp_path / "new" / "gold.csv")

    assert file.bars.tolist() == BARS.tolist()
    assert (file.spec, file.lot_value, file.spec_assumed, file.notes) == (SPEC, 92.5, False, ())
    assert read_bars(tmp_path / "new" / "gold.csv", "GOLD").spec == replace(SPEC, name="GOLD")


@pytest.mark.parametrize(
    "change",
    [{"digits": 1}, {"digits": "two"}, {"tick_size": 0}, {"lot_value": None}, {"swaplong": 1}],
)
def test_a_wrong_spec_names_the_key(tmp_path, change):
    path = tmp_path / "gold.csv"
    export(path, BARS, SpecFile(SPEC, 92.5))
    spec_path(path).write_text(json.dumps(json.loads(spec_path(path).read_bytes()) | change))

    with pytest.raises(InputError, match=rf"gold\.spec\.json: '?{next(iter(change))}"):
        read_bars(path)


def test_a_file_over_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", len(CLEAN) - 1)

    with pytest.raises(InputError, match="over the limit"):
        read_bars(save(CLEAN))


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_bars(tmp_path / "absent.csv")


def test_parquet_without_pyarrow_says_what_to_install(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    with pytest.raises(InputError, match="pip install pyarrow"):
        read_bars(save(b"PAR1", "gold.parquet"))


def test_parquet_gives_the_same_bars(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table({name: BARS[name] for name in BAR.names}), tmp_path / "gold.parquet")

    assert read_bars(tmp_path / "gold.parquet").bars.tolist() == BARS.tolist()
