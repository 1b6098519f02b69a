"""The news calendar on a bar file: the same refusals as live, on the file's own clock."""

import numpy as np
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

import tradesieve
from bot.cli import app
from bot.config.loading import load_settings
from bot.errors import InputError
from bot.market.timeframes import DAY, HOUR, readable_time
from bot.market.zones import parse_zone, zone_of_bars
from bot.research.inputs import load_market
from bot.research.market_data import PastSignals
from bot.research.walkforward.variants import variants
from tests.research.markets import real_file, saved, synthetic
from tests.research.test_parity import compare

QUICK = {"signal": {"fast": 2, "slow": 5}, "gate": {"threshold": 0}}


def settings(folder, rows, rules=QUICK, **news):
    """Write a settings file, with its calendar beside it and neither in the working folder."""
    (folder / "calendar.csv").write_text("\n".join(["time,currency", *rows]), encoding="utf-8")
    markets = [{"symbol": "EURUSD", "timeframe": "H1"}]
    document = {"markets": markets, "risk": {"news": {"file": "calendar.csv", **news}}, **rules}
    YAML().dump(document, folder / "bot.yaml")
    return folder / "bot.yaml"


def daily(bars, clock):
    return [
        f"{readable_time(day * DAY)[:10]} {clock},USD" for day in np.unique(bars["time"] // DAY)
    ]


def refused_hours(data):
    past = PastSignals(data)
    rows = [row for row, skip in past.refusals.items() if skip.reason == "news"]
    return set((past.trades.entry_time[rows] % DAY // HOUR).tolist())


def test_the_demo_and_a_backtest_refuse_the_same_signals_across_a_change_of_the_clocks(tmp_path):
    bars = synthetic(1500)[800:]  # from February into March 2010
    path = settings(tmp_path, daily(bars, "12:00Z"), minutes_before=120, minutes_after=120)
    _, data, notes = load_market(load_settings(path), saved(tmp_path, bars), None, None)

    skips = compare(data, tmp_path / "demo").skips().values()
    assert sum(skip.reason == "news" for skip in skips) > 5
    assert any("America/New_York+7" in note for note in notes)
    starts = {readable_time(start) for start in data.news.starts}
    assert starts >= {"2010-03-12 12:00", "2010-03-15 13:00"}


def dips(bars):
    return {"buy_at": bars["low"]}


def test_a_level_reached_at_an_unknown_moment_is_refused_if_its_bar_holds_a_window(tmp_path):
    bars = synthetic(900)
    path, file = settings(tmp_path, daily(bars, "13:45"), rules={}), saved(tmp_path, bars)

    assert refused_hours(load_market(load_settings(path, dips), file, None, None)[1]) == {13}
    assert refused_hours(load_market(load_settings(path), file, None, None)[1]) == set()


def test_the_demo_refuses_those_levels_too_and_those_in_a_bar_partly_outside_the_hours(tmp_path):
    (tmp_path / "up.py").write_text("def f(b): return {'buy_at': b.high + 1e-4}", encoding="utf-8")
    bars, news = synthetic(810), {"file": "calendar.csv"}
    rules = {
        "signal": {"kind": "python", "function": "up.py:f"},
        "risk": {"news": news, "trading_hours": ["03:15-22:45"], "max_bars": 1},
        "gate": {"threshold": 0},
    }
    path = settings(tmp_path, daily(bars, "13:45") + daily(bars, "09:10"), rules)
    _, data, _ = load_market(load_settings(path), saved(tmp_path, bars), None, None)

    skips = compare(data._replace(bars=bars[:400]), tmp_path / "demo").skips().values()
    assert {skip.reason for skip in skips} >= {"news", "outside_trading_hours"}


def test_walkforward_keeps_the_calendar_in_its_workers_and_variants(tmp_path):
    bars = synthetic(1900)
    path = settings(tmp_path, daily(bars, "09:00") + daily(bars, "15:00"), minutes_after=180)
    all_day = {"file": "calendar.csv", "minutes_after": 3 * 1440}
    vary = {"risk.news": [None, all_day | {"minutes_after": 180}, all_day], "gate.margin": [0]}
    options = {"settings": path, "train": 1, "validate": 0}
    file = saved(tmp_path, bars)

    study = tradesieve.walkforward(file, vary=vary, workers=2, **options).summary["markets"]
    alone = tradesieve.walkforward(file, vary={"gate.margin": [0]}, **options).summary["markets"]

    free, guarded, shut = (market["unfiltered"]["trades"] for market in study)
    assert free > guarded == alone[0]["unfiltered"]["trades"] > shut == 0
    assert "file: calendar.csv" in alone[0]["settings"]


def test_a_study_can_vary_one_key_of_the_news(tmp_path):
    (market,) = load_settings(settings(tmp_path, [])).markets
    tried = [each.risk.news for _, each in variants(market, ["risk.news.minutes_before=15,30"])]

    assert [news.minutes_before for news in tried] == [15, 30]
    assert {news.file.path for news in tried} == {tmp_path / "calendar.csv"}


def test_training_needs_no_calendar(tmp_path):
    path, file = settings(tmp_path, []), saved(tmp_path, synthetic(600))
    (tmp_path / "calendar.csv").unlink()

    assert CliRunner().invoke(app, ["train", str(file), "-c", str(path)]).exit_code == 0


def test_the_notes_say_how_many_bars_the_calendar_does_not_cover(tmp_path):
    bars = synthetic(1200)  # ten weeks
    file = saved(tmp_path, bars)

    def uncovered(rows):
        notes = load_market(load_settings(settings(tmp_path, rows)), file, None, None)[2]
        return [note for note in notes if "does not cover" in note]

    assert uncovered(daily(bars, "13:30")) == []
    # The first day's 24 bars, and the last 600.
    assert "cover 624 of the 1,200 bars" in uncovered(daily(bars[:600], "23:30"))[0]
    assert "cover 1,200 of the 1,200 bars" in uncovered(["2024-01-05 13:30,USD"])[0]


def test_bars_that_do_not_show_their_zone_need_it_named(tmp_path):
    file, rows = saved(tmp_path, synthetic(600)), ["2010-01-08T13:30Z,USD"]
    file.with_suffix(".spec.json").unlink()

    with pytest.raises(InputError, match=r"Set risk\.news\.bars_zone"):
        load_market(load_settings(settings(tmp_path, rows)), file, "US500", None)
    named = load_settings(settings(tmp_path, rows, bars_zone="UTC-5"))
    (start,) = load_market(named, file, "US500", None)[1].news.starts
    assert readable_time(start) == "2010-01-08 08:25"


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("EURUSD_H1_2015-2022", ["2016-03-16", "2017-03-15", "2019-01-30", "2021-06-16"]),
        ("EURUSD_H1_2021-2026", ["2023-03-22", "2024-03-20", "2023-12-13", "2024-09-18"]),
    ],
)
def test_the_feds_decisions_fall_in_their_days_widest_real_bar(name, days):
    """They come at 14:00 in New York. In March, these two brokers' clocks are an hour apart."""
    bars = real_file(name).bars
    midnights = np.array(days, "M8[s]").astype(np.int64)
    utc = parse_zone("America/New_York").to_utc(midnights + 14 * HOUR)

    for midnight, time in zip(
        midnights, zone_of_bars(bars["time"], HOUR).from_utc(utc), strict=True
    ):
        evening = bars[(bars["time"] >= midnight + 18 * HOUR) & (bars["time"] < midnight + DAY)]
        assert evening["time"][(evening["high"] - evening["low"]).argmax()] == time


def test_the_zone_of_bars_in_utc_and_of_bars_that_changed_their_clock():
    times = synthetic(6000)["time"]
    in_utc = parse_zone("America/New_York+7").to_utc(times)

    assert str(zone_of_bars(in_utc, HOUR)) == "UTC"
    assert zone_of_bars(np.append(in_utc[:3000], times[3000:]), HOUR) is None
    assert zone_of_bars(times[::24], DAY) is None
