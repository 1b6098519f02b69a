from dataclasses import replace

import numpy as np
import pytest

from benchmarks.verdict import ten_years
from bot.evaluation.statistics import within_limit
from bot.evaluation.verdict import judge
from bot.fills.outcomes import Outcomes
from bot.research.replay import Opinions
from bot.research.walkforward.fold_checks import fold_rows
from bot.research.walkforward.protocol import Fold
from bot.research.walkforward.run import walk_forward
from bot.research.walkforward.sensitivity import cost_stress, threshold_sweep


def trades(kept, results, lasts=0.5):
    times, r = np.arange(len(results)), np.array(results, float)
    outcomes = Outcomes.of(entry_time=times, exit_time=times, held_until=times + lasts, r=r)
    return outcomes, np.array(kept, bool)


def skilled(gain, cost=0.0, count=1000):
    random = np.random.RandomState(0)
    kept = random.rand(count) < 0.4
    return trades(kept, random.normal(gain * kept - cost, 1))


@pytest.mark.parametrize(("kind", "verdict"), [("edge", "ready"), ("no edge", "not_ready")])
def test_a_planted_edge_is_found_and_none_is_found_without_one(kind, verdict):
    assert walk_forward(ten_years(kind, seed=0)).result["verdict"] == verdict


def test_the_p_value_is_that_of_vetoing_as_many_at_random():
    given, random = skilled(0.02), np.random.RandomState(1)
    r, found = given[0].r, judge(*given)
    lifts = np.array([random.permutation(r)[: found.kept].mean() - r.mean() for _ in range(5000)])
    assert 0.01 < found.p_value < 0.5
    assert found.p_value == pytest.approx((lifts >= found.lift).mean(), abs=0.015)


def test_copies_of_a_trade_open_at_the_same_time_are_no_more_evidence():
    once, kept = skilled(0.02)
    alone, copied = judge(once, kept), judge(Outcomes.joined([once] * 5), np.tile(kept, 5))
    assert copied.p_value == pytest.approx(alone.p_value, abs=0.005)
    assert copied.mean_r_interval == pytest.approx(alone.mean_r_interval, abs=0.001)


def test_overlapping_trades_kept_in_runs_are_seldom_significant_by_chance():
    random, allowed, ignored = np.random.RandomState(2), [], []
    for _ in range(200):
        results = np.convolve(random.normal(size=809), np.ones(10), "valid")
        kept = np.repeat(random.rand(40) < 0.5, 20)
        allowed.append(judge(*trades(kept, results, lasts=9.5)).p_value < 0.05)
        ignored.append(judge(*trades(kept, results)).p_value < 0.05)
    assert np.mean(allowed) < 0.09 < 0.2 < np.mean(ignored)


def test_one_lucky_trade_is_no_edge():
    results = np.tile([0.1, -0.1], 500)
    results[0] = 500
    assert judge(*trades(np.arange(1000) < 40, results)).verdict == "not_ready"


def test_each_market_tried_raises_the_bar():
    alone, of_many = judge(*skilled(0.2)), judge(*skilled(0.2), tried=10_000)
    assert (alone.verdict, of_many.verdict) == ("ready", "not_ready")
    assert of_many.p_value == pytest.approx(min(10_000 * alone.p_value, 1))


@pytest.mark.parametrize(
    ("gain", "effect"), [(0.5, "helping"), (0, "no evidence"), (-0.5, "hurting")]
)
def test_the_effect_says_which_way_the_choices_went(gain, effect):
    assert judge(*skilled(gain)).effect == effect


def test_skill_that_does_not_pay_its_costs_is_not_ready():
    found = judge(*skilled(0.5, cost=0.7))
    assert found.p_value < 1e-6
    assert found.verdict == "not_ready"
    assert "no profit" in found.reasons[0]


@pytest.mark.parametrize("kept", [0, 29, 971, 1000])
def test_too_few_kept_or_vetoed_is_not_ready_however_well_they_did(kept):
    keeps = np.arange(1000) < kept
    found = judge(*trades(keeps, np.where(keeps, 2, -1)))
    assert (found.verdict, found.p_value) == ("not_ready", 1)


def test_no_trades_or_equal_results_are_not_ready():
    assert judge(*trades([], [])).verdict == "not_ready"
    assert judge(*trades(np.arange(100) % 2, [0.1] * 100)).p_value == 1


def test_profit_counts_only_the_trades_that_had_a_free_place():
    given = trades([1] * 4, [-1, 5, -1, 5], lasts=2)
    assert within_limit(*given, 1).tolist() == [True, False, True, False]
    assert judge(*given, most_open=1).filtered.total_r == -2
    assert judge(*given, most_open=2).filtered.total_r == 8


def test_stress_charges_the_spread_again_and_slips_entries_and_losing_exits():
    given = replace(trades([1, 1], [2, -1])[0], spread_r=np.full(2, 0.1))
    totals = {(x["spread_times"], x["slippage_r"]): x["total_r"] for x in cost_stress(given)}
    assert [totals[1, 0], totals[2, 0], totals[1, 0.05]] == pytest.approx([1, 0.8, 0.85])


def test_the_sweep_moves_each_trades_own_threshold():
    given, _ = trades([1, 1], [1, 1])
    scores = Opinions.of(
        probability=0.44, expected_r=0, threshold=[0.4, 0.48], labels=0, warming_up=False
    )
    counts = {row["offset"]: row["trades"] for row in threshold_sweep(given, scores, None)}
    assert (counts[-0.05], counts[0], counts[0.05]) == (2, 1, 0)


def test_a_fold_holds_only_if_it_and_a_neighbour_pass_every_check():
    good, bad, idle = [1, 0, 1, 0], [0, 1, 0, 1], [0] * 4
    every, kept = trades(good + bad + good + good + idle, [2, -1] * 10)
    folds = [Fold(0, 0, at, at + 4) for at in range(0, 20, 4)]
    checks = [row["checks"] for row in fold_rows(folds, [0] * 5, every, every[kept], every)]
    assert [check["adjacent"] for check in checks] == [False, False, True, True, False]
    assert [name for name, passed in checks[1].items() if passed] == ["trades"]
    assert not any(checks[4].values())
