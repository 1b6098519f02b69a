"""Files from brokers and data vendors, which are kept outside the repository."""

from pathlib import Path

import pytest

from bot.files.bars import read_bars
from bot.files.ticks import read_ticks
from bot.market.timeframes import iso

MARKET = Path(__file__).parents[3] / "shared" / "market"


def find(pattern):
    if not MARKET.is_dir():
        pytest.skip("../shared/market is absent")
    (path,) = MARKET.glob(f"*/{pattern}*")
    if path.suffix == ".parquet":
        pytest.importorskip("pyarrow")
    return path


@pytest.mark.parametrize(
    ("pattern", "market", "count", "first_time", "first_close"),
    [
        ("EURUSD_H1_2015", "EURUSD H1", 45_779, "2015-03-09T14:00", 1.08578),
        ("XAUUSD_H1_2021", "XAUUSD H1", 29_155, "2021-09-07T02:00", 1823.48),
        ("US500_H1", "US500 H1", 53_257, "2013-05-23T00:00", 1656.772),
        ("USDJPY_H1", "USDJPY H1", 57_600, "2012-11-16T12:00", 81201),
        ("EURUSD_M1", "EURUSD M1", 31_646, "2025-09-01T00:00", 1.16937),
        ("copy_rates", "EURUSD M5", 199, "2021-11-11T05:20", 1.14722),
        ("dukascopy", "EURUSD H1", 199, "2017-01-01T22:00", 1.05227),
        ("histdata", "EURUSD M1", 3, "2012-02-01T00:00", 1.30656),
        ("mt4_history", "EURUSD H1", 200, "2013-11-29T12:00", 1.36066),
        ("mt5_bars_export_AUD", "AUDUSD M1", 199, "2022-02-01T00:00", 0.70663),
        ("mt5_bars_export_daily", "EURUSD D1", 199, "2006-01-02T00:00", 1.1821),
        ("mt5_chart", "EURUSD D1", 200, "2003-02-19T00:00", 1.0749),
        ("mt5_script", "ABEV3 H1", 200, "2019-08-13T14:00", 19.48),
        ("tradingview_epoch", "ETHUSDT M5", 199, "2022-12-01T06:40", 1284.68),
        ("tradingview_iso", "ETHUSDT M5", 199, "2022-10-31T00:00", 1591.25),
    ],
)
def test_real_bar_files_are_read_whole(pattern, market, count, first_time, first_close):
    file = read_bars(find(pattern))

    assert (f"{file.symbol} {file.timeframe}", len(file.bars)) == (market, count)
    assert (iso(file.bars["time"][0])[:16], file.bars["close"][0]) == (first_time, first_close)


@pytest.mark.parametrize(
    ("pattern", "count", "first"),
    [
        ("EURUSD_ticks", 434_926, (1758499200161, 1.17403, 1.17603)),
        ("US500_ticks", 10_235, (1693778405962, 4515.664, 4516.181)),
        # Three excerpts joined: at each join the carried side is stale and crosses the new one.
        ("mt5_ticks", 197, (1643673600260, 0.70665, 0.70711)),
    ],
)
def test_real_tick_files_are_read(pattern, count, first):
    ticks = read_ticks(find(pattern))

    assert (len(ticks), ticks[0].tolist()) == (count, first)
