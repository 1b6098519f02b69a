"""The running bot opens nothing around the events of its calendar, which may change meanwhile."""

import pytest

from bot.errors import InputError
from bot.market.timeframes import DAY, HOUR
from tests.live.test_doctor import complaints, examine
from tests.world import BUY, SELL, feed, scripted

# The one buy is sent at 02:00 on Monday 4 January 2010, on a server at UTC+2.
AT_THE_SIGNAL, LATER = "2010-01-04 02:00,USD", "2010-02-01 12:00,USD"


@pytest.fixture
def calendar(tmp_path):
    return tmp_path / "calendar.csv"


def write(calendar, *rows):
    calendar.write_text("\n".join(["time,currency", *rows, ""]), encoding="utf-8")


@pytest.fixture
def guarded(make_world, calendar):
    def make(*rows, feeds=(), risk=None, **news):
        if rows:
            write(calendar, *rows)
        return make_world(*feeds, risk={"news": {"file": str(calendar), **news}, **(risk or {})})

    return make


@pytest.mark.parametrize(
    ("row", "news", "reason"),
    [
        ("2010-01-04 02:06,USD", {}, "accepted"),
        ("2010-01-04 02:05,USD", {}, "news"),
        ("2010-01-04 01:56,EUR", {}, "news"),
        ("2010-01-04 01:55,EUR", {}, "accepted"),
        ("2010-01-04 02:00,JPY", {}, "accepted"),
        ("2010-01-04 02:30,USD", {"minutes_before": 30}, "news"),
        ("2010-01-04 01:30,USD", {"minutes_before": 60}, "accepted"),
        (AT_THE_SIGNAL, {"minutes_before": 0, "minutes_after": 0}, "news"),
        ("2010-01-04T00:00Z,USD", {}, "news"),
        ("2010-01-04T02:00Z,USD", {}, "accepted"),
        ("2010-01-03 19:00,USD", {"zone": "America/New_York"}, "news"),
        ("2010-01-04 00:00,USD", {"zone": "UTC", "bars_zone": "UTC"}, "news"),
    ],
)
def test_a_signal_is_refused_only_in_an_events_window(guarded, row, news, reason):
    world = guarded(row, LATER, **news).start()
    world.next_signal()

    assert (world.reasons, len(world.positions)) == ([reason], int(reason == "accepted"))


def test_a_refused_signal_names_its_event_and_is_still_learned_from(guarded):
    world = guarded(AT_THE_SIGNAL, LATER, risk={"max_bars": 1}).start()
    labels = world.model.labels
    world.next_signal()
    world.next_bar(3)

    assert world.event("signal")["detail"] == "USD news, at 02:00 on the server"
    assert (world.sent, world.model.labels) == ([], labels + 1)


def test_news_closes_nothing(guarded):
    world = guarded("2010-01-04 03:00,USD", LATER).start()
    world.next_signal()
    world.next_bar(2)

    assert (len(world.positions), len(world.sent)) == (1, 1)


def test_utc_times_follow_the_server_into_summer_time(guarded):
    world = guarded("2010-01-04T10:00Z,USD", LATER, feeds=[feed(scripted(sides=(BUY, SELL)))])
    world.start().next_signal()
    world.exchange.host_clock_error = -HOUR  # the server is now three hours ahead of UTC
    world.next_signal()

    assert world.reasons == ["accepted", "news"]


def test_a_computer_on_the_wrong_date_opens_nothing_by_a_calendar_in_utc(guarded):
    world = guarded("2010-02-01T12:00Z,USD")
    world.exchange.host_clock_error = 3 * DAY
    world.start().next_signal()

    assert world.reasons == ["news"]
    assert "this computer's date is wrong" in world.service.logs.troubles[0]


def test_an_added_event_counts_and_a_deleted_one_does_not_without_a_restart(guarded, calendar):
    world = guarded("2010-01-04 13:00,USD", LATER, feeds=[feed(scripted(sides=(BUY, SELL)))])
    world.start()
    write(calendar, AT_THE_SIGNAL, "2010-01-04 13:00,USD", LATER)
    world.next_signal()
    write(calendar, LATER)
    world.next_signal()

    assert world.reasons == ["news", "accepted"]


