"""What the filter is told besides the features: each signal's cost, and the trades it overlaps."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import every_bar
from bot.config.market import Market
from bot.decision.costs import known_costs
from bot.fills.plans import Plans
from bot.learning.health import alarms
from bot.learning.online_filter import Candidate
from bot.research.market_data import PastSignals
from bot.research.replay import Examples, replay
from tests.research.markets import history, synthetic

BRACKET = {"to_stop": 1.5, "to_target": 2.5, "tick_size": 0.01, "digits": 2}
LABELS = ["profit", "cost_adjusted", "triple_barrier", "r_multiple"]


def market(**rules):
    return Market(symbol="EURUSD", timeframe="H1", **rules)


def test_the_known_cost_is_spread_commission_swap_and_slippage_in_r():
    plans = Plans.of(side=1, **BRACKET, commission=0.03, swap=0.02, nights=1.5, slippage=0.08)
    # Slippage on the entry, and on the 62.5% of trades that end at the stop.
    expected = (0.05 + 0.03 + 0.03 + 0.08 + 0.05) / 1.5
    assert known_costs(market(), plans, 0.01, 0.05) == pytest.approx([expected])


def test_only_a_buy_at_the_market_is_charged_a_wide_opening_spread():
    plans = Plans.of(side=[1, -1, 1], level=[np.nan, np.nan, 100.0], **BRACKET)
    assert known_costs(market(), plans, 0.03, 0.6) == pytest.approx([0.4, 0.02, 0.02])


def test_a_trade_that_may_leave_early_counts_on_no_swap_credit():
    plans = Plans.of(side=1, **BRACKET, swap=-0.15, nights=1.0)
    assert known_costs(market(), plans, 0, 0) == pytest.approx([-0.1])
    assert known_costs(market(risk={"max_bars": 3}), plans, 0, 0) == [0]


@pytest.mark.parametrize("label", LABELS)
def test_a_new_model_expects_a_signal_to_lose_just_its_cost(label):
    rules = market(label={"kind": label}, gate={"min_labels": 0})
    opinion = rules.new_filter().score(Candidate(rules.neutral, break_even=0.4, cost_r=0.2))
    assert rules.payoff.expected_r(opinion.probability, 0.4) == pytest.approx(-0.2)
    assert opinion.refusal.reason == "below_threshold"


@pytest.mark.parametrize("label", ["profit", "r_multiple"])
@pytest.mark.parametrize(("stated", "loss"), [(0.3, -1.0), (0.0, -1.0), (0.05, -1.4)])
def test_a_wrong_cost_or_a_gap_is_learned_as_part_of_the_result(label, stated, loss):
    random, rules = np.random.RandomState(0), market(label={"kind": label})
    r = np.concatenate([random.permutation([5 / 3] * 3 + [loss] * 7) for _ in range(300)])
    sieve = rules.new_filter()
    for row, result in zip(random.normal(size=(3000, 6)).tolist(), r.tolist(), strict=True):
        sieve.learn(Candidate(row, 0.375, stated), float(result > 0), result, probability=0.5)
    probability = sieve.score(Candidate([0.0] * 6, 0.375, stated)).probability
    assert rules.payoff.expected_r(probability, 0.375) == pytest.approx(r.mean(), abs=0.04)


def test_overlap_counts_the_unlabelled_signals_on_the_same_side():
    examples = Examples.of(
        features=np.zeros((6, 6)),
        break_even=0.375,
        entry_time=[0, 1, 2, 3, 4, 9],
        known_time=[3, 8, 8, 0, 8, 9],
        side=[1, 1, -1, 0, 1, 1],
        label=[1, 0, 0, np.nan, np.nan, 1],
        r=0.0,
    )
    assert replay(market().new_filter(), examples)[0].overlap.tolist() == [0, 1, 0, 0, 1, 1]


def test_sgd_takes_no_notice_of_either():
    data = history(synthetic(1500), model={"kind": "sgd"}, signal={"fast": 2, "slow": 5})
    told = PastSignals(data).examples
    untold = replace(told, cost_r=0 * told.cost_r, side=0 * told.side, r=0 * told.r)
    ours, theirs = (replay(data.market.new_filter(), each)[0] for each in (told, untold))
    assert ours.overlap.any()
    assert ours.probability.tolist() == theirs.probability.tolist()


def test_ten_copies_of_a_result_count_as_one_in_the_alarm():
    random = np.random.RandomState(0)
    given, won = (random.rand(200, 100).repeat(10, axis=1) for _ in range(2))
    assert alarms(given, won < 0.375).any(axis=1).mean() > 0.5
    assert not alarms(given, won < 0.375, overlaps=4.5).any()


def test_a_signal_on_every_bar_of_an_edgeless_market_fools_neither_belief_nor_alarm():
    """`benchmarks/every_bar.py` has the full count."""
    belief, _, alarm = every_bar.run(every_bar.always_buy, seed=0, length=2500)
    fooled, *_ = every_bar.run(every_bar.always_buy, seed=0, counts_overlap=False, length=2500)
    assert belief < 0.9 < fooled
    assert not alarm
