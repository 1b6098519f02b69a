"""`doctor` finds what would keep the bot from trading, and says how to mend it."""

import re
from dataclasses import replace

import pytest

from bot.broker.adapter import Broker
from bot.config.settings import Settings
from bot.live.doctor.checks import Doctor
from bot.live.doctor.findings import until_error
from bot.market.timeframes import DAY
from bot.sim import constants as mt5
from tests.world import BUY, EURUSD, feed, scripted


def examine(world, trial=False):
    settings = Settings.model_validate(world.settings | {"model": {"pretrain_bars": 350}})
    broker = Broker(world.terminal, settings.terminal)

    def findings():
        broker.connect()
        yield from Doctor(settings, broker, None, world.exchange, world.wait, trial).findings()

    return list(until_error(findings()))


def complaints(findings):
    return [f"{f.level} {f.text} {f.fix}" for f in findings if f.level != "ok"]


def test_a_sound_setup_passes_and_no_order_is_sent(make_world):
    world = make_world()
    findings = examine(world)

    assert (complaints(findings), world.sent) == ([], [])
    texts = [finding.text for finding in findings]
    assert "EURUSD H1: a buy now would get 0.33 lots, risking 0.49%." in texts
    assert "EURUSD H1: quotes move; the server is at UTC+2." in texts


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda w: setattr(w.faults, "running", False), "FAIL Cannot reach.*Start MetaTrader 5"),
        (lambda w: w.terminal.lose_broker(), "FAIL The terminal has no connection"),
        (lambda w: setattr(w.books, "trade_mode", 2), "FAIL .*not a demo.*allow_real_account"),
        (lambda w: setattr(w.faults, "algo_trading", False), "FAIL Algo Trading is off.*button"),
        (lambda w: setattr(w.faults, "bars_downloaded", 200), "FAIL .*199 closed bars.*Max bars"),
        (lambda w: setattr(w.faults, "bars_downloaded", 320), "warn .*319 closed bars"),
        (lambda w: w.books.transfer(-9900), "FAIL .*below_minimum_lot.*Raise risk.percent"),
        (lambda w: w.faults.failing.add("history_deals_get"), "FAIL .*deal history"),
        (lambda w: w.faults.failing.add("order_calc_profit"), "FAIL .*cannot work out profit"),
        (lambda w: w.wait(5.5 * DAY), "warn .*no new quote"),
    ],
)
def test_each_failure_comes_with_its_fix(make_world, spoil, complaint):
    world = make_world()
    spoil(world)
    findings = examine(world)

    assert re.match(complaint, complaints(findings)[0])
    assert all(finding.fix for finding in findings if finding.level != "ok")


def test_a_misnamed_symbol_gets_the_brokers_name_and_the_others_are_still_checked(make_world):
    markets = [{"symbol": name, "timeframe": "H1"} for name in ("EURUSD", "EURUSD.a")]
    findings = examine(
        make_world(feed(scripted(), replace(EURUSD, name="EURUSD.a")), markets=markets)
    )

    (complaint,) = complaints(findings)
    assert "Did you mean EURUSD.a?" in complaint
    assert findings[-1].text == "EURUSD.a H1: order_check accepts the order."


@pytest.mark.parametrize("retcode", [10009, 10012])
def test_a_test_trade_is_closed_read_back_and_not_learned(make_world, retcode):
    world = make_world(feed(scripted(), commission_per_lot=8)).start()
    world.next_order(retcode, after=2, bare=True)
    findings = examine(world, trial=True)
    world.wait(1)

    assert (complaints(findings), world.positions, world.events()) == ([], [], [])
    assert [request.volume for request in world.sent] == [0.01, 0.01]
    assert "add up to -0.18, with commission of 8.00 a lot" in findings[-3].text
    assert world.logged("unknown_position") == []


def test_a_test_trade_is_refused_on_a_real_account_even_if_the_bot_may_trade_there(make_world):
    real = {"trade_mode": mt5.ACCOUNT_TRADE_MODE_REAL}
    world = make_world(account=real, terminal={"allow_real_account": True})

    assert "demo accounts only" in complaints(examine(world, trial=True))[0]
    assert world.sent == []


def test_a_test_trade_never_nets_with_a_position(make_world):
    world = make_world(account={"netting": True})
    world.trade_by_hand(BUY, 0.1)

    assert "would net" in complaints(examine(world, trial=True))[0]
    assert world.sent == []
