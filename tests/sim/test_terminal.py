"""The simulated terminal is as strict and awkward as the package it stands in for.

Where the real package is installed, the checks that need no terminal run on it as well.
"""

import json
import pickle
from datetime import datetime
from decimal import Decimal

import numpy as np
import pytest

from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim import constants, structs
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from tests.processes import ROOT
from tests.world import BUY, SELL, feed, generated

FACTS = ROOT.parent / "shared" / "mt5" / "package.json"
CONSTANTS = {name: value for name, value in vars(constants).items() if name.isupper()}
STRUCTS = {
    name: list(kind.__match_args__)
    for name, kind in vars(structs).items()
    if hasattr(kind, "n_fields")
}
ORDER = {"action": 1, "symbol": "EURUSD", "volume": 0.1, "type": 0, "type_filling": 1}
NO_LINK = (-10004, "No IPC connection")
A, B = datetime(2020, 1, 1), datetime(2020, 1, 2)


@pytest.fixture
def terminal(make_world):
    terminal = make_world(feed(generated())).terminal
    terminal.initialize()
    return terminal


@pytest.fixture(params=["simulated", "real"])
def unlinked(request, terminal):
    mt5 = terminal if request.param == "simulated" else pytest.importorskip("MetaTrader5")
    terminal.faults.running = False
    mt5.shutdown()
    return mt5


@pytest.mark.skipif(not FACTS.exists(), reason="the package's recorded facts are not at hand")
def test_constants_and_fields_are_those_recorded_from_the_package():
    facts = json.loads(FACTS.read_bytes())

    assert {name: facts["constants"][name] for name in CONSTANTS} == CONSTANTS
    assert {name: facts["structs"][name] for name in STRUCTS} == STRUCTS


def test_constants_and_fields_are_those_of_the_installed_package():
    real = pytest.importorskip("MetaTrader5")

    assert {name: getattr(real, name) for name in CONSTANTS} == CONSTANTS
    assert {name: list(getattr(real, name).__match_args__) for name in STRUCTS} == STRUCTS


@pytest.mark.parametrize(
    ("call", "args", "result", "code"),
    [
        ("initialize", ("nowhere.exe",), False, -10003),
        ("shutdown", (), True, 1),
        ("terminal_info", (), None, -10004),
        ("account_info", (), None, -10004),
        ("symbols_get", (), None, -5),
        ("symbol_select", ("EURUSD", True), False, -10004),
        ("symbol_info", ("EURUSD",), None, -10004),
        ("symbol_info_tick", ("EURUSD",), None, -10004),
        ("copy_rates_from_pos", ("EURUSD", 1, 0, 10), None, -10004),
        ("copy_rates_range", ("EURUSD", 1, A, B), None, -10004),
        ("copy_ticks_range", ("EURUSD", A, B, -1), None, -10004),
        ("positions_get", (), None, -10004),
        ("orders_get", (), None, -10004),
        ("history_deals_get", (1, 2**31 - 1), None, -10004),
        ("history_orders_get", (A, B), None, -10004),
        ("order_calc_profit", (0, "EURUSD", 0.1, 1.1, 1.2), None, -10004),
        ("order_calc_margin", (0, "EURUSD", 0.1, 1.1), None, -10004),
        ("order_check", (ORDER,), None, -10004),
    ],
)
def test_with_no_terminal_a_call_fails_with_its_code(unlinked, call, args, result, code):
    assert (getattr(unlinked, call)(*args), unlinked.last_error()[0]) == (result, code)


@pytest.mark.parametrize(
    ("field", "value", "is_accepted"),
    [
        ("volume", np.float64(1), True),
        ("volume", 1, False),
        ("sl", float("nan"), True),
        ("sl", 0, False),
        ("price", np.float32(1), False),
        ("tp", Decimal(1), False),
        ("type", BUY, True),
        ("magic", np.int64(1), False),
        ("deviation", 1.0, False),
        ("position", None, False),
        ("comment", "x" * 29, True),
        ("comment", "x" * 30, False),
        ("symbol", b"EURUSD", False),
        ("misspelt", object, True),
    ],
)
def test_request_fields_are_checked_before_the_link(unlinked, field, value, is_accepted):
    assert unlinked.order_send(ORDER | {field: value}) is None
    assert unlinked.last_error() == (
        NO_LINK if is_accepted else (-2, f'Invalid "{field}" argument')
    )


def test_a_request_with_a_keyword_is_refused(unlinked):
    unlinked.order_send(ORDER, magic=1)

    assert unlinked.last_error() == (-2, "Unnamed arguments not allowed")


