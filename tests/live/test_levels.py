"""Entries at a level: watched on the quote, sent at the market, and shadowed if passed unseen."""

import pytest

from bot.sim import constants as mt5
from tests.live.trades import ENTRY_BAR, SIGNAL_BAR, own_signal, until_answered
from tests.world import feed, scripted

STRATEGY = """
def entries(bars, **prices):
    on_cue = (0 * bars.close).where(bars.tick_volume == 101)
    return {"side": 0} | {name: on_cue + price for name, price in prices.items()}
"""


@pytest.fixture
def armed(make_world, tmp_path):
    """Take a bot to the open of the one bar that has levels. The bid is 1.1, the ask 1.1001.

    The ATR is 0.001. `spans` is that bar's low and high, which come in its last second.
    """

    def make(spans=(1.1, 1.1), settings=None, **prices):
        bars = scripted(length=20)
        for price in ("open", "high", "low", "close"):
            bars[price][ENTRY_BAR:] = 1.1
        bars["low"][ENTRY_BAR], bars["high"][ENTRY_BAR] = spans
        bars["tick_volume"][SIGNAL_BAR] = 101
        signal = own_signal(tmp_path, STRATEGY) | {"params": prices}
        world = until_answered(make_world(feed(bars), signal=signal, **(settings or {})).start())
        world.next_bar(2)
        assert world.models
        return world

    return make


def entered(world):
    return [(event["side"], event["price"]) for event in world.events("opened")]


@pytest.mark.parametrize(
    ("level", "not_yet", "reached", "fill", "stop"),
    [
        pytest.param({"buy_at": 1.101}, 1.10089, 1.1009, 1.101, 1.0995, id="buy_breakout"),
        pytest.param({"sell_at": 1.099}, 1.09901, 1.099, 1.099, 1.1005, id="sell_breakout"),
        pytest.param({"buy_at": 1.099}, 1.0989, 1.09889, 1.09899, 1.09749, id="buy_pullback"),
        pytest.param({"sell_at": 1.101}, 1.101, 1.10101, 1.10101, 1.10251, id="sell_pullback"),
    ],
)
def test_a_buy_triggers_on_the_ask_and_a_sell_on_the_bid(
    armed, level, not_yet, reached, fill, stop
):
    world = armed(**level)
    world.quote(not_yet)
    assert (world.sent, world.books.working_orders, world.reasons) == ([], {}, [])
    world.quote(reached)

    assert (world.position.price, world.position.stop) == (fill, stop)
    assert [request.action for request in world.sent] == [mt5.TRADE_ACTION_DEAL]


@pytest.mark.parametrize("restarts", [False, True])
def test_the_first_level_reached_cancels_the_other(armed, restarts):
    world = armed((1.0995, 1.1005), {"risk": {"max_positions": 2}}, buy_at=1.1005, sell_at=1.0995)
    world.quote(1.0995)
    if restarts:
        world.restart()
    world.quote(1.1005)
    world.next_bar()

    assert (entered(world), world.reasons) == ([("sell", 1.0995)], ["accepted"])


def test_a_signals_age_runs_from_the_touch(armed):
    world = armed(buy_at=1.101)
    world.wait(50, polls=60)
    world.quote(1.1009)

    assert entered(world) == [("buy", 1.101)]


def test_a_level_that_was_reached_too_long_ago_is_not_chased(armed):
    world = armed((1.1, 1.101), buy_at=1.101)
    world.exchange.set_price("EURUSD", 1.101)
    world.wait(61)
    world.next_bar()

    assert (world.sent, world.reasons) == ([], ["late"])


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_level_passed_between_two_polls_is_shadowed_once(armed, comes_back):
    world = armed((1.1, 1.1012), buy_at=1.101)
    world.exchange.set_price("EURUSD", 1.1012)
    world.quote(1.1)
    world.wait(100)
    if comes_back:
        world.quote(1.1011)
    world.next_bar(2)

    assert (world.sent, world.reasons) == ([], ["late"])


