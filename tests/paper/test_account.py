"""The paper account is its own, and outlives the bot."""

import json
import shutil
from dataclasses import replace

import pytest

from bot.cli.wiring import open_home
from bot.config.settings import Settings
from bot.errors import DamagedJournalError, InputError, StorageError
from bot.execution.session import WrongAccountError
from bot.ops.alert_throttle import Throttle
from bot.ops.home import HomeKind
from bot.paper.account_file import AccountFile
from tests.world import (
    BUY,
    EURUSD,
    MAGIC,
    QUICK_CROSS,
    SELL,
    Killed,
    World,
    feed,
    generated,
    scripted,
)


@pytest.fixture
def dry(make_world):
    return make_world(is_dry=True).start()


@pytest.mark.parametrize(
    ("real", "given", "expected"), [(2500, None, 2500), (2500, 50_000, 50_000), (0, None, 10_000)]
)
def test_the_first_balance_is_kept_whatever_changes_later(make_world, real, given, expected):
    world = make_world(is_dry=True, account={"balance": real}, dry_run={"balance": given}).start()
    world.books.transfer(777)
    world.restart(dry_run={"balance": 123})

    assert [line["balance"] for line in world.logged("account")] == [expected, expected]
    assert f"began with {expected:,.2f}" in world.logged("balance_ignored")[0]["message"]


def test_real_positions_and_losses_do_not_reach_it(make_world):
    limits = {"daily_loss_percent": 1, "open_risk_percent": 1}
    world = make_world(is_dry=True, account={"netting": True}, limits=limits).start()
    world.books.close(world.trade_by_hand(BUY, 5.0), price=1.09)
    live = world.trade_by_hand(SELL, 1.0, magic=MAGIC)
    world.next_signal()

    assert world.event("opened")["lots"] == 0.33  # 50, over 150 a lot
    world.ask("flatten")
    assert (world.paper.positions, world.positions) == ({}, [live])
    assert {line["event"] for line in world.logged() if line["level"] == "warning"} == {
        "paused",
        "position_closed",
    }


def test_it_works_with_an_investor_password(make_world):
    world = make_world(is_dry=True)
    info = world.terminal.account_info
    closed = {"trade_allowed": False, "trade_expert": False}
    world.terminal.account_info = lambda: type(info())((info()._asdict() | closed).values())
    world.start().next_signal()

    assert world.reasons == ["accepted"]


def test_another_accounts_prices_do_not_settle_it(dry):
    dry.next_signal()
    dry.terminal.books = dry.exchange.open_account(login=2)
    dry.quote(1.09)

    assert "this bot has been using 1000001" in dry.logged("waiting")[0]["message"]
    assert not dry.events("labelled")


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("moment", ["entry", "exit"])
@pytest.mark.parametrize("failure", [Killed, StorageError])
def test_a_crash_or_a_full_disk_neither_doubles_nor_loses_a_trade(
    make_world, monkeypatch, failure, moment, is_saved
):
    bars = scripted()
    bars["low"][403] = 1.098
    world, save = make_world(feed(bars), is_dry=True).start(), AccountFile.save

    def fail(file, account, books):
        is_due = len(books.deals) == (2 if moment == "entry" else 3)
        if is_saved or not is_due:
            save(file, account, books)
        if is_due:
            monkeypatch.undo()
            raise failure("now")

    monkeypatch.setattr(AccountFile, "save", fail)
    try:
        world.next_signal()
        world.next_bar(2)
    except Killed:
        world.kill()
        world.start()
    world.next_bar(5)

    trades = int(is_saved or moment == "exit")
    assert AccountFile.save is save
    assert len(world.events("opened")) == trades
    assert world.paper.balance == 10_000 - 49.5 * trades  # 0.33 lots, 150 points
    assert world.event("labelled")["source"] == ("deals" if trades else "shadow")


@pytest.mark.parametrize(("content", "word"), [(b"", "lost"), (b"rubbish" * 999, "damaged")])
def test_it_does_not_start_over_in_silence(dry, content, word):
    dry.stop()
    dry.home.paper_account.write_bytes(content)

    with pytest.raises(DamagedJournalError, match=f"paper account .* is {word}"):
        dry.start()


def test_a_live_bot_refuses_its_journal(dry):
    dry.stop()
    settings = Settings.model_validate(dry.settings | {"home": str(dry.home.path)})

    with (
        pytest.raises(InputError, match="is a dry run"),
        open_home(settings, dry.exchange, HomeKind.SIMULATED),
    ):
        pass


def test_logs_and_alerts_are_marked_and_never_point_at_the_live_bot(dry):
    dry.next_signal()
    dry.ask("flatten")
    throttle = Throttle(trades=True)
    for event in [*dry.events(), *dry.logged()]:
        assert event["dry_run"] is True
        throttle.add(event)
    alerts = throttle.message(0).splitlines()

    assert len(alerts) == 3  # paused, closed and opened
    assert all("[dry run]" in line for line in alerts)
    assert "resume --dry-run'" in dry.logged("paused")[0]["message"]


def test_it_does_not_call_the_live_bots_heartbeat(dry):
    settings = Settings.model_validate(dry.settings | {"alerts": {"heartbeat_url": "http://x/"}})

    assert settings.for_dry_run().alerts.heartbeat_url is None


def test_it_never_logs_the_terminal_in_to_another_account(make_world):
    world = make_world(is_dry=True, terminal={"login": 2})
    world.exchange.open_account(login=2)
    with pytest.raises(WrongAccountError, match="not the one in the settings"):
        world.start()
    assert world.terminal.books is world.books


def test_a_symbol_that_has_gone_is_named_with_the_way_out(make_world):
    other = feed(scripted(), replace(EURUSD, name="GBPUSD"))
    world = make_world(feed(scripted()), other, is_dry=True).start()
    world.next_signal()
    world.stop()
    del world.exchange.feeds["EURUSD"]
    world.settings["markets"] = [{"symbol": "GBPUSD", "timeframe": "H1"}]
    with pytest.raises(InputError, match="position in EURUSD, which the broker no longer lists"):
        world.start()

    for folder in ("state", "logs"):
        shutil.rmtree(world.home.path / folder)
        (world.home.path / folder).mkdir()
    assert world.start().logged("model_adopted")
    assert not world.journal.note("pause")


def test_its_weights_do_not_replace_a_live_bots_own(tmp_path):
    rules = {"signal": QUICK_CROSS, "model": {"pretrain_bars": 0}}
    live = World(tmp_path, feed(generated(200), slippage_points=30), **rules)
    dry = World(tmp_path, feed(generated(200)), is_dry=True, **rules)
    for world in (live, dry):
        world.start().next_bar(120)
        world.stop()
    (own,), (paper,) = live.home.weights_files, dry.home.weights_files
    before = json.loads(own.read_bytes())["state"]
    assert json.loads(paper.read_bytes())["state"] != before
    shutil.copy(paper, own)
    live.start().stop()

    assert json.loads(own.read_bytes())["state"] == before
