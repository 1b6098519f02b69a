"""The chance of passing, against answers that are known."""

from math import comb
from statistics import mean

import numpy as np
import pytest

import tradesieve
from benchmarks.challenge import CASES, compare
from bot.config.settings import ChallengeSettings
from bot.evaluation.challenge import DayResults, chances
from bot.market.timeframes import DAY
from tests.research.markets import saved, synthetic

EAGER = {"signal": {"fast": 3, "slow": 7}, "costs": {"spread_points": 0}}


def days_of(results, dip=0.0, carried=0.0):
    """One trade a day, every day of the calendar. It first goes `dip` the wrong way."""
    close = np.array(results, float)
    worst, time = np.minimum(close, -dip), np.arange(len(close)) * DAY
    return DayResults.of(time=time, close=close, worst=worst, best=close, carried=carried)


def flips(stake, heads=0.5, count=50_000, seed=0):
    signs = np.where(np.arange(count) < heads * count, 1, -1)
    return days_of(stake * np.random.default_rng(seed).permutation(signs))


@pytest.mark.parametrize(("target", "loss"), [(10, 10), (10, 5), (5, 10)])
def test_a_coin_flip_passes_as_the_gamblers_ruin_says(target, loss):
    found = chances(flips(0.005), ChallengeSettings(target_percent=target, total_loss_percent=loss))

    known = pytest.approx(loss / (target + loss), abs=0.025)
    assert (found.no_edge_pass_rate, found.pass_rate) == (known, known)
    assert found.pass_rate + found.total_loss_rate == pytest.approx(1, abs=0.002)


def test_a_weighted_coin_passes_as_the_gamblers_ruin_says():
    """At 1% a flip, equity is past 110% after 10 more wins than losses, and past 90% after 11."""
    found, odds = chances(flips(0.01, heads=0.55), ChallengeSettings()), 0.45 / 0.55

    assert found.pass_rate == pytest.approx((1 - odds**11) / (1 - odds**21), abs=0.025)
    assert found.no_edge_pass_rate == pytest.approx(0.5, abs=0.025)


def test_a_time_limit_passes_as_the_reflection_principle_says():
    """The target is 3 flips away. Of 10 flips, a path reaches it if it ends on 4 or reflects so."""
    found = chances(flips(0.001), ChallengeSettings(target_percent=0.25, days=10))

    known = 2 * sum(comb(10, heads) for heads in range(7, 11)) / 2**10
    assert found.pass_rate == pytest.approx(known, abs=0.025)
    assert found.pass_rate + found.out_of_time_rate == pytest.approx(1)


def test_a_steady_gain_takes_the_days_that_it_must():
    found = chances(days_of([0.01] * 100), ChallengeSettings())

    assert (found.pass_rate, found.median_days, found.no_edge_pass_rate) == (1, 10, 0)


@pytest.mark.parametrize(
    ("dip", "carried", "broken"), [(0.04, 0, 0), (0.051, 0, 1), (0.03, 0.021, 1)]
)
def test_the_daily_rule_counts_the_worst_moment_and_a_loss_carried_overnight(dip, carried, broken):
    found = chances(days_of([0.01] * 100, dip, carried), ChallengeSettings())

    assert (found.daily_loss_rate, found.pass_rate) == (broken, 1 - broken)


def test_the_same_record_counts_for_less_over_fewer_days():
    """55 heads in 100 flips leave the true share in doubt by 0.05, and each has its own ruin."""
    short = [chances(flips(0.01, 0.55, 100, seed), ChallengeSettings()) for seed in range(8)]
    odds = 1 / np.random.default_rng(0).beta(55, 45, 10_000) - 1

    known = ((1 - odds**11) / (1 - odds**21)).mean()
    assert mean(each.pass_rate for each in short) == pytest.approx(known, abs=0.04)
    assert all(each.pass_rate_interval[0] < 0.5 for each in short)


def test_bad_days_that_come_together_stay_together():
    rules, results = ChallengeSettings(), np.tile([-0.03] * 4 + [0.004] * 76, 50)
    together = chances(days_of(results), rules)
    apart = chances(days_of(np.random.default_rng(0).permutation(results)), rules)

    assert together.total_loss_rate > apart.total_loss_rate + 0.08


def test_ones_own_drawdown_limit_ends_attempts_that_would_have_passed():
    free, halted = (chances(flips(0.005), ChallengeSettings(), limit) for limit in (None, 5))

    # It needs 20 new peaks, and each must come before a fall of 11 flips.
    assert halted.pass_rate == pytest.approx((11 / 12) ** 20, abs=0.025)
    assert (free.halted_rate, halted.total_loss_rate) == (0, 0)


