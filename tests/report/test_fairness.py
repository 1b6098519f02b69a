"""The report credits the filter only with what the filter decided, and the bars can show."""

import numpy as np

from bot.evaluation.verdict import Effect
from bot.report.verdict import conclude
from tests.report.homes import lived, section_of
from tests.report.test_verdict import trades


def test_a_signal_that_a_guard_forbids_counts_on_neither_side_of_the_gate(make_world):
    world = lived(make_world, 250, risk={"trading_hours": ["08:00-16:00"]})
    gated = [event for event in world.events("signal") if event["reason"] != "warming_up"]
    in_hours = [event for event in gated if "07" <= event["bar_time"][11:13] < "15"]
    outside = {event["reason"] for event in gated if event not in in_hours}

    section = section_of(world)
    assert {"below_threshold", "outside_trading_hours"} <= outside
    assert [row.signal.id for row in section.judged] == [e["signal_id"] for e in in_hours]
    assert section.forbidden == len(gated) - len(in_hours)


def test_signals_in_the_news_count_on_both_sides_as_no_calendar_is_stored(make_world, tmp_path):
    rows = "".join(f"2010-01-{day:02} 12:00,USD\n" for day in range(1, 32))
    (calendar := tmp_path / "calendar.csv").write_text(rows, encoding="utf-8")
    world = lived(make_world, 250, risk={"news": {"file": str(calendar), "minutes_after": 600}})
    gated = [event for event in world.events("signal") if event["reason"] != "warming_up"]
    calendar.unlink()

    assert {"below_threshold", "news"} <= {event["reason"] for event in gated}
    assert [row.signal.id for row in section_of(world).judged] == [e["signal_id"] for e in gated]


def test_f18_a_gap_that_rests_on_undecided_bars_is_no_evidence():
    """Both sides win half their trades, but the bars read the refused ones' wins as losses."""
    passes, true = np.arange(400) < 200, np.tile([1.0, -1.0], 200)
    on_bars, undecided = np.where(passes, true, -1.0), np.where(~passes & (true > 0), 1.0, np.nan)
    doubted = conclude(trades(on_bars, r_if_lucky=undecided, is_undecided=undecided > 0), passes)

    assert conclude(trades(on_bars), passes).answer is Effect.HELPING
    assert doubted.answer is Effect.NO_EVIDENCE
    assert "could not decide 25%" in doubted.grounds


def test_a_gap_that_rests_on_the_rollovers_spread_is_no_evidence():
    passes, true = np.arange(400) < 200, np.tile([1.0, -1.0], 200)
    doubted = conclude(trades(true + passes / 2, widening_r=passes / 2), passes)

    assert conclude(trades(true + passes / 2), passes).answer is Effect.HELPING
    assert doubted.answer is Effect.NO_EVIDENCE
    assert "around the rollover" in doubted.grounds
