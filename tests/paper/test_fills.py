"""What a paper trade pays, and where it ends: by hand, by the simulated broker, and on ticks."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bars_against_ticks import bars_of
from bot.market.symbols import Quote
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim import constants as mt5
from bot.sim.feed import Feed, Listing
from tests.faults.rules import net
from tests.live.trades import ENTRY_BAR, PIP, at, bid_at, both_sides, trade_bars
from tests.research.test_parity_on_ticks import real_ticks
from tests.world import BUY, EURUSD, QUICK_CROSS, SELL, feed, generated, scripted

QUIET = (1, -2, -1)


@pytest.fixture
def holding(make_world):
    """Start a dry run, and take it to just after its entry."""

    def start(bars, terms=None, **options):
        world = make_world(feed(bars, **(terms or {})), is_dry=True, **options).start()
        world.next_signal()
        assert len(world.paper.positions) == 1
        return world

    return start


@pytest.fixture
def never_asleep(monkeypatch):
    """A real bot polls all through the weekend that a test steps over."""
    monkeypatch.setattr("bot.paper.prices._BREAK_SECONDS", np.inf)


def ending(world):
    """Return the first paper position's exit: its price, its reason, and its bar from the entry."""
    deal = world.paper.deals_of(world.paper.deals[1].position_id)[-1]
    assert deal.entry == mt5.DEAL_ENTRY_OUT
    reason = {mt5.DEAL_REASON_SL: "stop", mt5.DEAL_REASON_TP: "target"}[deal.reason]
    return round(deal.price, 5), reason, (deal.time - world.paper.deals[1].time) // HOUR


def test_it_pays_spread_slippage_commission_and_swap_in_the_accounts_currency(holding):
    bars = scripted()
    bars["low"][ENTRY_BAR + 3 * 24] = 1.098  # on Thursday, after Wednesday's triple night
    terms = {"spec": replace(EURUSD, swap_long=-6), "profit_rate": 0.8}
    world = holding(bars, terms, costs={"commission_per_lot": 7, "slippage_points": 2})
    world.next_bar(3 * 24 + 1)

    # A lot risks (150 + 2 + 2 points) x 0.8 + 7 = 130.2, so 50 allows 0.38 lots.
    assert (world.event("opened")["lots"], world.event("opened")["price"]) == (0.38, 1.10012)
    move, commission, swap = -154 * 0.8 * 0.38, -7 * 0.38, -6 * 0.8 * 0.38 * (1 + 1 + 3)
    assert world.event("labelled")["profit"] == pytest.approx(move + commission + swap, abs=0.01)
    assert world.paper.balance == pytest.approx(10_000 + move + commission + swap, abs=0.01)


def test_without_a_setting_it_pays_the_commission_that_the_real_account_has_paid(make_world):
    world = make_world(feed(scripted(), commission_per_lot=12), is_dry=True)
    world.books.close(world.trade_by_hand(SELL, 1.0))
    world.start().next_signal()

    lots = world.event("opened")["lots"]
    assert lots == 0.30  # 0.5% of 9,978, over 150 + 12 a lot
    assert world.paper.deals[-1].commission == pytest.approx(-6 * lots)
    assert not world.logged("no_commission")


def test_it_warns_when_no_commission_is_known(holding):
    (warning,) = holding(scripted(), costs={}).logged("no_commission")

    assert "Set costs.commission_per_lot" in warning["message"]


@both_sides
@pytest.mark.parametrize("is_down", [False, True], ids=["between polls", "while down"])
@pytest.mark.parametrize(
    ("path", "pips", "reason"),
    [
        ([QUIET, (1, -16, -1), (30, -1, 5)], -15, "stop"),
        ([QUIET, (26, -2, -1), (1, -30, -5)], 25, "target"),
        ([QUIET, (26, -16, 20)], -15, "stop"),
    ],
    ids=["stop", "target", "both"],
)
def test_a_level_that_no_poll_saw_counts(holding, side, is_down, path, pips, reason):
    world = holding(trade_bars(side, *path))
    if is_down:
        world.kill()
    world.next_bar(40)
    if is_down:
        world.start()

    assert ending(world) == (at(side, pips), reason, 1)
    assert world.events("labelled")[0]["exit_reason"] == reason


