"""Three markets on one account trade and halt as the service does on the simulated terminal."""

import json
from dataclasses import replace

import pytest

from bot.cli.simulated_levels import poll_at_levels
from bot.cli.wiring import open_home, serving
from bot.config.settings import LimitSettings, ServiceSettings, Settings, TerminalSettings
from bot.decision.planning import spread_terms
from bot.fills.spreads import asks, spreads
from bot.market.account import AccountTerms
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.market.zones import Zone
from bot.ops.home import Home, HomeKind
from bot.research.backtest.run import Backtest
from bot.research.backtest.summary import backtest_summary
from bot.research.backtest.timeline import AccountRules
from bot.research.backtest.trade_log import trade_events
from bot.sim.exchange import Exchange
from bot.sim.feed import Feed
from bot.sim.generated import Edge, generate, weekday_times
from bot.sim.terminal import SimulatedTerminal
from bot.sim.worlds import listing_for
from tests.research.markets import SPEC, history, real_file, with_gaps
from tests.strategy.seven import SEVEN
from tests.strategy.seven import rules as rules_of

COSTS = {"commission_per_lot": 7, "swap_points": 6, "slippage_points": 3}
QUICK = {
    "signal": {"fast": 3, "slow": 7},
    "gate": {"min_labels": 3, "margin": -0.3},
    "model": {"pretrain_bars": 0},
    "costs": COSTS,
}
SIMULATED_ZONE = Zone("UTC", 2 * HOUR)


def serve(datas, rules, home):
    """Run the service on all the markets at once. Return its trade log, halts and equity.

    The last market must be open at each midnight. A shut one's last quote would hold the service's
    clock back by a second, and here the next poll is a whole bar away.
    """
    feeds, halts = [], []
    for data in datas:
        market, terms, bars = data.market, data.terms, data.bars
        spread = spreads(bars, spread_terms(market, terms))
        listing = listing_for(terms.spec, market.costs, terms.lot_value)
        feeds.append(Feed(listing, market.timeframe, bars, asks(bars, spread), spread.jump))
    exchange = Exchange(feeds, now=int(datas[0].bars["time"][0]))
    terminal = SimulatedTerminal(exchange.open_account(rules.balance, **datas[0].account._asdict()))
    settings = Settings(
        home=str(home),
        markets=[data.market for data in datas],
        terminal=TerminalSettings(simulated=True),
        limits=rules.limits,
        service=ServiceSettings(checkpoint_seconds=90 * DAY),
    )

    def listen(event):
        if event["event"] == "halted":
            halts.append((exchange.now, event["reason"]))

    with (
        Home(home).claim(HomeKind.DEMO),
        open_home(settings, exchange, HomeKind.DEMO, listeners=[listen]) as store,
        serving(settings, terminal, exchange, store) as bot,
    ):
        for runner in bot.runners.values():
            runner.lookahead.has_passed = True
        bot.step()
        equity = []
        while True:
            bot.step()
            equity.append(terminal.books.equity)
            poll_at_levels(bot, exchange)
            if not exchange.next_bar():
                break
    log = (home / "logs" / "trades.jsonl").read_text(encoding="utf-8").splitlines()
    return [*map(json.loads, log)], halts, equity


def compare(datas, home, balance=25_000, **limits):
    rules = AccountRules(balance, LimitSettings(**limits), True, zone=SIMULATED_ZONE)
    log, halts, equity = serve(datas, rules, home)
    run = Backtest(*datas, rules=rules, with_events=True)
    events = trade_events(run)
    for name in ("signal", "opened", "stop_moved", "labelled"):
        ours, theirs = (
            sorted((e for e in each if e["event"] == name), key=lambda e: e["symbol"])
            for each in (events, log)
        )
        for our, their in zip(ours, theirs, strict=True):
            for key in our.keys() - {"timestamp", "position_id", "backtest"}:
                assert our[key] == pytest.approx(their[key], abs=1e-6), (key, their)
    opened = ([e["signal_id"] for e in each if e["event"] == "opened"] for each in (events, log))
    assert next(opened) == next(opened)
    assert run.filtered.halts == halts
    assert run.filtered.curve.equity.tolist() == pytest.approx(equity, abs=0.05)
    return backtest_summary(run)


