"""F28: `flatten` never says flat while lots remain, and `status` lists every open position."""

import pytest

from bot.cli import steer
from tests.cli.test_run import write_config
from tests.live.test_status import status
from tests.processes import tradesieve
from tests.world import BUY, MAGIC, feed, scripted

SETTINGS = "terminal: {simulated: true}\nmarkets: [{symbol: EURUSD, timeframe: H4}]"


def flatten(world, capsys):
    """Let the bot obey, and return what the command then prints, and its complaint."""
    world.ask("flatten")
    world.wait(5, polls=3)
    try:
        steer._report_what_is_left(world.journal, is_running=True, dry_run=False)
    except steer.BotError as error:
        return capsys.readouterr().out, str(error)
    return capsys.readouterr().out, None


def test_a_joined_netting_position_is_listed_with_all_its_lots(make_world, capsys):
    world = make_world(account={"netting": True}).start()
    world.next_signal()
    world.trade_by_hand(BUY, 0.1)
    listed, complaint = flatten(world, capsys)

    assert "Still open: EURUSD buy 0.43" in listed
    assert "another trade was netted with it" in listed
    assert complaint.startswith("Not flat.")
    assert (world.logged("flattened"), len(world.logged("not_flat"))) == ([], 1)
    world.books.close(world.position)
    assert flatten(world, capsys)[1] is None


def test_a_fill_after_the_bot_gave_up_is_listed(world, capsys):
    world.next_order(10012, fills=0, bare=True)
    world.next_signal()
    world.wait(60, polls=12)
    world.trade_by_hand(BUY, 0.33, magic=MAGIC)
    listed, complaint = flatten(world, capsys)

    assert ("buy 0.33" in listed, "not in its journal" in listed) == (True, True)
    assert complaint.startswith("Not flat.")


@pytest.mark.parametrize("can_close", [True, False])
def test_a_foreign_position_does_not_count_and_a_refused_close_does(world, capsys, can_close):
    world.next_signal()
    world.trade_by_hand(BUY, 0.1)
    world.faults.algo_trading = can_close
    listed, complaint = flatten(world, capsys)

    assert (listed.count("Still open"), complaint is None) == (int(not can_close), can_close)


def test_status_lists_a_position_whose_timeframe_has_left_the_settings(make_world):
    world = make_world(feed(scripted())).start()
    world.next_signal()
    state = status(world, running=False, markets=[{"symbol": "EURUSD", "timeframe": "H4"}])
    world.stop()
    shown = tradesieve("status", "-c", write_config(world.home.path, SETTINGS)[0]).stdout

    assert [(held["timeframe"], held["lots"]) for held in state["positions"]] == [("H1", 0.33)]
    assert "Other open positions\n  EURUSD buy 0.33" in shown
