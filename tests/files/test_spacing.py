"""Old intraday history that is really daily or hourly bars is not used (F23)."""

import numpy as np
import pytest

from bot.files.bars import read_bars
from bot.market.spacing import first_on_timeframe
from bot.market.timeframes import DAY, HOUR, Timeframe
from tests.files.test_real_files import find

MONDAY = 1_420_416_000  # 2015-01-05


def weekdays(first_week, weeks, step, opens=0, closes=DAY):
    days = [7 * week + day for week in range(first_week, first_week + weeks) for day in range(5)]
    return (MONDAY + DAY * np.array(days)[:, None] + np.arange(opens, closes, step)).ravel()


OLD_AND_TRUE = {
    "daily_in_H1": ("H1", [weekdays(0, 100, DAY)], weekdays(100, 4, HOUR)),
    "daily_in_H4": ("H4", [weekdays(0, 100, DAY)], weekdays(100, 20, 4 * HOUR)),
    "daily_in_H12": ("H12", [weekdays(0, 100, DAY)], weekdays(100, 30, 12 * HOUR)),
    "gold_opens_at_one": ("H1", [weekdays(0, 9, DAY)], weekdays(9, 4, HOUR, opens=HOUR)),
    "three_days_only": ("H1", [weekdays(0, 1, DAY)[2:]], weekdays(1, 4, HOUR)),
    "hourly_in_M1": ("M1", [weekdays(0, 9, HOUR)], weekdays(9, 1, 60)),
    "hourly_in_M30": ("M30", [weekdays(0, 9, HOUR)], weekdays(9, 1, 1800)),
    "daily_then_hourly": ("M5", [weekdays(0, 9, DAY), weekdays(9, 2, HOUR)], weekdays(11, 1, 300)),
    "a_true_week_among_daily_years": (
        "H1",
        [weekdays(0, 50, DAY), weekdays(50, 1, HOUR), weekdays(51, 50, DAY)],
        weekdays(101, 4, HOUR),
    ),
    "daily_bars_outnumber_the_rest": ("H1", [weekdays(0, 400, DAY)], weekdays(400, 2, HOUR)),
}


def saved(tmp_path, times):
    path = tmp_path / "EURUSD.csv"
    rows = (f"{time},1.10001,1.10051,1.09951,1.10011\n" for time in times)
    path.write_text("time,open,high,low,close\n" + "".join(rows))
    return path


@pytest.mark.parametrize("case", OLD_AND_TRUE)
def test_longer_bars_before_the_true_history_are_cut(tmp_path, case):
    timeframe, old, true = OLD_AND_TRUE[case]
    times, cut = np.concatenate([*old, true]), sum(map(len, old))

    file = read_bars(saved(tmp_path, times))

    assert first_on_timeframe(times, Timeframe(timeframe)) == cut
    assert (file.timeframe, file.bars["time"].tolist()) == (timeframe, true.tolist())
    assert f"The {cut:,} bars before" in file.notes[0]


SOUND = {
    "none": ("H1", np.zeros(0, np.int64)),
    "one": ("H1", np.array([MONDAY])),
    "a_year_missing": ("H1", np.append(weekdays(0, 1, HOUR), weekdays(53, 4, HOUR))),
    "two_hour_session": ("H1", weekdays(0, 50, HOUR, 10 * HOUR, 12 * HOUR)),
    "session_in_one_bar_then_two": (
        "H8",
        np.append(weekdays(0, 30, DAY, 16 * HOUR), weekdays(30, 3, 8 * HOUR, 8 * HOUR)),
    ),
    "session_in_the_first_bar": ("H12", weekdays(0, 30, DAY)),
    "thin_minutes": ("M1", MONDAY + 60 * np.random.default_rng(1).integers(2, 90, 9999).cumsum()),
    "daily": ("D1", weekdays(0, 30, DAY)),
    "weekly": ("W1", MONDAY + 7 * DAY * np.arange(99)),
}


@pytest.mark.parametrize("case", SOUND)
def test_gaps_short_sessions_and_thin_trading_cut_nothing(case):
    timeframe, times = SOUND[case]

    assert first_on_timeframe(times, Timeframe(timeframe)) == 0


def test_history_that_is_all_daily_has_no_hourly_part():
    assert first_on_timeframe(weekdays(0, 10, DAY), Timeframe.H1) == 50


def test_daily_weeks_inside_a_long_file_cost_only_themselves(tmp_path):
    before, after = weekdays(0, 20, HOUR), weekdays(26, 4, HOUR)
    times = np.concatenate([before, weekdays(20, 6, DAY), after])

    file = read_bars(saved(tmp_path, times))

    assert first_on_timeframe(times, Timeframe.H1) == 0
    assert file.bars["time"].tolist() == [*before, *after]
    assert "too far apart to be H1 are left out (30 of" in file.notes[0]


@pytest.mark.parametrize(("name", "rows"), [("US500_H1", 53_257), ("DE40_H1", 53_521)])
def test_an_index_with_thin_years_is_kept_whole(name, rows):
    assert len(read_bars(find(name)).bars) == rows
