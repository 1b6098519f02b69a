"""What the operating commands say of a followed program. The ATR is 0.001, and the bid 1.1."""

from contextlib import closing
from dataclasses import replace

import pytest

from bot.cli.status import _lines
from bot.config.settings import Settings
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord, OrderState, ProgramPosition
from bot.live import backups
from bot.live.state.comparison import compare
from bot.live.state.comparison_text import answer_text, left_out_text
from bot.live.state.status import COPIES_WAIT, bot_status
from bot.ops.home import Home
from bot.ops.readable import readable
from tests.expert_advisor import FOLLOWS, ExpertAdvisor
from tests.live.test_status import status
from tests.world import BUY, SELL, feed, scripted


def following(make_world, bars=None, **settings):
    """Start a bot on an account where the program has made one trade, which is history."""
    settings = {"signal": FOLLOWS, "risk": {"max_positions": 3}} | settings
    world = make_world(feed(scripted() if bars is None else bars), **settings)
    program = ExpertAdvisor(world.books)
    world.next_bar()
    program.close(program.open())
    world.next_bar(2)
    world.wait(600)
    world.start()
    world.wait(1)
    return world, program


def three_trades(world, program):
    """Each risks 200 points to its stop, and a point of the program's 0.01 lots is worth 0.01."""
    first = program.open(stop=1.0981)  # at 1.1001
    world.quote(1.1001, 1.1002)  # so 0.23 lots are copied at 1.1002, and risk 210 points
    world.quote(1.1021, 1.1022)
    program.close(first)  # +200 points, and the copy +190
    world.wait(1)
    world.ask("pause")
    second = program.open(SELL, stop=1.1041)  # at 1.1021
    world.wait(1)
    world.quote(1.1030, 1.1031)
    program.close(second)  # -100 points
    world.ask("resume")
    program.open(stop=1.1011)
    world.wait(1, polls=2)


def expert(world):
    return status(world)["markets"][0]["expert"]


def test_status_compares_the_program_with_its_copy_and_leaves_out_history(make_world):
    world, program = following(make_world)
    three_trades(world, program)
    found = expert(world)

    rest = {"still_open": 1, "unknown": 0}
    sides = ("program", 2, 200 / 210 - 0.5, 1.0), ("copy", 1, 190 / 210, 43.7)
    for side, trades, total, money in sides:
        assert found[side].pop("profits") == {"1000001@Simulated": pytest.approx(money)}
        figures = {"trades": trades, "mean_r": total / trades, "total_r": total}
        assert found[side] == pytest.approx(figures | rest)
    cost = {"trades": 1, "slippage_r": 10 / 210, "program_r": 200 / 210, "copy_r": 190 / 210}
    assert found["copying_cost"] == pytest.approx(cost | {"stopped_out_of_wins": 0})
    text = "\n".join(_lines(status(world, running=False)))
    for line in (
        COPIES_WAIT,
        "Program   2 closed, +0.23 R each, +0.5 R in all; +1.00 at its own size",
        "Copies    1 closed, +0.90 R each, +0.9 R in all; +43.70 at their size",
        "Not counted: 1 of the program's positions and 1 copy, still open.",
        "too few trades to tell",
        "entry price was 0.048 R worse than the program's",
    ):
        assert line in text


def test_a_stopped_copy_counts_at_once_although_the_program_sits_on_and_wins(make_world):
    world, program = following(make_world)
    original = program.open()
    world.wait(1)
    world.quote(1.0986, 1.0987)
    found = expert(world)
    assert (found["copy"]["total_r"], found["program"]["still_open"]) == (pytest.approx(-1), 1)
    assert found["copying_cost"] is None

    world.quote(1.1004, 1.1005)
    program.close(original)
    world.wait(1)
    cost = expert(world)["copying_cost"]
    assert (cost["stopped_out_of_wins"], cost["program_r"]) == (1, pytest.approx(30 / 150))


