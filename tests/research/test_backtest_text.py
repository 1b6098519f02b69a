"""What a backtest says beside its answer, so that the answer does not mislead."""

import re
from dataclasses import replace

import numpy as np
import pytest

import tradesieve
from bot.cli.demo import _trades
from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.timeframes import DAY, iso
from bot.research.backtest.text import figure_rows
from tests.research.markets import SPEC, synthetic
from tests.world import BUY, HISTORY, scripted

EAGER = {"signal": {"fast": 3, "slow": 7}}
EVERY = EAGER | {"gate": {"threshold": 0}}


@pytest.fixture
def run(tmp_path):
    def backtest(*markets, settings=EVERY, spec=SPEC, **options):
        paths = [tmp_path / f"{symbol}_H1.csv" for symbol in "AB"[: len(markets)]]
        for path, bars in zip(paths, markets, strict=True):
            export(path, bars, SpecFile(replace(spec, name=path.name[0]), spec.contract_size))
        result = tradesieve.backtest(paths, settings=settings, **options)
        return result, " ".join(str(result).split())

    return backtest


@pytest.mark.parametrize("limits", [False, True])
def test_a_limit_that_refuses_every_trade_is_named(run, limits):
    _, text = run(synthetic(1000), settings=EVERY | {"risk": {"percent": 2.5}}, limits=limits)

    assert re.search("open_risk_percent (would have )?refused every trade", text)
    assert "never" not in text
    assert ("nothing was traded: limits.open_risk_percent left no room" in text) == limits


def test_the_first_trade_that_the_daily_limit_refuses_is_dated(run):
    """After one loss of 0.5%, a day has no room for another, yet never reaches 0.8%."""
    settings = EVERY | {"limits": {"daily_loss_percent": 0.8}, "risk": {"max_positions": 1}}
    (free, text), (bound, _) = (
        run(synthetic(1500), settings=settings, limits=on, balance=1e5) for on in (False, True)
    )
    day = free.signals.entry_time[free.signals.taken != bound.signals.taken].iloc[0][:10]

    assert f"would have been refused by limits.daily_loss_percent, first on {day}" in text


@pytest.mark.parametrize("limits", [False, True])
@pytest.mark.parametrize(("low", "is_passed"), [(1.0951, True), (1.0981, False)])
def test_a_dip_past_a_limit_inside_a_bar_is_told(run, limits, low, is_passed):
    """A lot, bought at 1.1001, dips by 500 or 200 from a peak of 13,000 or so."""
    bars = scripted(sides=(BUY,))
    for name in ("open", "high", "low", "close"):
        bars[name][HISTORY + 3 :] = 1.13
    bars["low"][HISTORY + 30] = low + 0.03
    settings = {
        "gate": {"threshold": 0},
        "risk": {"percent": 50, "stop_atr": 1, "target_atr": 50},
        "limits": {"daily_loss_percent": 3, "drawdown_percent": 3.5},
    }
    _, text = run(bars, settings=settings, spec=replace(SPEC, volume_max=1.0), limits=limits)
    day = iso(bars["time"][HISTORY + 30])[:10]

    assert (f"run's loss on {day} passed the daily limit of 3%" in text) == is_passed
    assert ("run's drawdown passed the limit of 3.5%" in text) == is_passed
    assert ("never" in text) != is_passed


def test_signals_too_large_for_the_balance_are_counted_beside_the_answer(run, tmp_path):
    result, text = run(synthetic(2000), balance=400, out=tmp_path / "page.html")
    count = result.summary["unfiltered"]["skipped"]["below_minimum_lot"]
    page, said = (tmp_path / "page.html").read_text("utf-8"), "because the smallest lot would risk"

    assert f"{count} signals in the unfiltered run, {said}" in text
    assert said in page
    assert f"below_minimum_lot</th><td>{count}</td><td>{count}</td>" in page
    assert said not in run(synthetic(2000))[1]
    assert "nothing was traded: the smallest lot" in run(synthetic(2000), balance=10)[1]


def test_the_filters_warm_up_is_dated(run, tmp_path):
    result, text = run(synthetic(5000), settings=EAGER)
    first_judged = result.signals.iloc[result.summary["skipped"]["warming_up"]]

    assert f"still learning, and traded nothing, until {first_judged.bar_time[:10]}" in text
    assert (
        "nothing was traded: the filter was still learning" in run(synthetic(900), settings={})[1]
    )
    assert "learning" not in run(synthetic(900))[1]


def test_the_idle_months_after_a_halt_are_counted(run):
    settings, bars = EVERY | {"limits": {"drawdown_percent": 2}}, synthetic(4000, edge=0)
    result, text = run(bars, settings=settings, limits=True)
    last_exit = np.datetime64(result.signals.query("taken").exit_time.max(), "s").astype(int)
    months = int((bars["time"][-1] - last_exit) / DAY / 30.44)

    assert f"its ratios include {months} months at the end with no trading" in text
    assert "no trading" not in run(bars, settings=settings)[1]


def test_the_profit_factor_in_money_agrees_with_the_account(run):
    found = run(synthetic(1500), settings=EVERY | {"risk": {"percent": 5}})[0].summary["filtered"]
    won = found["mean_win"] * found["win_rate"] * found["trades"]

    assert found["money_profit_factor"] == pytest.approx(won / (won - found["net_profit"]))


def test_files_of_different_periods_get_a_note(run):
    bars = synthetic(2400)
    (early, _), (apart, _) = run(bars, bars[:1200]), run(bars[:1000], bars[1400:])
    (note,) = early.summary["notes"]

    assert f"B H1 ends on {iso(bars['time'][1199])[:10]}" in note
    assert re.search("together for only (49|50|51)% of the time", note)
    assert "never all trade together" in apart.summary["notes"][0]
    assert run(bars, bars[:2300])[0].summary["notes"] == []


def test_the_challenge_says_what_its_chances_rest_on(run):
    markets = [{"symbol": "A", "timeframe": "H1"}, {"symbol": "B", "timeframe": "H1"}]
    markets[1]["risk"] = {"percent": 1}
    settings = EVERY | {"markets": markets, "challenge": {"days": 30}}
    _, text = run(synthetic(1200), synthetic(1200, 1), settings=settings)

    assert "At 1% risk the filtered run passes" in text
    assert "The risk named is your largest risk.percent" in text
    assert "too short to show an edge, so these chances assume none" in text
    assert text.index("No commission") < text.index("With the filter")


def test_no_figure_is_a_negative_zero(run):
    summary = run(synthetic(900))[0].summary
    summary["filtered"] |= dict.fromkeys(("mean_r", "sharpe", "worst_day_percent"), -1e-6)

    assert not [row for row in figure_rows(summary) if re.fullmatch(r"-0\.0+", row[1])]


def test_a_demo_gives_no_figures_for_no_trades():
    assert _trades({"trades": 0, "win_rate": None, "mean_r": None, "total_r": 0.0}) == "none"
