"""Bars and ticks given as a pandas DataFrame."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bot.errors import InputError
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile, spec_path
from bot.files.table import MissingColumnsError
from bot.files.ticks import read_ticks
from bot.files.times import DateOrder
from tests.files.test_bar_files import BARS, CLEAN, SPEC

RATES = pd.DataFrame(BARS)  # as `pd.DataFrame(mt5.copy_rates_range(...))` gives them
TIMES = pd.date_range("2024-02-13 11:00", periods=3, freq="h")
PLAIN = RATES.drop(columns="time")
TITLED = PLAIN.rename(columns={"tick_volume": "volume"}).rename(columns=str.title).set_index(TIMES)
TICKERS = pd.concat({"GC=F": TITLED * 2, "XAUUSD=X": TITLED}, axis="columns")

FRAMES = {
    "copy_rates": RATES,
    "epoch_index": RATES.set_index("time"),
    "epoch_floats": RATES.astype(float),
    "shuffled": RATES.iloc[[2, 0, 1]],
    "datetime_column": RATES.assign(time=TIMES),
    "text": RATES.assign(time=TIMES.strftime("%Y.%m.%d %H:%M")).astype(str),
    "text_index": PLAIN.set_index(TIMES.astype(str)),
    "date_and_time": PLAIN.assign(date=TIMES.date, time=TIMES.time),
    "nullable": RATES.convert_dtypes(),
    "backtesting_py": TITLED,
    "index_beside_a_day": TITLED.assign(day="Tuesday", signal=[1, 0, -1]),
    "zoned": TITLED.tz_localize("UTC").tz_convert("America/New_York"),
    "yfinance": TICKERS.swaplevel(axis="columns"),
    "yfinance_by_ticker": TICKERS,
    "yfinance_index_reset": TICKERS.swaplevel(axis="columns").rename_axis("Date").reset_index(),
    "symbol_in_the_index": pd.concat({"XAU/USD": TITLED, "A": TITLED * 2}, names=["symbol"]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_a_dataframe_gives_the_same_bars_and_is_left_as_it_was(form):
    frame = FRAMES[form].copy()
    file = read_bars(frame, "XAUUSD")

    assert file.bars.tolist() == BARS.tolist()
    assert (file.symbol, file.timeframe, file.spec.digits) == ("XAUUSD", "H1", 2)
    assert any("UTC" in note for note in file.notes) == (form == "zoned")
    assert frame.equals(FRAMES[form])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (RATES, 'symbol="EURUSD"'),
        (TICKERS, "several symbols"),
        (PLAIN, "no time column"),
        (RATES.drop(columns="low"), "no low column"),
        (RATES.iloc[:0], "no rows"),
        (pd.DataFrame(), "no open or high"),
        (RATES.assign(high=[2025.5, np.nan, 2022.75]), "row 1: high has no value"),
        (RATES.assign(high=[2025.5, "#REF!", 2022.75]), "row 1: high is '#REF!'"),
        (RATES.assign(time=[*TIMES[:2], pd.NaT]), "row 2: 'NaT' is not a time"),
        (RATES.assign(time=TIMES.strftime("01/02/%Y %H:%M")), "day or month first"),
    ],
)
def test_a_broken_dataframe_is_refused_with_the_row_and_the_cause(frame, message):
    with pytest.raises(InputError, match=f"^DataFrame.*{message}"):
        read_bars(frame)


def test_the_date_order_applies_to_text_in_a_dataframe():
    frame = RATES.assign(time=TIMES.strftime("02/13/%y %H:%M"))

    assert read_bars(frame, "XAUUSD", DateOrder.MDY).bars.tolist() == BARS.tolist()


@pytest.mark.parametrize("terms", ["whole", "digits", "none"])
def test_a_file_keeps_its_terms_through_a_dataframe_and_a_slice_of_it(tmp_path, terms):
    path = tmp_path / "gold.csv"
    # Alone, the last two bars would suggest fewer digits and a smaller lot.
    bars = np.concatenate([BARS, BARS[:2]])
    bars["time"][3:] += 3 * 3600
    bars[["open", "high", "low", "close"]][3:] = (4000, 4002, 3999, 4001)
    export(path, bars, SpecFile(SPEC, 92.5, synthetic=True))
    if terms == "digits":
        spec_path(path).write_text('{"digits": 3}')
    elif terms == "none":
        spec_path(path).unlink()
    file = read_bars(path)
    frame = file.to_frame()

    assert frame.index[0] == pd.Timestamp("2024-02-13 11:00")
    for first in (0, 3):
        again = read_bars(frame.iloc[first:])
        assert again.bars.tolist() == bars[first:].tolist()
        assert replace(again, bars=None) == replace(file, bars=None)


def test_guessed_terms_give_way_to_rescaled_prices_or_to_digits_in_attrs(tmp_path):
    (tmp_path / "ACME.csv").write_text(CLEAN)
    frame = read_bars(tmp_path / "ACME.csv").to_frame()
    frame[["open", "high", "low", "close"]] /= 100

    assert read_bars(frame).bars["close"][0] == 20.2437
    frame.attrs["spec"] = {"digits": 5}
    assert [note for note in read_bars(frame).notes if "units a lot" in note] == [
        'DataFrame.attrs["spec"] gives only digits: assumed 10,000 units a lot and no swap.'
    ]


def test_a_dataframe_saved_as_parquet_keeps_its_index_as_the_time(tmp_path):
    pytest.importorskip("pyarrow")
    TITLED.to_parquet(tmp_path / "gold.parquet")

    assert read_bars(tmp_path / "gold.parquet").bars.tolist() == BARS.tolist()


def test_ticks_come_from_a_dataframe():
    ticks = [(1707822000260, 1.07001, 1.07012), (1707822001500, 1.07003, 1.07015)]
    frame = pd.DataFrame(ticks, columns=["time_msc", "bid", "ask"]).assign(time=0, last=0.0)

    with pytest.raises(MissingColumnsError):
        read_bars(frame)
    assert read_ticks(frame).tolist() == ticks