def test_a_copy_that_slips_as_its_program_did_has_the_same_result(make_world):
    world = make_world(feed(scripted(), slippage_points=5), signal=FOLLOWS).start()
    world.wait(1)
    ExpertAdvisor(world.books).open(stop=1.0981, target=1.1041)
    world.wait(1)
    world.quote(1.1041, 1.1042)
    cost = expert(world)["copying_cost"]

    assert (cost["trades"], cost["slippage_r"]) == (1, 0)
    assert cost["copy_r"] == pytest.approx(cost["program_r"])


def test_status_lists_a_copy_with_the_size_and_target_that_the_program_has_left_it(make_world):
    world, program = following(make_world)
    original = program.open(lots=0.04, stop=1.0981, target=1.1041)
    world.wait(1)
    program.close(original, 0.01)
    program.modify(original, stop=1.099, target=1.105)
    world.wait(1, polls=3)
    text = "\n".join(_lines(status(world)))

    assert "buy 0.18 at 1.1001, stop 1.099, target 1.105, first risked 48.00" in text
    assert f"copy of #{original.id})" in text
    assert "it began with 0.24 lots" in text
    assert "last move: the program's stop" in text


def add_to_a_loser(world, program):
    first = program.open()
    world.wait(1)
    world.quote(1.0996, 1.0997)
    second = program.open()
    world.wait(1)
    return first, second


@pytest.mark.parametrize("is_dry", [False, True])
@pytest.mark.parametrize("running", [False, True])
def test_status_says_once_why_the_bot_stopped_following(make_world, running, is_dry):
    world, program = following(make_world, is_dry=is_dry)
    add_to_a_loser(world, program)
    world.journal.is_shared = True
    world.wait(5)
    settings = Settings.model_validate(world.settings)
    settings = settings.for_dry_run() if is_dry else settings
    state = bot_status(world.journal, settings, running, world.exchange.utc())

    assert ["to a losing buy" in note for note in state["notes"]].count(True) == 1
    assert (state["healthy"], expert(world)["following"]) == (running, False)
    world.ask("resume")
    assert expert(world)["following"]


@pytest.mark.parametrize("has_journal", [True, False])
def test_a_restore_does_not_have_the_bot_follow_again(make_world, tmp_path, has_journal):
    world, program = following(make_world)
    world.stop()
    backups.back_up(world.home, tmp_path / "backup")
    world.start()
    add_to_a_loser(world, program)
    world.stop()
    if not has_journal:
        world.home.journal.unlink()
    restored = backups.restore(Home(world.home.path), tmp_path / "backup", simulated=True)

    with closing(Journal(world.home.journal)) as journal:
        state = bot_status(journal, Settings.model_validate(world.settings), False, 0)
    assert state["markets"][0]["expert"]["following"] == restored.is_paused == (not has_journal)


def test_log_lines_name_the_programs_position(make_world):
    world, program = following(make_world)
    first, second = add_to_a_loser(world, program)
    program.close(first), program.close(second)
    world.ask("resume")
    third = program.open()
    world.quote(1.1, 1.1001)
    world.next_bar()
    text = "\n".join(map(readable, world.events()))

    assert f"buy signal from the program's #{first.id}, expects" in text
    assert f"buy copy of #{first.id} opened: 0.33 lots" in text
    assert f"buy copy of #{first.id} closed (with the program): -0.33 R, -16.50" in text
    assert f"skipped, no longer following the program (it added #{second.id} to" in text
    assert f"buy copy of #{second.id} ended as a shadow trade: -0.07 R" in text
    assert f"#{third.id}" in text
    assert "skipped, the price ran (it is 40 points from the program's entry" in text