@pytest.mark.parametrize("bars_down", [1, 4])
def test_a_level_passed_while_down_is_shadowed_once_and_learned(armed, bars_down):
    world = armed((1.1, 1.104), buy_at=1.101)
    world.kill()
    world.next_bar(bars_down)
    until_answered(world.start())
    world.restart()
    until_answered(world).next_bar()

    assert (world.sent, world.reasons) == ([], ["late"])
    label = world.event("labelled")
    assert (label["source"], label["r"]) == ("shadow", pytest.approx(25 / 15))


def test_if_both_levels_were_passed_unseen_neither_is_traded(armed):
    world = armed((1.0995, 1.1005), buy_at=1.1005, sell_at=1.0995)
    world.exchange.set_price("EURUSD", 1.0995)
    world.quote(1.1005)
    world.next_bar()

    assert (world.sent, world.reasons) == ([], ["late"])


def test_a_restart_in_mid_bar_arms_a_level_again_and_never_doubles_it(armed):
    world = armed((1.1, 1.101), {"risk": {"max_positions": 3}}, buy_at=1.101)
    world.kill()
    world.wait(1800)
    until_answered(world.start()).quote(1.1009)
    world.kill()
    until_answered(world.start()).quote(1.101)
    world.next_bar()

    assert (entered(world), world.reasons) == ([("buy", 1.101)], ["accepted"])


def test_a_level_that_was_reached_while_down_is_not_chased_later_in_its_bar(armed):
    world = armed((1.1, 1.101), buy_at=1.101)
    world.kill()
    world.quote(1.101)
    world.quote(1.1)
    world.wait(1800)
    until_answered(world.start()).quote(1.101)

    assert (world.sent, world.reasons) == ([], ["late"])


@pytest.mark.parametrize("reaches_the_server", [False, True])
def test_a_kill_as_a_level_is_traded_opens_at_most_one_position(armed, reaches_the_server):
    world = armed((1.1, 1.101), {"risk": {"max_positions": 3}}, buy_at=1.101)
    world.kill_at_a_request(lambda: world.quote(1.101), reaches_the_server)
    until_answered(world.start()).wait(1, polls=3)

    assert (len(world.positions), world.reasons) == (reaches_the_server, ["accepted"])


def test_a_level_that_the_gate_refuses_is_shadowed_from_its_touch(armed):
    world = armed((1.1, 1.104), {"gate": {"min_labels": 100}}, buy_at=1.101)
    assert world.reasons == []
    world.quote(1.1009)
    world.next_bar()

    assert (world.sent, world.reasons) == ([], ["warming_up"])
    assert world.event("labelled")["r"] == pytest.approx(25 / 15)


def test_a_gap_past_the_level_fills_at_the_market_with_the_planned_risk(armed):
    world = armed(buy_at=1.101, stop_long=1.0991)
    world.quote(1.1015)

    held = world.position
    assert (held.price, held.stop, held.lots) == (1.1016, 1.0991, 0.2)  # 50 over 25 pips


def test_a_gap_past_the_functions_stop_is_neither_traded_nor_learned(armed):
    world = armed((1.097, 1.1), buy_at=1.099, stop_long=1.098)
    world.quote(1.0975)
    world.next_bar(2)

    assert (world.sent, len(world.reasons), world.events("labelled")) == ([], 1, [])
    assert world.journal.models_with_pending_signals() == []


def test_a_level_lasts_one_bar(armed):
    world = armed(buy_at=1.101)
    world.next_bar()
    world.quote(1.102)
    world.next_bar()

    assert (world.sent, world.reasons) == ([], [])


def test_a_level_reached_during_a_pause_is_shadowed(armed):
    world = armed(sell_at=1.099)
    world.ask("pause")
    world.quote(1.099)

    assert (world.sent, world.reasons) == ([], ["paused"])


def test_a_trail_ignores_prices_from_before_a_pullback_filled(armed):
    risk = {"trail_atr": 1.2}
    world = armed((1.0988, 1.102), {"risk": risk}, buy_at=1.099)
    world.quote(1.102)
    world.exchange.glide("EURUSD", 1.09889, 1.09899)
    world.wait(1)
    world.next_bar()

    assert world.position.stop == 1.0988  # behind the close of 1.1, not the high
