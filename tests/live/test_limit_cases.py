"""The loss limits hold with stops still to be hit, misdated quotes and exchange accounts."""

from dataclasses import replace

import pytest

from bot.market.symbols import SymbolSpec
from bot.market.timeframes import DAY, HOUR
from bot.sim import constants as mt5
from bot.sim.generated import MONDAY_2010
from tests.live.test_limits import DAILY, DRAWDOWN, is_halted, lose
from tests.world import BUY, EURUSD, SELL, feed, scripted

SHARE = SymbolSpec("ACME", 2, 0.01, 1.0, volume_min=1, volume_max=10_000, volume_step=1)
GBPUSD = replace(EURUSD, name="GBPUSD")


def with_a_quiet_gbpusd(make_world, atr=0.001, **settings):
    """The bot trades EURUSD alone. GBPUSD stays at 1.3000, and each day's range is `atr`."""
    bars = scripted(1.3 + atr / 4, atr, spread=10)
    bars["open"] = bars["close"] = 1.3
    markets = [{"symbol": "EURUSD", "timeframe": "H1"}]
    return make_world(feed(scripted()), feed(bars, GBPUSD), markets=markets, **settings)


@pytest.mark.parametrize(
    ("lost", "reason"), [(295, "daily_loss_limit"), (252, "daily_loss_limit"), (251, "accepted")]
)
def test_f26_no_entry_unless_its_stop_fits_under_the_daily_limit(make_world, lost, reason):
    world = make_world(limits=DAILY).start()
    lose(world, lost)
    world.next_signal()  # 0.32 lots, which lose 48.00 at their stop
    for held in world.positions:
        world.quote(held.stop)

    assert world.reasons == [reason]
    assert world.books.equity > 9_700
    assert not is_halted(world)


@pytest.mark.parametrize(
    ("opened_at", "stop", "reason"),
    [
        (1.3010, 1.2986, "accepted"),  # 100 is lost, 140 can follow, and 49.50 on the new trade
        (1.3010, 1.2984, "daily_loss_limit"),
        (1.2990, 1.2966, "accepted"),  # 100 is gained, and 340 can be lost from there
        (1.2990, 1.2964, "daily_loss_limit"),
    ],
)
def test_f26_an_open_stop_counts_from_the_current_price(make_world, opened_at, stop, reason):
    world = with_a_quiet_gbpusd(make_world, limits=DAILY | {"open_risk_percent": None}).start()
    world.trade_by_hand(BUY, 1.0, "GBPUSD", stop=stop).price = opened_at
    world.next_signal()

    assert world.reasons == [reason]


def test_f26_the_bots_own_stops_count_too(make_world):
    feeds = [feed(scripted(), replace(EURUSD, name=name)) for name in "ABC"]
    world = make_world(*feeds, limits=DAILY).start()
    lose(world, 180)
    world.next_signal()

    assert world.reasons == ["accepted", "accepted", "daily_loss_limit"]  # 180 + 3 x 48 is 324


@pytest.mark.parametrize(
    ("limits", "days_range", "reason"),
    [
        (DAILY | {"open_risk_percent": None}, 0.0023, "accepted"),  # 10 + 230 + 49.50 of 300
        (DAILY | {"open_risk_percent": None}, 0.0025, "daily_loss_limit"),
        (DAILY, 0.0013, "accepted"),  # 10 + 130 + 49.50 of 199.80
        (DAILY, 0.0015, "open_risk_limit"),
    ],
)
@pytest.mark.parametrize("side", [BUY, SELL])
def test_f26_a_position_with_no_stop_counts_as_a_days_range(
    make_world, side, limits, days_range, reason
):
    world = with_a_quiet_gbpusd(make_world, days_range, limits=limits).start()
    world.trade_by_hand(side, 1.0, "GBPUSD")
    world.next_signal()

    assert world.reasons == [reason]


def test_f26_no_room_under_the_drawdown_limit_is_its_halt_and_resume_ends_it(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL])), limits=DRAWDOWN).start()
    lose(world, 980)
    world.next_signal()
    assert is_halted(world)
    world.restart()
    world.ask("resume")
    world.next_signal()

    assert world.reasons == ["drawdown_limit", "accepted"]


def test_f26_room_taken_by_an_open_position_comes_back_without_resume(make_world):
    world = make_world(feed(scripted(sides=[BUY, SELL])), limits=DRAWDOWN).start()
    lose(world, 900)
    held = world.trade_by_hand(BUY, 0.1, stop=1.09)
    world.next_signal()
    world.books.close(held)
    world.next_signal()

    assert (world.reasons, world.logged("halted")) == (["drawdown_limit", "accepted"], [])


@pytest.mark.parametrize("ahead", [DAY, HOUR, 400 * DAY])
@pytest.mark.parametrize("moment", ["running", "starting", "reconnecting"])
def test_f24_a_quote_stamped_ahead_ends_no_daily_halt(make_world, ahead, moment):
    world = make_world(limits=DAILY).start()
    lose(world, 300)
    world.wait(23.5 * HOUR)
    if moment == "starting":
        world.stop()
        world.launch()
    elif moment == "reconnecting":
        world.terminal.restart()
        world.wait(1)
    world.wait(6)
    world.exchange.wait(1)
    world.terminal.misstamp_quote("EURUSD", ahead)
    world.wait(0, polls=3)
    world.wait(5, polls=12)
    assert world.logged("halted_over") == []
    world.wait(HOUR)

    assert not is_halted(world)