@pytest.mark.parametrize("login", [{"login": "1"}, {"login": 1, "password": None}])
def test_login_arguments_are_checked(unlinked, login):
    assert (unlinked.initialize(**login), unlinked.last_error()[0]) == (False, -2)


def test_every_request_of_the_bot_passes_the_real_packages_checks(world):
    real, send, codes = pytest.importorskip("MetaTrader5"), world.terminal.order_send, []

    def check_then_send(request):
        real.order_send(request)
        codes.append(real.last_error())
        return send(request)

    real.shutdown()
    world.terminal.order_send = check_then_send
    world.next_signal()
    world.position.stop = 0.0
    world.wait(1)
    world.wait(10)
    world.ask("flatten")

    assert codes == [NO_LINK] * 3


def test_results_are_not_named_tuples(terminal):
    account = terminal.account_info()

    assert (account._asdict()["balance"], hasattr(account, "_fields")) == (10_000, False)
    with pytest.raises(TypeError):
        pickle.dumps(account)


@pytest.mark.parametrize(
    ("change", "retcode"),
    [
        ({}, 10009),
        ({"type_filling": 0}, 10030),
        ({"type_filling": 2}, 10030),
        ({"volume": 0.015}, 10014),
        ({"volume": 100.0}, 10019),
        ({"sl": 9.0}, 10016),
        ({"sl": 0.500001}, 10016),
        ({"position": 5}, 10036),
        ({"symbol": "NONE"}, 10013),
    ],
)
def test_the_server_checks_a_request(terminal, change, retcode):
    assert terminal.order_send(ORDER | change).retcode == retcode
    assert len(terminal.positions_get()) == (retcode == 10009)


def test_on_hedging_a_sell_that_names_no_position_opens_a_second(terminal):
    terminal.order_send(ORDER)
    terminal.order_send(ORDER | {"type": 1})

    assert [position.type for position in terminal.positions_get()] == [0, 1]


def test_on_netting_trades_merge_and_reverse_under_one_identifier(make_world):
    world = make_world(account={"netting": True})
    world.exchange.set_price("EURUSD", 1.1, 1.1)
    first = world.trade_by_hand(BUY, 1.0, stop=1.095, target=1.11)
    world.exchange.set_price("EURUSD", 1.102, 1.102)
    world.trade_by_hand(BUY, 1.0, stop=1.1, target=1.106)
    merged = world.position
    assert (merged.lots, merged.price, merged.stop) == pytest.approx((2.0, 1.101, 1.1))
    world.trade_by_hand(SELL, 3.0)

    deals = world.books.deals_of(first.id)
    assert [(deal.entry, deal.profit) for deal in deals] == [(0, 0), (0, 0), (2, 200)]
    assert (world.position.side, world.position.lots) == (SELL, 1.0)
    assert world.position.ticket != world.position.id


def test_history_ignores_a_position_given_with_dates_and_refuses_numpy_dates(terminal):
    order = terminal.order_send(ORDER).order

    assert len(terminal.history_deals_get(position=order)) == 1
    assert len(terminal.history_deals_get(1, 2**31 - 1, position=order)) == 2
    assert terminal.history_deals_get(np.int64(1), 2**31 - 1) is None


def test_the_forming_bar_shows_nothing_of_its_future(terminal):
    terminal.exchange.wait(HOUR - 1)
    forming = terminal.copy_rates_from_pos("EURUSD", terminal.TIMEFRAME_H1, 0, 2)[-1]

    assert forming["high"] == forming["low"] == forming["close"] == generated()[400]["open"]


def test_coarser_bars_are_built_from_the_finer(terminal):
    terminal.exchange.wait(DAY)
    (day,) = terminal.copy_rates_from_pos("EURUSD", terminal.TIMEFRAME_D1, 1, 1)

    hours = generated()[400:424]
    assert day.item()[:5] == (
        MONDAY_2010,
        hours[0]["open"],
        hours["high"].max(),
        hours["low"].min(),
        hours[-1]["close"],
    )


def test_the_weekend_has_an_old_quote_and_a_closed_market(terminal):
    terminal.symbol_select("EURUSD", True)
    terminal.exchange.wait(6 * DAY)

    assert terminal.symbol_info_tick("EURUSD").time == MONDAY_2010 + 5 * DAY - 1
    assert terminal.order_send(ORDER).retcode == 10018


def test_a_generated_market_follows_from_its_seed():
    times = weekday_times(Timeframe.H1, 0, 1000)
    first, again, other = (generate(times, seed, Edge()).tolist() for seed in (1, 1, 2))

    assert first == again != other