def test_a_copy_that_is_flattened_counts_as_money_but_not_as_a_cost_of_copying(make_world):
    world, program = following(make_world)
    original = program.open(stop=1.0981)
    world.wait(1)
    world.ask("flatten")
    world.wait(1, polls=2)
    world.quote(1.0985, 1.0986)
    program.close(original)
    world.wait(1)
    found = expert(world)

    assert found["copy"]["total_r"] == pytest.approx(-10 / 200)
    assert found["program"]["total_r"] == pytest.approx(-160 / 200)
    assert found["copying_cost"] is None


def test_the_start_says_when_the_account_has_no_trade_of_the_programs(make_world):
    world = make_world(signal=FOLLOWS, gate={}).start()
    world.wait(1)
    (ready,) = world.logged("market_ready")

    assert "until it has 100 labels; it learns from each of the program's" in ready["message"]
    assert "no trade with magic number 1234 here yet" in ready["message"]


def test_status_points_to_a_wrong_magic_number_until_the_program_has_traded(make_world):
    world = make_world(signal=FOLLOWS).start()
    ExpertAdvisor(world.books, magic=4321).open()
    world.wait(1)
    hint = "no trade with magic number 1234 in EURUSD"
    assert hint in "\n".join(_lines(status(world)))

    ExpertAdvisor(world.books).open()
    world.wait(1)
    assert hint not in "\n".join(_lines(status(world)))


def test_the_start_expects_a_copy_of_each_short_trade_although_they_share_bars(make_world):
    world = make_world(signal=FOLLOWS)
    program = ExpertAdvisor(world.books)
    for _ in range(4):
        world.next_bar()
        for _ in range(3):
            program.close(program.open())
            world.wait(60)
    world.next_bar(2)
    world.start()
    (ready,) = world.logged("market_ready")

    assert ready["trades_a_month"] == ready["signals_a_month"]
    assert "from the program with magic number 1234" in ready["message"]


def records(results, copied):
    """Trades one after another. `copied` gives the copies' results, by number."""
    positions = [
        ProgramPosition(str(n), "m", "a", n, 10 * n, 0.01, 1.0, False, 10 * n + 5, r, r)
        for n, r in enumerate(results)
    ]
    order = OrderRecord("", 1, "m", "a", "X", "H1", 0, BUY, 1, 0, 1.0, 1.0, 0.9, 0.0, 1.0, 1.0)
    orders = [
        replace(order, signal=str(n), exit_time=10 * n + 5, r=r, profit=r)
        for n, r in copied.items()
    ]
    return positions, orders


@pytest.mark.parametrize(
    ("results", "copied", "words"),
    [
        ([1, -1] * 50, dict.fromkeys(range(0, 58, 2), 1), "too few trades"),
        ([1, -1] * 50, dict.fromkeys(range(0, 60, 2), 1), "better than the program alone."),
        ([2, 1] * 50, dict.fromkeys(range(0, 60, 2), 2), "the program made more R in all"),
        ([-1, -2] * 50, dict.fromkeys(range(0, 60, 2), -1), "they still lose"),
        ([1, -1] * 50, {n: (0.9, -1.1)[n % 2] for n in range(100)}, "worse"),
        ([1, -1] * 50, {n: (1, -1)[n % 2] for n in range(41)}, "could be luck"),
        (([0.5] * 19 + [-10]) * 50, dict.fromkeys(range(0, 600, 20), 0.5), "could be luck"),
    ],
    ids=["few", "better", "less", "losing", "slipped", "chance", "missed_the_rare_loss"],
)
def test_a_gap_is_claimed_only_if_luck_cannot_explain_it(results, copied, words):
    assert words in answer_text(compare(*records(results, copied), history=()))


def test_results_that_are_not_known_are_counted_apart_and_failed_orders_not_at_all():
    (lost, other), (void, failed) = records([None, 1.0], {0: None, 1: None})
    orders = [replace(void, state=OrderState.VOID), replace(failed, state=OrderState.FAILED)]

    assert left_out_text(compare([lost, other], orders, history=())) == (
        "Not counted: 1 of the program's positions and 1 copy, with no known result."
    )