def test_f24_minutes_of_quotes_a_day_ahead_neither_end_a_halt_nor_lose_an_order(make_world):
    world = make_world(limits=DAILY).start()
    world.next_order(mt5.TRADE_RETCODE_TIMEOUT, after=200, bare=True)
    world.next_signal()
    lose(world, 300)
    world.terminal.misstamp_quote("EURUSD", DAY, lasts=300)
    world.wait(10, polls=40)

    assert is_halted(world)
    assert world.event("opened")["position_id"] == world.position.id


def test_f24_a_restart_among_misdated_quotes_ends_no_halt(make_world):
    world = make_world(limits=DAILY).start()
    lose(world, 300)
    world.terminal.misstamp_quote("EURUSD", DAY, lasts=100)
    world.restart()
    world.wait(10, polls=20)

    assert world.logged("halted_over") == []


@pytest.mark.parametrize("by", [DAY, -DAY])
def test_f24_a_signal_waits_out_a_misdated_quote(world, by):
    world.to_the_bar_of_the_next_cross()
    world.exchange.next_bar()
    world.terminal.misstamp_quote("EURUSD", by)
    world.wait(0)
    assert world.sent == []
    world.wait(1)

    assert (world.reasons, len(world.positions)) == (["accepted"], 1)


def exchange_account(make_world, side):
    """Each trade is 33 shares at about 100, with a stop 1.50 away."""
    shares = [feed(scripted(100, 1, [side], 1), replace(SHARE, name=name)) for name in "AB"]
    return make_world(*shares, account={"exchange_model": True}, limits={})


@pytest.mark.parametrize("side", [BUY, SELL])
def test_f27_cash_paid_or_taken_for_shares_is_no_loss(make_world, side):
    world = exchange_account(make_world, side).start()
    world.next_signal()
    assert world.terminal.account_info().balance == pytest.approx(10_000 - side * 6_600, abs=1)
    world.wait(HOUR, polls=30)
    world.restart()
    for held in world.positions:
        world.books.close(held)
    world.wait(1)

    assert [request.volume for request in world.sent] == [33, 33]
    assert world.logged("halted") == world.logged("waiting") == []


@pytest.mark.parametrize("bought_first", [False, True])
@pytest.mark.parametrize(("price", "halts"), [(94.2, False), (93.7, True)])
def test_f27_the_daily_limit_follows_equity(make_world, bought_first, price, halts):
    world = exchange_account(make_world, BUY)
    if not bought_first:
        world.start()
    world.trade_by_hand(BUY, 50, "A")  # at 99.76, so 3% is lost at 93.76
    world.quote(price)
    world.restart()

    assert is_halted(world) == halts


@pytest.mark.parametrize("transfer", [-4000, 4000])
def test_f27_a_transfer_whose_deal_is_late_moves_no_limit(make_world, transfer):
    world = exchange_account(make_world, BUY).start()
    world.wait(HOUR)
    world.faults.history_delay = 30
    world.trade_by_hand(BUY, 50, "A")
    world.wait(10)
    world.books.transfer(transfer)
    world.wait(5, polls=20)
    lose(world, world.books.equity * 0.029)
    world.wait(60)
    assert world.logged("halted") == []
    lose(world, world.books.equity * 0.002)
    world.wait(60)

    assert is_halted(world)


@pytest.fixture
def before_midnight(make_world):
    """A bot at 22:00 whose signal comes at midnight, on quotes that are stamped 2 s early."""
    bars = scripted()
    bars["time"] += 22 * HOUR
    world = make_world(feed(bars), now=MONDAY_2010 + 22 * HOUR + 10, limits=DAILY)
    quote = world.terminal._quote
    world.terminal._quote = lambda name: replace(quote(name), time=quote(name).time - 2)
    return world.start()


def test_an_entry_at_midnight_has_the_new_days_room_though_quotes_lag(before_midnight):
    world = before_midnight
    lose(world, 280)
    world.next_signal()

    assert world.reasons == ["accepted"]


def test_a_loss_at_midnight_is_the_new_days_though_quotes_lag(before_midnight):
    world = before_midnight
    world.ask("pause")
    world.next_bar()
    world.exchange.next_bar()
    lose(world, 250)
    world.wait(5)
    lose(world, 60)

    assert is_halted(world)


def test_a_gain_that_the_broker_books_by_reopening_at_midnight_starts_the_day(before_midnight):
    world = before_midnight
    world.ask("pause")
    world.next_bar()
    held = world.trade_by_hand(BUY, 1.0)
    held.price -= 0.002  # about 200 ahead
    world.exchange.next_bar()
    world.books.roll_over(held)
    world.wait(5)
    world.books.close(world.position)
    lose(world, 320)

    assert is_halted(world)