@both_sides
def test_a_gap_fills_at_the_gap(holding, side):
    bars = trade_bars(side, QUIET, (-22, -30, -25))
    prices = [bid_at(side, pips) for pips in (-22, -30)]
    bars[["open", "high", "low"]][ENTRY_BAR + 1] = (prices[0], max(prices), min(prices))
    world = holding(bars)
    world.stop()
    world.next_bar(3)

    assert ending(world.start()) == (at(side, -22), "stop", 1)


@both_sides
def test_a_quote_past_the_stop_fills_there(holding, side):
    world = holding(trade_bars(side))
    world.quote(bid_at(side, -19))

    assert ending(world) == (at(side, -19), "stop", 0)


@both_sides
def test_prices_from_before_the_entry_do_not_count(make_world, side):
    world = make_world(feed(trade_bars(side, (30, -20, -1))), is_dry=True).start()
    world.to_the_bar_of_the_next_cross()
    world.exchange.next_bar()
    for pips in (30, -20, -1):
        world.exchange.set_price("EURUSD", bid_at(side, pips))
    world.wait(1)
    world.next_bar(2)

    assert len(world.paper.positions) == len(world.events("opened")) == 1


@both_sides
@pytest.mark.parametrize(("worst", "is_hit"), [(2, False), (1, True)])
def test_only_prices_after_a_stop_is_moved_can_hit_it(holding, side, worst, is_hit):
    world = holding(trade_bars(side, (20, -2, 18), (19, worst, 18)))
    world.next_bar()
    for pips in (2, 18):
        world.quote(bid_at(side, pips))
    broker = world.service.session.broker
    (held,) = broker.positions()
    assert broker.protect(held, at(side, 10), held.target).retcode == mt5.TRADE_RETCODE_DONE
    world.next_bar()

    assert bool(world.paper.positions) != is_hit
    if is_hit:
        assert ending(world) == (at(side, 10), "stop", 1)


@pytest.mark.parametrize("missing", ["the oldest", "the newest", "the middle", "all"])
def test_it_waits_for_bars_that_are_still_loading(holding, missing):
    world = holding(trade_bars(BUY, QUIET, QUIET, (1, -16, -1), QUIET, QUIET, (30, -1, 5)))
    terminal, rates = world.terminal, world.terminal._rates
    terminal.lose_broker()
    world.next_bar(8)
    terminal.regain_broker(bars_after=5 * (missing == "the newest"))
    stopped_in = world.exchange.feeds["EURUSD"].bars["time"][ENTRY_BAR + 2]
    if missing == "the middle":
        terminal._rates = lambda *args: (bars := rates(*args))[bars["time"] != stopped_in]
    world.faults.bars_downloaded = 4 if missing == "the oldest" else None
    world.faults.failing = {"copy_rates_from_pos"} if missing == "all" else set()
    world.wait(1, polls=3)

    assert len(world.paper.positions) == 1
    assert "EURUSD H1 bars" in world.logged("waiting")[-1]["message"]
    terminal._rates, world.faults.bars_downloaded, world.faults.failing = rates, None, set()
    world.wait(5)
    assert ending(world) == (at(BUY, -15), "stop", 2)


def test_a_hole_in_the_bars_is_doubted_after_a_sleep(holding):
    world = holding(trade_bars(BUY, QUIET, QUIET, (1, -16, -1), QUIET, QUIET, (30, -1, 5)))
    terminal, rates = world.terminal, world.terminal._rates
    world.wait(1, polls=2)
    stopped_in = world.exchange.feeds["EURUSD"].bars["time"][ENTRY_BAR + 2]
    for _ in range(8):
        world.exchange.next_bar()
    terminal._rates = lambda *args: (bars := rates(*args))[bars["time"] != stopped_in]
    ticks, terminal.copy_ticks_range = terminal.copy_ticks_range, lambda *_: ()
    world.wait(1)
    terminal._rates, terminal.copy_ticks_range = rates, ticks
    world.wait(1)

    assert ending(world) == (at(BUY, -15), "stop", 2)


def test_it_waits_a_minute_for_ticks_that_fail_and_then_uses_bars(holding):
    world = holding(trade_bars(BUY, QUIET, (1, -16, -1), QUIET))
    world.faults.failing = {"copy_ticks_range"}
    world.exchange.next_bar()
    world.next_bar()
    world.wait(50)
    assert len(world.paper.positions) == 1
    world.wait(11)
    assert ending(world) == (at(BUY, -15), "stop", 1)


