"""A trade's planned loss covers its costs from the first order on, and its R does not move."""

import pytest

from bot.market.symbols import SymbolSpec
from tests.live.test_limit_cases import GBPUSD, SHARE
from tests.world import BUY, SELL, feed, scripted


def test_f21_a_fill_that_slips_towards_the_stop_does_not_shrink_an_r(world):
    world.faults.before_call = lambda call: (
        call == "order_send" and world.exchange.set_price("EURUSD", 1.0990)
    )
    world.next_signal()
    assert (world.position.price, world.position.stop) == (pytest.approx(1.0991), 1.0986)
    world.quote(world.position.target)

    assert world.event("labelled")["r"] == pytest.approx(350 / 150)  # not 350 / 50


@pytest.mark.parametrize(
    ("market", "costs"),
    [
        (feed(scripted(), commission_per_lot=14), {}),
        (feed(scripted(100, 1, spread=1), SHARE, commission_per_lot=0.2), {}),
        (feed(scripted(), slippage_points=5), {"commission_per_lot": 0, "slippage_points": 5}),
    ],
)
def test_the_first_order_loses_no_more_than_its_risk_costs_included(make_world, market, costs):
    world = make_world(market, costs=costs).start()
    world.next_signal()
    world.quote(world.position.stop)

    assert -50 <= world.event("labelled")["profit"] < -45


def test_the_first_order_allows_for_what_the_accounts_other_symbols_pay(make_world):
    world = make_world(
        feed(scripted(), commission_per_lot=50),
        feed(scripted(), GBPUSD, commission_per_lot=50),
        markets=[{"symbol": "EURUSD", "timeframe": "H1"}],
    )
    world.books.close(world.trade_by_hand(BUY, 0.1, "GBPUSD"))
    world.start().next_signal()

    assert world.position.lots == 0.24  # 49.97 at risk, over 150 + 50 a lot


def test_the_allowance_is_for_sizing_only_and_ends_with_the_first_close(make_world):
    gate = {"min_labels": 0, "margin": -0.25}
    world = make_world(feed(scripted(sides=[BUY, SELL])), costs={}, gate=gate).start()
    world.next_signal()
    world.books.close(world.position)
    world.next_signal()

    assert [request.volume for request in world.sent] == [0.29, 0.33]  # over 150 + 22, then 150
    assert world.events("signal")[0]["threshold"] == pytest.approx(150 / 400 - 0.25)


@pytest.mark.parametrize(("commission", "lots"), [(0, [0.01, 0.01]), (300, [0.01])])
def test_a_small_account_learns_its_commission_from_one_smallest_order(
    make_world, commission, lots
):
    """0.01 lots lose 7.50 of the 10.00 allowed, and a dear broker would add 6.00."""
    gold = SymbolSpec("XAUUSD", 2, 0.01, 100.0)
    market = feed(scripted(2000, 5, [BUY, SELL]), gold, commission_per_lot=commission)
    world = make_world(market, account={"balance": 2000}, costs={}, limits={}).start()
    world.next_signal()
    world.books.close(world.position)
    world.next_signal()

    assert [request.volume for request in world.sent] == lots


@pytest.mark.parametrize(
    ("balance", "daily_limit", "reason"),
    [(290, 3, "below_minimum_lot"), (320, 0.5, "daily_loss_limit")],
)
def test_the_smallest_first_order_must_still_fit(make_world, balance, daily_limit, reason):
    """0.01 lots lose 1.50 at the stop, and 1.72 at a dear broker."""
    limits = {"daily_loss_percent": daily_limit}
    world = make_world(account={"balance": balance}, costs={}, limits=limits).start()
    world.next_signal()

    assert world.reasons == [reason]


def test_a_retry_is_sized_for_a_commission_that_has_shown_since_its_signal(make_world):
    world = make_world(feed(scripted(), commission_per_lot=20), costs={}).start()
    world.next_order(10024, fills=0)
    world.next_signal()
    world.books.close(world.trade_by_hand(BUY, 0.1))
    world.wait(6)
    world.quote(world.position.stop)

    assert -50 <= world.event("labelled")["profit"] < -45
