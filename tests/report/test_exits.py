"""The report on trades that end by a moved stop or a rule, and on a model of R."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bot.api.backtest_text import backtest_text
from bot.cli.simulated_levels import poll_at_levels
from bot.config.market import Market
from bot.decision.planning import Terms
from bot.report.activity import MarketSection
from bot.report.fates import Fate
from bot.report.signals import signal_results
from bot.research.backtest.run import Backtest
from bot.research.backtest.summary import backtest_summary
from bot.research.market_data import MarketData, PastSignals
from tests.live.trades import until_answered
from tests.report.homes import GATED, report_on
from tests.report.pages import markets, markup
from tests.strategy.seven import rules
from tests.world import EURUSD, World, feed, generated

BARS = generated(before=900)
TRAILING = {"target_atr": None, "trail_atr": 1.5, "max_bars": 5}


def run(world, bars):
    until_answered(world.start())
    for _ in range(bars):
        world.next_bar()
        world.wait(0)
        poll_at_levels(world.service, world.exchange)
    world.wait(0)
    return report_on(world)


def market_data(section, market=None):
    last = BARS["time"].searchsorted(section.model.last_bar)
    return MarketData(market or section.market, Terms(EURUSD, 100_000.0, 0.0), BARS[: last + 2])


@pytest.fixture(scope="module")
def trailed(tmp_path_factory):
    """The world, its one section and its page."""
    world = World(tmp_path_factory.mktemp("home"), feed(BARS), **GATED, risk=TRAILING)
    report = run(world, 250)
    return world, report.sections[0], report.html()


def test_it_counts_the_exits_and_lists_the_moves_of_the_trade_log(trailed):
    world, section, page = trailed
    closes = [event for event in world.events("labelled") if event["taken"]]
    reasons = Counter(event["exit_reason"].replace("_", " ") for event in closes)
    moves = [(row.signal.id, move.stop) for row in section.rows for move in row.moves]

    assert {line[0]: int(line[1]) for line in section.exits[1:]} == reasons
    assert {"trailing stop", "max bars"} <= set(reasons)
    assert moves == [(event["signal_id"], event["stop"]) for event in world.events("stop_moved")]
    signals, drawn = (markets(page)[0][name] for name in ("signals", "moves"))
    is_real = signals["fate"][drawn["row"].astype(int)] == "taken"
    assert drawn["stop"][is_real].tolist() == [stop for _, stop in moves]
    assert set(drawn["reason"][is_real]) == set(drawn["reason"][~is_real]) == {"trailing stop"}


def test_a_planned_exit_of_any_kind_is_set_against_its_shadow(trailed):
    _, section, _ = trailed

    assert "The same, if closed another way, R" not in section.fills.measures
    assert section.fills.shortfalls == pytest.approx([0] * section.traded.trades, abs=0.01)


def test_a_model_of_r_is_shown_in_r_and_never_as_a_probability(trailed):
    world, section, page = trailed
    labelled = world.events("labelled")
    favoured = [event["r"] for event in labelled if event["expected_r"] > 0]
    squared_error = np.mean([(event["r"] - event["expected_r"]) ** 2 for event in labelled])

    assert f"a gain from {len(favoured)}, which made {np.mean(favoured):+.2f} R each" in page
    assert section.ablation()[0].loss == pytest.approx(squared_error)
    assert [row.score for row in section.rows] == [e["expected_r"] for e in world.events("signal")]
    assert {row.threshold for row in section.rows} == {0}
    assert "What signals made, by the R expected" in page
    assert not [word for word in ("robabilit", "og-loss", "AUC") if word in markup(page)]


def test_the_backtest_counts_its_exits_and_judges_a_model_of_r_in_r(trailed):
    backtest = Backtest(market_data(trailed[1]))
    summary, table = backtest_summary(backtest), backtest.signals()
    text = backtest_text(summary)
    exits = Counter(np.asarray(table["exit_reason"])[np.asarray(table["taken"])].tolist())

    assert summary["filtered"]["exits"] == exits
    assert f"{exits['trailing_stop']} trailing stop" in text
    assert f"a gain from {(np.asarray(table['expected_r']) > 0).sum()}, which made" in text
    assert "log-loss" not in text


def breakout(bars):
    """Every other bar has a level. Some stops lie beyond the next quote, which voids the trade."""
    hour, reach = bars.time // 3600, (bars.high - bars.low).rolling(5).mean()
    return {
        "buy_at": bars.high.where(hour % 2 == 0),
        "stop_long": (bars.low - reach).where(hour % 12 != 0, bars.high - 0.00002),
        "trail_long": bars.low - reach,
        "exit_long": hour % 5 == 0,
    }


LEVELS = rules(f"{__file__}:breakout", target_atr=None)


@pytest.fixture(scope="module")
def at_levels(tmp_path_factory):
    settings = GATED | LEVELS | {"gate": GATED["gate"] | {"margin": -0.03}}
    return run(World(tmp_path_factory.mktemp("home"), feed(BARS), **settings), 70).sections[0]


def test_shadow_trades_at_levels_are_those_of_the_service_and_the_backtest(at_levels):
    market = Market(symbol="EURUSD", timeframe="H1", **LEVELS)
    past = PastSignals(market_data(at_levels, market.with_columns(at_levels.market.columns)))
    rows = [
        row for row in at_levels.rows if row.signal.bar_time in at_levels.model.bars["time"][:-1]
    ]
    at = past.signals.bar_time.searchsorted([row.signal.bar_time for row in rows])
    found = signal_results(replace(at_levels.model, labels=[])).shadow
    labelled, every = [row for row in rows if row.label], found.r
    found = found[np.array([row.index for row in rows])]

    assert past.trades.is_void[at].any()
    assert found.r == pytest.approx(past.outcomes.r[at], abs=1e-6, nan_ok=True)
    assert [every[row.index] for row in labelled] == pytest.approx(
        [row.label.r for row in labelled], abs=0.01
    )
    assert found.entry_delay.any()
    assert (found.entry_time == past.outcomes.entry_time[at]).all()
    assert (found.entry_delay == past.outcomes.entry_delay[at]).all()


def test_a_bar_that_is_partly_out_of_hours_counts_on_neither_side_of_the_gate(at_levels):
    """A level's time is known if it was traded, but not if the gate refused it."""
    hours = [f"{hour:02}:10-{hour:02}:50" for hour in range(24)]
    risk = type(at_levels.market.risk)(target_atr=None, trading_hours=hours)
    starts = [replace(s, market=s.market.changed(risk=risk)) for s in at_levels.model.starts]
    section = MarketSection(replace(at_levels.model, starts=starts))

    assert at_levels.counts[Fate.TAKEN]
    assert section.traded == at_levels.traded
    assert " passed and 0 refused" in section.verdict.grounds
    assert section.verdict.grounds.startswith("0 passed")