def test_longer_bars_serve_where_the_terminal_keeps_too_few(holding):
    world = holding(trade_bars(BUY, *[QUIET] * 25, (1, -16, -1)))
    world.next_bar(23)
    world.stop()
    world.next_bar(30)
    world.terminal.maxbars = 20

    assert ending(world.start())[:2] == (at(BUY, -15), "stop")


@pytest.mark.parametrize("seconds", [HOUR, DAY / 2], ids=["at midnight", "later"])
@pytest.mark.usefixtures("never_asleep")
def test_nothing_is_closed_at_fridays_price_on_saturday(holding, seconds):
    bars = scripted()
    bars[["open", "high"]][ENTRY_BAR - 2 + 5 * 24] = (1.1009, 1.1009)
    world = holding(bars)
    world.next_bar(5 * 24 - 3)
    world.wait(seconds)
    world.ask("flatten")

    assert "market closed" in world.logged("close_failed")[0]["message"]
    world.next_bar()
    assert world.paper.deals[-1].price == 1.1009


@pytest.mark.parametrize(
    "risk",
    [{"max_positions": 3}, {"trail_atr": 1, "break_even_atr": 0.5, "max_bars": 6}],
    ids=["bracket", "exits"],
)
@pytest.mark.usefixtures("never_asleep")
def test_it_makes_the_trades_and_halts_of_a_live_bot(make_world, risk):
    def run(is_dry):
        terms = {"commission_per_lot": 7, "slippage_points": 2, "rollover_points": 20}
        spec = replace(EURUSD, swap_long=-6, swap_short=1)
        feeds = [
            feed(generated(200, seed=seed), replace(spec, name=name), **terms)
            for seed, name in enumerate(["EURUSD", "GBPUSD"])
        ]
        costs = {"commission_per_lot": 7, "slippage_points": 2}
        rules = {"signal": QUICK_CROSS, "model": {"pretrain_bars": 0}, "costs": costs, "risk": risk}
        world = make_world(*feeds, is_dry=is_dry, limits={"daily_loss_percent": 1.5}, **rules)
        world.start().next_bar(100)
        world.kill()
        world.next_bar(10)
        world.start().next_bar(80)
        unnumbered = {"position_id": None, "dry_run": None}
        return world, [event | unnumbered for event in world.events()]

    (live, expected), (dry, events) = run(is_dry=False), run(is_dry=True)

    assert events == expected
    assert dry.paper.balance == live.books.balance
    assert len(live.events("opened")) > 20
    assert "daily_loss_limit" in live.reasons


def test_on_real_ticks_each_exit_is_at_the_first_tick_that_reaches_a_level(make_world):
    ticks = real_ticks()
    ticks = ticks[ticks["time_msc"] < ticks["time_msc"][0] + 30 * HOUR * 1000]
    bars = bars_of(ticks, 60)
    quotes = [Quote(time / 1000, bid, ask) for time, bid, ask in ticks.tolist()]
    world = make_world(
        Feed(Listing(EURUSD), Timeframe.M1, bars, ticks=quotes),
        now=int(bars["time"][1200]),
        is_dry=True,
        signal=QUICK_CROSS,
        model={"pretrain_bars": 0},
        risk={"percent": 0.05, "max_positions": 3, "max_spread_atr": 9},
    ).start()
    for _ in range(3):
        world.wait(60, polls=80)
        world.kill()
        world.wait(HOUR / 2)
        world.start().wait(10)

    closed = [e for e in world.events("opened") if e["position_id"] not in world.paper.positions]
    for opened in closed:
        entry, left = world.paper.deals_of(opened["position_id"])
        side = BUY if opened["side"] == "buy" else SELL
        known = ticks["time_msc"] <= entry.time_msc
        assert entry.price == ticks["ask" if side is BUY else "bid"][known][-1]
        later = ticks[~known]
        prices = later["bid" if side is BUY else "ask"]
        stops = side * (prices - opened["stop"]) < PIP / 1000
        first = np.argmax(stops | (side * (prices - opened["target"]) > -PIP / 1000))
        price = prices[first] if stops[first] else opened["target"]
        assert (left.time, left.price) == (later["time_msc"][first] // 1000, price)
        assert net(left) == pytest.approx(
            side * (price - entry.price) * 1e5 * entry.volume, abs=0.01
        )
    assert len(closed) > 20
