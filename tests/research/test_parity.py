"""A backtest writes the trade log that the service writes on the simulated terminal."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bot.cli.demo_run import run_demo
from bot.config.settings import DEFAULTS, LimitSettings
from bot.market.symbols import SwapUnit
from bot.research.backtest.run import Backtest
from bot.research.backtest.summary import backtest_summary
from bot.research.backtest.timeline import DEFAULT_RULES, AccountRules
from bot.research.backtest.trade_log import trade_events
from tests.research.markets import SPEC, history, real_file, synthetic, with_gaps
from tests.strategy.seven import SEVEN

COSTS = {"commission_per_lot": 7, "swap_points": 6, "slippage_points": 3}
LABELS = ["profit", "cost_adjusted", "triple_barrier", "r_multiple"]
EAGER = {"min_labels": 10, "margin": -0.02}


def compare(past, folder, rules=DEFAULT_RULES):
    served = run_demo(DEFAULTS, past, True, folder, lambda: None, rules)
    log = (folder / "logs" / "trades.jsonl").read_text(encoding="utf-8").splitlines()
    run = Backtest(past, rules=rules, with_events=True)
    for ours, theirs in zip(trade_events(run), map(json.loads, log), strict=True):
        assert ours.keys() - {"backtest"} == theirs.keys() - {"synthetic"}
        unlike = {"timestamp", "position_id", "backtest"}
        for key in ours.keys() - unlike:
            assert ours[key] == pytest.approx(theirs[key], abs=1e-6), (key, theirs)
    result = backtest_summary(run)
    for key in ("trades", "total_r", "final_equity", "max_drawdown_percent"):
        assert result["filtered"][key] == pytest.approx(served["filtered"][key], abs=1e-3), key
    assert result["filtered"]["halts"] == served["filtered"]["halts"]
    assert result["model"]["auc"] == pytest.approx(served["model"]["auc"], abs=1e-3)
    assert result["filtered"]["trades"] > 10
    return run.markets[0]


@pytest.mark.parametrize("learner", ["bayes", "sgd"])
def test_the_same_decisions_on_real_bars(tmp_path, learner):
    file = real_file("EURUSD_H1_2015-2022")
    compare(history(file.bars[:2000], file.spec, model={"kind": learner}, gate=EAGER), tmp_path)


@pytest.mark.parametrize("name", SEVEN)
def test_the_same_events_for_seven_common_strategies_on_real_bars(tmp_path, name):
    file, length = real_file("EURUSD_H1_2015-2022"), 2000 if name == "big_bar" else 1300
    gate = {"min_labels": 3, "margin": -0.04}
    compare(history(file.bars[:length], file.spec, costs=COSTS, gate=gate, **SEVEN[name]), tmp_path)


@pytest.mark.parametrize("positions", [1, 3])
def test_the_same_events_with_every_exit_that_the_settings_give(tmp_path, positions):
    risk = {"stop_atr": 2, "target_atr": 4, "trail_atr": 2.5, "break_even_atr": 1, "max_bars": 12}
    risk |= {
        "close_on_opposite": True,
        "flat_hours": ["Fri 20:30-24:00"],
        "max_positions": positions,
    }
    rules = {"signal": {"fast": 3, "slow": 9}, "gate": {"min_labels": 5, "margin": -0.04}}
    past = history(with_gaps(synthetic(1300)), risk=risk, costs=COSTS, **rules)

    assert set(compare(past, tmp_path).account.trades().exit_reason) >= {
        *("stop", "target", "trailing_stop", "break_even"),
        *("max_bars", "opposite_signal", "flat_hours"),
    }


def test_the_demo_halts_as_the_backtest_does_by_another_zones_days(tmp_path):
    limits = LimitSettings(daily_loss_percent=1.1, reset_zone="Asia/Tokyo", reset_time="20:00")
    bars = synthetic(1700)[-900:]  # across New York's change of clocks
    past = history(with_gaps(bars), signal={"fast": 3, "slow": 7}, gate={"threshold": 0})
    skips = compare(past, tmp_path, AccountRules(30_000, limits, enforces_limits=True)).skips()

    assert any("until the day's reset" in skip.detail for skip in skips.values())


@pytest.mark.slow
def test_the_same_decisions_on_a_year_of_gold_with_costs(tmp_path):
    file = real_file("XAUUSD_H1_2021-2026")
    compare(history(file.bars[-6500:], file.spec, costs=COSTS, gate=EAGER), tmp_path)


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    ("learner", "costs"), [("bayes", COSTS), ("sgd", {})], ids=["bayes", "sgd"]
)
def test_the_same_labels_in_the_same_order_when_gaps_close_positions(
    tmp_path, learner, label, costs
):
    rules = {"model": {"kind": learner}, "label": {"kind": label}, "costs": costs}
    if label == "triple_barrier":
        rules["label"] |= {"max_bars": 6, "stop_atr": 2}
    gate = {"min_labels": 5, "margin": -0.25 if label == "triple_barrier" else -0.1}
    past = history(with_gaps(synthetic(800)), signal={"fast": 3, "slow": 7}, gate=gate, **rules)
    trades = compare(past, tmp_path).account.trades()
    assert (trades.held_until == trades.exit_time)[trades.is_closed].any()


def test_the_same_sizes_and_refusals_with_several_positions_and_the_symbols_swap(tmp_path):
    spec = replace(
        SPEC, swap_long=-4, swap_short=1.5, swap_unit=SwapUnit.PERCENT_A_YEAR, stops_level=190
    )
    risk = {"percent": 7, "max_positions": 3, "trading_hours": ["02:00-22:00"]}
    past = history(
        with_gaps(synthetic(1300), seed=1),
        spec,
        signal={"fast": 2, "slow": 5},
        gate={"threshold": 0},
        risk=risk | {"max_spread_atr": 0.065},
        costs={"commission_per_lot": 7},
    )
    assert {skip.reason for skip in compare(past, tmp_path).skips().values()} >= {
        "max_positions",
        "not_enough_margin",
        "outside_trading_hours",
        "spread_too_wide",
        "stops_too_close",
    }


@pytest.mark.slow
def test_the_same_reset_when_the_alarm_sounds(tmp_path):
    model = {"kind": "sgd", "learning_rate": 0.002, "reset_on_alarm": True}
    past = history(synthetic(1900).copy(), signal={"fast": 1, "slow": 2}, model=model, gate=EAGER)
    run = Backtest(past).markets[0]
    bar, won = run.past.signals.bar, run.outcomes().r > 0
    # Volume gives the winners away, and later the losers.
    past.bars["tick_volume"][bar] = np.where(won == (bar < 1100), 9000, 1)
    assert compare(past, tmp_path).sieve.resets