@pytest.mark.parametrize(
    "spoilt", [None, "", "time,currency\n2010-01-0", "time,currency\nsoon,USD"]
)
def test_a_spoilt_edit_leaves_the_last_good_calendar_and_warns_once(guarded, calendar, spoilt):
    world = guarded(AT_THE_SIGNAL, LATER).start()
    if spoilt is None:
        calendar.unlink()
    else:
        calendar.write_text(spoilt, encoding="utf-8")
    world.wait(40, polls=3)
    world.next_signal()

    (warning,) = world.logged("calendar_unusable")
    assert world.service.logs.troubles == [warning["message"]]
    assert world.event("signal")["detail"] == "USD news, at 02:00 on the server"

    write(calendar, LATER)
    world.wait(1, polls=2)
    assert world.service.logs.troubles == []


def test_a_calendar_caught_half_written_is_not_used(guarded, calendar):
    rows = "2010-01-01 12:00,USD", AT_THE_SIGNAL, LATER
    world = guarded(*rows).start()
    world.to_the_bar_of_the_next_cross()
    write(calendar, rows[0])
    world.next_bar()
    write(calendar, *rows)
    world.wait(1)

    assert world.reasons == ["news"]
    assert world.logged("calendar_ran_out") == world.logged("calendar_unusable") == []


def test_a_calendar_that_has_run_out_warns_once_and_trading_goes_on(guarded, calendar):
    world = guarded("2010-01-04 00:30,JPY").start()
    assert world.service.logs.troubles == []
    world.next_signal()
    world.next_bar(2)

    (warning,) = world.logged("calendar_ran_out")
    assert warning["level"] == "warning"
    assert "was on 2010-01-04" in warning["message"]
    assert world.service.logs.troubles == [warning["message"]]  # which `status` shows
    assert world.reasons == ["accepted"]

    write(calendar, "2010-01-04 00:30,JPY", LATER)
    world.wait(1)
    assert world.service.logs.troubles == []


def test_a_missing_calendar_stops_a_start_with_nothing_open(guarded):
    with pytest.raises(InputError, match=r"calendar\.csv: cannot be read"):
        guarded().start()


def test_without_its_calendar_a_restarted_bot_carries_out_exits_and_opens_nothing(
    guarded, calendar
):
    world = guarded(LATER, feeds=[feed(scripted(sides=(BUY, SELL, BUY)))], risk={"max_bars": 3})
    world.start().next_signal()
    calendar.unlink()
    world.restart()
    world.next_signal()

    assert (world.positions, world.reasons) == ([], ["accepted", "news"])
    assert world.journal.orders(world.model.market.model_id)[0].exit_reason == "max_bars"
    assert world.service.is_stuck
    assert "open nothing" in world.service.logs.troubles[0]

    write(calendar, LATER)
    world.next_signal()
    assert world.reasons[-1] == "accepted"
    assert not world.service.is_stuck


def test_flatten_needs_no_calendar_even_with_nothing_open(guarded, calendar):
    world = guarded(LATER).start()
    world.journal.add_request("flatten", None)
    calendar.unlink()
    world.restart()

    assert len(world.logged("flattened")) == 1


def test_a_retired_model_needs_no_calendar(guarded, calendar):
    world = guarded(LATER).start()
    world.next_signal()
    calendar.unlink()
    world.restart(risk={"stop_atr": 2})
    world.next_bar(2)

    assert (len(world.models), world.service.logs.troubles) == (2, [])


def test_doctor_gives_the_next_window_on_the_servers_clock(guarded):
    findings = examine(guarded("2010-01-08T13:30Z,USD"))

    assert complaints(findings) == []
    assert any("next stays out from 2010-01-08 15:25" in finding.text for finding in findings)


@pytest.mark.parametrize(
    ("rows", "start", "words"),
    [
        ((), "FAIL", "cannot be read"),
        (("soon,USD",), "FAIL", "line 2"),
        (("2009-12-31 12:00,USD",), "warn", "has run out"),
        (("2010-02-01 12:00,JPY",), "warn", "no coming event"),
    ],
)
def test_doctor_finds_a_calendar_that_guards_nothing(guarded, rows, start, words):
    (complaint,) = complaints(examine(guarded(*rows)))

    assert complaint.startswith(start)
    assert words in complaint