def challenge_of(folder, bars, name="unfiltered", settings=EAGER, **options):
    settings = {"challenge": {"days": 60}} | settings
    result = tradesieve.backtest(saved(folder, bars), settings=settings, **options)
    return result.summary[name]["challenge"], str(result)


def test_the_same_run_gives_the_same_chances_at_four_sizes(tmp_path_factory):
    (found, text), again = (
        challenge_of(tmp_path_factory.mktemp("a"), synthetic(4000)) for _ in "12"
    )

    assert (found, text) == again
    assert [size["risk_percent"] for size in found["sizes"]] == [0.25, 0.5, 1, 2]
    assert found["sizes"][1].items() <= found.items()
    daily = [size["daily_loss_rate"] for size in found["sizes"]]
    assert daily[0] == 0 < daily[-1]
    assert f"passes {found['pass_rate']:.0%} of attempts" in " ".join(text.split())


def test_too_few_trades_give_no_chances(tmp_path):
    found, text = challenge_of(tmp_path, synthetic(2500), "filtered", {"challenge": {}})

    assert (found["trades"], found["pass_rate"], found["no_edge_pass_rate"]) == (0, None, None)
    assert "the filtered run has 0 trades to go by" in text
    assert "Filtered, at risk.percent" not in text
    assert "gain 10% with no time limit" in text


def rare_trades(average):
    """A trade on one day in five, which wins 5/3 of its risk or loses it."""
    random = np.random.default_rng(0)
    results = 0.0035 * random.choice([0, 5 / 3, -1], 630, p=[0.8, 0.075, 0.125])
    results[results != 0] += average - results[results != 0].mean()
    return results


@pytest.mark.parametrize("days", [None, 200])
def test_only_a_history_that_gained_beats_no_edge(days):
    losing, even, winning = (
        chances(days_of(rare_trades(average)), ChallengeSettings(target_percent=5, days=days))
        for average in (-0.0001, 0, 0.0001)
    )

    assert even.pass_rate == even.no_edge_pass_rate > 0
    assert losing.pass_rate < losing.no_edge_pass_rate
    assert winning.pass_rate > winning.no_edge_pass_rate


@pytest.mark.parametrize("average", [-0.0006, 0, 0.0006])
def test_a_disaster_never_raises_the_chance_of_passing(average):
    results = np.random.default_rng(0).normal(0, 0.005, 500)
    results += average - results.mean()
    calm, bad, ruinous = (
        chances(days_of(results - loss * (np.arange(500) == 200)), ChallengeSettings())
        for loss in (0, 0.1, 1)
    )

    assert calm.pass_rate > bad.pass_rate >= ruinous.pass_rate
    assert ruinous.pass_rate <= ruinous.no_edge_pass_rate  # that history lost, in all


def test_a_short_lucky_history_gets_no_credit():
    days, rules = flips(0.01, heads=0.75, count=40), ChallengeSettings()
    found = chances(days, rules, may_have_edge=False)

    assert chances(days, rules).pass_rate > 0.9
    assert found.pass_rate == found.no_edge_pass_rate


def test_a_drawdown_halt_does_not_cut_the_history_short(tmp_path):
    settings = EAGER | {"limits": {"drawdown_percent": 3}, "challenge": {"days": 60}}
    file = saved(tmp_path, synthetic(4000, edge=0))
    run = tradesieve.backtest(file, settings=settings, limits=True).summary["unfiltered"]

    assert run["stopped_at"] < run["challenge"]["to"]
    assert run["challenge"]["trades"] > 2 * run["trades"]
    assert run["challenge"]["halted_rate"] > 0.8


def test_sizes_that_the_account_cannot_trade_get_no_chances(tmp_path):
    """On 200, the least lot risks over 0.25%."""
    found, _ = challenge_of(tmp_path, synthetic(4000), balance=200)

    least, *_, most = found["sizes"]
    assert (least["trades"], least["pass_rate"]) == (0, None)
    assert most["trades"] > 100


@pytest.mark.slow
def test_the_chances_come_within_five_points_of_brute_force():
    rates = compare(CASES["A planted edge"], attempts=600, histories=3, scales=(2,))

    for true, estimates in rates.values():
        assert mean(estimates) == pytest.approx(true, abs=0.05)
    assert all(rates[1, end][0] > 0.02 for end in ("pass", "daily_loss", "total_loss"))
