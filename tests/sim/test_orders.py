"""Servers that take an order back, will not hold a stop, or restrict closing."""

import pytest

from bot.market.timeframes import DAY
from bot.sim.faults import Mishap
from tests.sim.markets import EVER, MONDAY, request, send, terminal_on, wait_until


@pytest.mark.parametrize("retcode", [10008, 10009])
@pytest.mark.parametrize("state", [2, 5])
@pytest.mark.parametrize("after", [0, 3])
def test_f29_an_order_accepted_and_then_ended_shows_only_in_the_order_history(
    retcode, state, after
):
    terminal = terminal_on()
    terminal.faults.mishaps.append(Mishap(retcode, after=after, ends=state))
    reply = send(terminal, magic=7)
    assert (reply.retcode, reply.deal, reply.order > 0) == (retcode, 0, True)
    assert len(terminal.history_orders_get(ticket=reply.order)) == (after == 0)
    terminal.exchange.wait(after)

    (order,) = terminal.history_orders_get(ticket=reply.order)
    assert (order.state, order.magic, order.position_id) == (state, 7, 0)
    assert (order.time_setup, order.time_done) == (MONDAY, MONDAY + after)
    assert terminal.positions_get() == terminal.orders_get() == ()
    assert reply.order not in [deal.order for deal in terminal.history_deals_get(*EVER)]


def test_a_rejected_close_is_listed_under_its_position_and_lags_as_deals_do():
    terminal = terminal_on()
    ticket = send(terminal).order
    terminal.exchange.wait(60)
    terminal.faults.history_delay = 5
    terminal.faults.mishaps.append(Mishap(ends=5))
    close = send(terminal, type=1, position=ticket).order

    assert [order.state for order in terminal.history_orders_get(ticket=ticket)] == [4]
    assert terminal.history_orders_get(ticket=close) == ()
    terminal.exchange.wait(5)
    (order,) = terminal.history_orders_get(ticket=close)
    assert (order.state, order.position_id) == (5, ticket)
    assert len(terminal.positions_get()) == 1


@pytest.mark.parametrize("level", [{"sl": 1.09}, {"tp": 1.11}])
def test_f30_a_server_that_refuses_stops_on_an_entry_takes_them_afterwards(level):
    terminal = terminal_on(refuses_entry_stops=True)

    assert terminal.symbol_info("EURUSD") == terminal_on().symbol_info("EURUSD")
    assert terminal.order_check(request(terminal, **level)).retcode == 10016
    assert send(terminal, **level).retcode == 10016
    assert send(terminal, action=6, position=send(terminal).order, **level).retcode == 10009


@pytest.mark.parametrize(("mode", "left"), [(0, (1.09, 1.11)), (1, (0, 0)), (2, (1.09, 1.11))])
def test_f30_daily_stops_vanish_as_the_day_ends(mode, left):
    terminal = terminal_on(order_gtc_mode=mode)
    send(terminal, sl=1.09, tp=1.11)
    wait_until(terminal, MONDAY + DAY - 1)
    assert terminal.positions_get()[0].sl == 1.09
    terminal.exchange.wait(1)

    (position,) = terminal.positions_get()
    assert (position.sl, position.tp) == left
    assert terminal.symbol_info("EURUSD").order_gtc_mode == mode


def test_f30_a_lax_check_passes_stops_that_the_server_then_refuses():
    terminal = terminal_on(refuses_entry_stops=True)
    terminal.faults.lax_order_check = True

    assert terminal.order_check(request(terminal, sl=1.09)).retcode == 0
    assert send(terminal, sl=1.09).retcode == 10016


@pytest.mark.parametrize("change", [{"type": 1}, {"action": 6, "sl": 1.09}], ids=["close", "move"])
@pytest.mark.parametrize(
    ("bid", "retcode"), [(1.09919, 10029), (1.0992, 10009), (1.1008, 10009), (1.10081, 10029)]
)
def test_a_position_is_frozen_near_its_stop_or_target(change, bid, retcode):
    terminal = terminal_on(freeze_level=20)
    ticket = send(terminal, sl=1.099, tp=1.101).order
    terminal.exchange.set_price("EURUSD", bid)

    assert terminal.symbol_info("EURUSD").trade_freeze_level == 20
    assert send(terminal, position=ticket, **change).retcode == retcode


def test_a_short_is_frozen_by_the_ask():
    terminal = terminal_on(freeze_level=20)
    ticket = send(terminal, type=1, sl=1.10025).order  # 25 points from the bid, 15 from the ask

    assert send(terminal, position=ticket).retcode == 10029


def test_under_fifo_the_oldest_position_closes_first_and_none_is_hedged():
    terminal = terminal_on(account={"fifo": True})
    old, new = send(terminal).order, send(terminal).order

    assert terminal.account_info().fifo_close
    replies = [send(terminal, type=1, position=ticket).retcode for ticket in (0, new, old, new)]
    assert replies == [10046, 10045, 10009, 10009]


def test_a_netting_account_never_reports_fifo():
    assert not terminal_on(account={"fifo": True, "netting": True}).account_info().fifo_close
