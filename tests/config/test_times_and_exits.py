"""The hours, exits and news under `risk`, as people type them, and the model that they lead to."""

import re
from importlib.resources import files

import numpy as np
import pytest

from bot.config.loading import load_settings
from bot.errors import InputError
from bot.journal.stored_settings import from_stored, to_stored
from bot.market.hours import all_within, any_within
from bot.market.timeframes import HOUR
from bot.sim.generated import MONDAY_2010
from tests.processes import ROOT

MARKETS = "markets:\n  - {symbol: EURUSD, timeframe: H1}\n"
MON, TUE, WED, THU, FRI, SAT, SUN = range(0, 168, 24)


@pytest.fixture
def load(tmp_path):
    def loaded(text, markets=MARKETS):
        (tmp_path / "bot.yaml").write_text(markets + text, encoding="utf-8")
        return load_settings(tmp_path / "bot.yaml").markets

    return loaded


def hours(first, last, days=range(0, 168, 24)):
    return {(day + hour) % 168 for day in days for hour in range(first, last)}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("[08:00-20:00]", hours(8, 20)),
        ("['8:00 - 20:00']", hours(8, 20)),
        ("[22:00-06:00]", hours(22, 30)),
        ("[20:00-24:00, 24:00-02:00]", hours(20, 26)),
        ("[00:00-24:00]", hours(0, 24)),
        ("[08:00-08:00]", hours(0, 24)),
        ("[Mon-Thu 08:00-20:00]", hours(8, 20, [MON, TUE, WED, THU])),
        ("[mon \N{EN DASH} TUES 8:00\N{EN DASH}9:00]", hours(8, 9, [MON, TUE])),
        ("['Mon,Wed-Thu 08:00-09:00', Fridays 10:00-11:00]", {8, WED + 8, THU + 8, FRI + 10}),
        ("\n    - Monday, Friday 08:00-09:00", {8, FRI + 8}),
        ("[Sun-Mon 22:00-02:00]", hours(22, 26, [SUN, MON])),
        ("[Fri 21:00-24:00]", hours(21, 24, [FRI])),
        ("[Fri 21:00-00:00]", hours(21, 24, [FRI])),
        ("[Sat-Sun 00:00-24:00]", hours(0, 48, [SAT])),
        ("[Fri 21:00 - Mon 01:00]", hours(21, 73, [FRI])),
        ("[Fri 24:00-Sun 24:00]", hours(0, 48, [SAT])),
        ("[Mon 08:00-Mon 09:00]", {8}),
    ],
)
def test_spans_as_they_are_typed_and_as_they_are_stored(load, typed, expected):
    (market,) = load(f"risk:\n  trading_hours: {typed}")
    opens = MONDAY_2010 + HOUR * np.arange(168)

    for spans in market.risk.trading_hours, from_stored(to_stored(market)).risk.trading_hours:
        for within in any_within, all_within:
            assert set(np.flatnonzero(within(spans, opens, opens + HOUR - 1))) == expected


def test_a_span_holds_its_first_second_and_not_its_end():
    moments = MONDAY_2010 + np.array([8.5 * HOUR - 1, 8.5 * HOUR, 9 * HOUR - 1, 9 * HOUR])
    bar = MONDAY_2010 + 8 * HOUR, MONDAY_2010 + 9 * HOUR - 1
    spans = ("Mon 08:30-09:00",)

    assert any_within(spans, moments, moments).tolist() == [False, True, True, False]
    assert (any_within(spans, *bar), all_within(spans, *bar)) == (True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("risk:\n  flat_hours: [Mon-Wed,Fri 08:00-20:00]", r"line 4: .*\[0\] .*put quotes around"),
        ("risk:\n  flat_hours: [Fri]", "line 4: .*a whole day as Fri 00:00-24:00"),
        ("risk:\n  flat_hours:\n    - Fri: 21:00-24:00", "line 5: .*no colon after its days"),
        ("risk:\n  flat_hours: Fri 21:00-24:00", "line 4: risk.flat_hours should be a list"),
        ("risk:\n  flat_hours: [Fr 21:00-24:00]", "should name days as Mon, Tue"),
        ("risk:\n  flat_hours: [Fri 9pm-12am]", "should be two times of day"),
        ("risk:\n  flat_hours: [21:00-25:00]", "from 00:00 to 24:00"),
        ("risk:\n  flat_hours: [Thu-Fri 21:00-Mon 01:00]", "should be two times of day"),
        (
            "risk: {trail_atr: 3}\nlabel:\n  kind: profit",
            "line 5: EURUSD H1 has 'label.kind: profit'.* with risk.trail_atr .*Delete the label",
        ),
        (
            "  - symbol: A\n    timeframe: H1\n    risk: {max_bars: 5}\nlabel: {kind: profit}",
            "line 6: A H1 has 'label.kind: profit'",
        ),
        (
            "  - symbol: A\n    timeframe: H1\n    label: {kind: profit}\nrisk: {max_bars: 5}",
            "line 5: A H1 has 'label.kind: profit'",
        ),
        ("risk:\n  percent: 1\n  target_atr: null", "line 5: EURUSD H1 has no target"),
        ("risk:\n  target_atr:\n  break_even_atr: 1", "line 4: .*no way to end"),
        (
            "  - {symbol: A, timeframe: D1}\nrisk:\n  flat_hours: [22:00-24:00]",
            "line 5: A D1 could never trade: every bar lies in risk.flat_hours",
        ),
        (
            "risk:\n  trading_hours: [08:00-09:00]\n  flat_hours: [08:30-10:00]",
            "line 5: EURUSD H1 could never trade: every bar in risk.trading_hours",
        ),
        ("risk:\n  news: {minutes_before: 5}", "line 4: risk.news.file is required"),
        ("risk:\n  news: true", "line 4: risk.news cannot be true or false"),
        ("risk:\n  news: https://x.test/c.csv", "line 4: .*download the calendar first"),
        ("risk:\n  news:\n    file: c\n    minutes_befor: 5", "line 6: .*mean minutes_before"),
        ("risk:\n  news: {file: c, minutes_after: -1}", "risk.news.minutes_after should be"),
        ("risk:\n  news: {file: c, zone: EST}", "risk.news.zone should be a time zone such as"),
        ("risk:\n  news: {file: c, currencies: [dollar]}", "currencies should list currencies"),
    ],
)
def test_a_mistake_is_told_with_the_users_own_line(load, text, message):
    with pytest.raises(InputError) as refused:
        load(text)

    assert re.search(message, str(refused.value))