def three_markets(hours=800, timeframes=("H1", "H1", "H1"), seed=0, **rules):
    """The first takes holidays, and the second a daily break."""
    datas = []
    for number, (symbol, name) in enumerate(zip(("A", "B", "C"), timeframes, strict=True)):
        timeframe = Timeframe(name)
        times = weekday_times(timeframe, 0, hours * HOUR // timeframe.seconds)
        bars = with_gaps(generate(times, seed + number, Edge(0)), seed + number)
        is_shut = (times // DAY % 14 == 0, times % DAY == 23 * HOUR, times < 0)[number]
        is_shut[:50] = is_shut[-50:] = False
        data = history(bars[~is_shut], replace(SPEC, name=symbol), **QUICK | rules)
        datas.append(data._replace(market=data.market.changed(timeframe=timeframe)))
    return datas


def reasons(summary):
    return {halt["reason"] for halt in summary["filtered"]["halts"]}


def test_three_markets_give_the_services_trades_and_halts(tmp_path):
    datas = three_markets(seed=20, risk={"percent": 0.6, "max_positions": 2})
    summary = compare(datas, tmp_path, daily_loss_percent=2.2, drawdown_percent=6)

    assert reasons(summary) == {"daily_loss_limit", "drawdown_limit"}
    assert summary["skipped"].keys() >= {"open_risk_limit", "daily_loss_limit", "drawdown_limit"}
    assert summary["filtered"]["trades"] > 40


def test_a_halt_closes_the_same_positions_by_another_zones_days(tmp_path):
    risk = {"percent": 0.5, "stop_atr": 2, "trail_atr": 2, "max_bars": 9, "target_atr": 5}
    datas = three_markets(seed=3, risk=risk)
    day = {"reset_zone": "America/New_York", "reset_time": "09:30"}
    summary = compare(datas, tmp_path, daily_loss_percent=1.1, close_positions=True, **day)

    assert summary["filtered"]["exits"].keys() >= {"bot", "max_bars", "trailing_stop"}


@pytest.mark.slow
def test_markets_of_different_timeframes_share_the_margin(tmp_path):
    datas = three_markets(1500, ("H1", "H1", "H4"), seed=6, risk={"percent": 0.8})
    datas = [data._replace(account=AccountTerms(leverage=5, netting=True)) for data in datas]
    summary = compare(datas, tmp_path, daily_loss_percent=2, drawdown_percent=None)

    assert summary["skipped"].keys() >= {"not_enough_margin", "symbol_in_use", "daily_loss_limit"}
    assert all(market["trades"] for market in summary["filtered"]["splits"]["market"].values())


# One side only, as a backtest and the service differ on a bar that reaches both levels.
BREAKOUT = "def breakout(bars):\n    return {'buy_at': bars.high.rolling(5).max() * 1.0001}\n"


@pytest.mark.slow
@pytest.mark.parametrize("at_levels", [False, True], ids=["trailing", "at_levels"])
def test_three_real_markets_give_the_services_trades_and_halts(tmp_path, at_levels):
    (file := tmp_path / "own.py").write_text(BREAKOUT, encoding="utf-8")
    # Bars do not show the spread at a level, so it is left out.
    levels = rules_of(f"{file}:breakout") | {"costs": COSTS | {"spread_points": 0}}
    strategy = levels if at_levels else SEVEN["channel"]
    files = [real_file(f"{name}_H1_2021-2026") for name in ("XAUUSD", "EURUSD", "GBPUSD")]
    start, end = files[0].bars["time"][[0, 550 if at_levels else 800]]
    rules = {key: QUICK[key] for key in ("gate", "model", "costs")} | strategy
    datas = [
        history(f.bars[(f.bars["time"] >= start) & (f.bars["time"] <= end)], f.spec, **rules)
        for f in files
    ]
    summary = compare(datas, tmp_path / "home", open_risk_percent=1.2, daily_loss_percent=1.2)

    assert summary["skipped"].keys() >= {"open_risk_limit", "daily_loss_limit"}
