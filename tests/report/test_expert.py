"""The report on a followed program. The ATR is 0.001, and the bid 1.1."""

import numpy as np
import pytest

from bot.live.state.comparison import compare
from bot.report.fates import Fate
from bot.report.verdict import Conclusion, with_real_copies
from bot.sim.generated import MONDAY_2010
from tests.expert_advisor import FOLLOWS
from tests.live.test_expert_status import add_to_a_loser, following, records, three_trades
from tests.report.homes import report_on, section_of
from tests.report.pages import charts, drivers, markets, markup
from tests.world import HISTORY, scripted


def test_it_draws_both_curves_and_shows_each_entry_of_a_bar_at_its_own_time(make_world):
    world, program = following(make_world)
    began = world.exchange.now
    three_trades(world, program)
    world.next_bar()  # the price falls back to 1.1, which stops the third trade and its copy
    page = report_on(world).html()

    curves = {line["label"]: line["y"][-1] for line in charts(page)[0]["lines"]}
    assert curves == pytest.approx(
        {"the program alone": 200 / 210 - 1.5, "the filtered copy": 190 / 210 - 1}
    )
    (market,) = markets(page)
    signals = {name: column[1:] for name, column in market["signals"].items()}
    assert (signals["entry_time"] - began).tolist() == [1, 4, 8]
    assert signals["entry_price"].tolist() == [1.1002, 1.1021, 1.1031]
    assert signals["exit_price"][:2].tolist() == [1.1021, 1.1031]
    assert signals["exit_reason"][:2].tolist() == ["with the program"] * 2
    assert signals["program_r"][:2].tolist() == [0.952, -0.5]
    assert all(drivers(market, row) is not None for row in range(4))
    assert market["bars"]["hindsight"] is None
    text = markup(page)
    assert "0.024 R worse than the program" in text
    assert "last cross" not in text


def test_a_doubtful_stop_counts_against_a_passed_entry_as_against_a_refused_one(make_world):
    bars = scripted()
    bars["low"][HISTORY + 3] = 1.098
    world, program = following(make_world, bars)
    world.quote(1.1, 1.1001)
    original = program.open()
    world.wait(1)
    world.wait(2400)
    world.quote(1.1004, 1.1005)
    program.close(original)
    world.wait(1)
    world.next_bar()
    section = section_of(world)

    assert section.results.real.r[1] == pytest.approx(30 / 150)
    assert section.judged_trades.r.tolist() == pytest.approx([-1])
    assert section.judged_trades.r_if_lucky.tolist() == pytest.approx([30 / 150])


def test_the_guards_are_asked_about_a_refused_entry_at_the_moment_it_was_made(make_world):
    risk = {"trading_hours": ["Mon 03:00-03:30"]}
    world, program = following(make_world, risk=risk, gate={"min_labels": 1, "threshold": 0.99})
    for _ in range(2):
        program.close(program.open())
        world.wait(1)
        world.wait(1800)
    world.next_bar()
    section = section_of(world)

    assert section.counts[Fate.REFUSED] == 2
    assert (section.judged_trades.entry_time - MONDAY_2010).tolist() == [3 * 3600 + 602]


def test_a_shadow_copy_with_costs_is_worked_out_as_the_bot_learned_it(make_world):
    costs = {"commission_per_lot": 0, "slippage_points": 3}
    world, program = following(make_world, costs=costs, gate={})
    program.open(stop=1.0981, target=1.1011)
    world.wait(1)
    world.quote(1.1011, 1.1012)
    world.next_bar()
    results = section_of(world).results

    assert [results.shadow.r[1], results.rows[1].label.r] == pytest.approx([97 / 200] * 2)
    assert np.isnan(results.real.r[1])


@pytest.mark.parametrize(("r", "words"), [(0.1, "It helps."), (-0.1, "the copies have lost")])
def test_the_verdict_does_not_praise_a_filter_whose_real_copies_lose(r, words):
    found = compare(*records([1.0], {0: r}), history=())

    assert words in with_real_copies(Conclusion("helping", "It helps.", ""), found.copy).sentence


def test_it_says_why_the_bot_stopped_following(make_world):
    world, program = following(make_world)
    add_to_a_loser(world, program)

    assert "has stopped following the program" in markup(report_on(world).html())


def test_a_program_with_no_trade_yet_gets_its_page(make_world):
    page = markup(report_on(make_world(signal=FOLLOWS).start()).html())

    assert "too few trades to tell" in page