def test_a_market_changes_the_news_settings_key_by_key(load, tmp_path):
    others = "  - {symbol: A, timeframe: H1, risk: {news: {currencies: [usd]}}}\n"
    others += "  - {symbol: B, timeframe: H1, risk: {news: null}}\n"
    shared, own, none = (m.risk.news for m in load(others + "risk: {news: data\\c.csv}"))

    assert shared.file.path == own.file.path == tmp_path / "data" / "c.csv"
    assert (shared.currencies, own.currencies, none) == ((), ("USD",), None)


def test_stored_settings_hold_no_path_and_equal_those_they_came_from(load):
    (market,) = load("risk: {news: {file: c.csv, zone: gmt+2, min_impact: High}}")

    assert to_stored(market)["risk_news"]["file"] == "c.csv"
    assert from_stored(to_stored(market)).model_dump() == market.model_dump()


# As version 0.2.0 named them.
RELEASED = {
    "": "a9668278",
    "label: {kind: profit}": "a9668278",
    "label: {kind: r_multiple}": "f0dfa9d0",
    "label: {kind: cost_adjusted, cost_r: 0.2}": "0bcd2507",
    "label: {kind: triple_barrier, max_bars: 12}": "6173b72d",
    "risk: {stop_atr: 2, target_atr: 4, trading_hours: [8:00-20:00]}": "0f337d06",
    "model: {kind: sgd}": "03875f02",
    "signal: {fast: 5, slow: 20}": "3606b047",
    "features: {drop: [rsi], extra: [time_of_day]}": "b58b0407",
}


@pytest.mark.parametrize("text", RELEASED)
def test_settings_that_use_nothing_new_keep_their_model(load, text):
    assert load(text)[0].model_id == f"EURUSD_H1_v1-{RELEASED[text]}"


@pytest.mark.parametrize(
    "risk", ["news: c.csv", "trading_hours: [Mon 08:00-20:00]", "trail_atr: null, flat_hours: []"]
)
def test_a_guard_or_an_unused_exit_keeps_the_model(load, risk):
    assert load(f"risk: {{{risk}}}")[0].model_id == f"EURUSD_H1_v1-{RELEASED['']}"


def test_each_exit_and_each_value_of_it_has_a_model_of_its_own(load):
    exits = ["", "close_on_opposite: true", "target_atr: null, max_bars: 2"]
    exits += [f"{key}: {n}" for key in ("trail_atr", "break_even_atr", "max_bars") for n in (2, 3)]
    exits += [f"flat_hours: [Fri {hour}:00-24:00]" for hour in (20, 21)]
    ids = {load(f"label: {{kind: r_multiple}}\nrisk: {{{e}}}")[0].model_id for e in exits}

    assert len(ids) == len(exits)


def test_flat_hours_written_another_way_keep_their_model(load):
    forms = "Fri 21:00-24:00, Mon 00:00-01:00", "monday 0:00 - 1:00, FRI 21:00-00:00"

    assert len({load(f"risk: {{flat_hours: [{form}]}}")[0].model_id for form in forms}) == 1


def test_the_file_that_init_writes_takes_a_trailing_stop(load):
    template = files("bot.config").joinpath("template.yaml").read_text(encoding="utf-8")
    (plain,), (trailed,) = (
        load(text, markets="") for text in (template, template.replace("il_atr: null", "il_atr: 3"))
    )

    assert "kind: profit" not in template
    assert (plain.model_id[-8:], trailed.label_kind) == (RELEASED[""], "r_multiple")


@pytest.mark.parametrize("name", ["breakout", "pullback"])
def test_the_released_examples_keep_their_models(name):
    ids = {"breakout": "EURUSD_H1_v1-b65db3e0", "pullback": "EURUSD_H1_v1-19875a5a"}

    assert load_settings(ROOT / "examples" / f"{name}.yaml").markets[0].model_id == ids[name]
