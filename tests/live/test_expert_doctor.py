"""What `doctor` makes of a followed program's history. The ATR is 0.001, and the bid 1.1."""

import re
from dataclasses import replace

import pytest

from tests.expert_advisor import FOLLOWS, ExpertAdvisor
from tests.live.test_doctor import complaints, examine
from tests.world import EURUSD, MAGIC, SELL, feed, scripted


@pytest.fixture
def account(make_world):
    feeds = feed(scripted()), feed(scripted(), replace(EURUSD, name="GBPUSD"))
    world = make_world(*feeds, signal=FOLLOWS, markets=[{"symbol": "EURUSD", "timeframe": "H1"}])
    world.next_bar(3)
    return world, ExpertAdvisor(world.books)


def test_a_sound_program_passes_and_a_copy_is_sized_and_tried_with_its_stop(account):
    world, program = account
    program.close(program.open(stop=1.0971))
    original = program.open(stop=1.0971)
    findings = examine(world, trial=True)
    text = "\n".join(finding.text for finding in findings)

    assert (complaints(findings), world.positions) == ([], [original])
    assert "the account has 2 trades with magic number 1234, the latest on 2010-01-04." in text
    assert "a buy now would get 0.16 lots, risking 0.48%." in text  # 300 a lot, of about 50
    assert (world.sent[0].sl, world.sent[0].tp) == (1.0971, 0.0)


def test_a_netting_account_fails_with_the_reason(make_world):
    (only,) = complaints(examine(make_world(account={"netting": True}, signal=FOLLOWS)))

    assert re.match("FAIL EURUSD H1: follows.*netting account.*would merge.*hedging account", only)


def test_with_no_trade_of_the_programs_it_lists_the_numbers_that_the_account_has(account):
    world, _ = account
    assert "Nor has it any others." in complaints(examine(world))[0]

    for symbol, magic in [("EURUSD", 77), ("EURUSD", 77), ("GBPUSD", 0), ("EURUSD", MAGIC)]:
        ExpertAdvisor(world.books, symbol, magic).open()
    (only,) = complaints(examine(world))
    assert "with magic number 77 on EURUSD (2), magic number 0 (by hand) on GBPUSD (1)." in only


def add_to_a_loser(world, program):
    world.settings["risk"] = {"max_positions": 2}
    program.open()
    world.quote(1.0996, 1.0997)


@pytest.mark.parametrize(
    ("before", "lots", "warning"),
    [
        (lambda w, p: ExpertAdvisor(w.books, "GBPUSD").open(), 0.01, "has traded GBPUSD, where"),
        (lambda w, p: None, 0.1, "latest trade was 0.1 lots; the smallest is 0.01"),
        (add_to_a_loser, 0.01, "1 of the program's entries added to a losing position"),
        (lambda w, p: p.open(SELL), 0.03, "2 positions at once, but risk.max_positions is 1"),
    ],
)
def test_each_habit_that_matters_gets_one_warning(account, before, lots, warning):
    world, program = account
    before(world, program)
    program.open(lots=lots)
    (only,) = complaints(examine(world))

    assert only.startswith("warn")
    assert warning in only
