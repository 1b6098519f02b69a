import numpy as np
import pytest

from bot.evaluation.statistics import mean_of
from bot.evaluation.verdict import FEWEST_TRADES as FEWEST
from bot.evaluation.verdict import Effect
from bot.fills.outcomes import Outcomes
from bot.report.verdict import conclude, overall

WIN, LOSS = 5 / 3, -1.0


def results(wins, losses):
    return [WIN] * wins + [LOSS] * losses


def trades(r, bars_open=0, **columns):
    """One trade on each bar."""
    bars = np.arange(len(r))
    return Outcomes.of(entry_time=bars, exit_time=bars, held_until=bars + bars_open, r=r, **columns)


def judged(passed, refused, models=1):
    r = passed + refused
    return conclude(trades(r), np.arange(len(r)) < len(passed), models)


def test_a_perfect_record_of_too_few_trades_is_called_too_few():
    for passed, refused in ((FEWEST - 1, 500), (500, FEWEST - 1), (0, 0)):
        verdict = judged(results(passed, 0), results(0, refused))
        assert verdict.answer is Effect.TOO_FEW
        assert "too few trades" in verdict.sentence


@pytest.mark.parametrize(
    ("passed", "refused", "answer", "words"),
    [
        ((45, 55), (33, 67), Effect.NO_EVIDENCE, "no evidence"),
        ((0, 50), (0, 50), Effect.NO_EVIDENCE, "no evidence"),
        ((55, 45), (25, 75), Effect.HELPING, "is helping:"),
        ((25, 75), (55, 45), Effect.HURTING, "is hurting"),
        ((350, 650), (200, 800), Effect.HELPING, "still lose"),
        ((600, 400), (450, 550), Effect.HELPING, "taking them all would have made more"),
    ],
)
def test_the_sentence_claims_no_more_than_the_results_show(passed, refused, answer, words):
    verdict = judged(results(*passed), results(*refused))
    assert verdict.answer is answer
    assert words in verdict.sentence


def test_more_models_need_more_evidence():
    sides = results(53, 47), results(30, 70)
    assert judged(*sides, models=1).answer is Effect.HELPING
    assert judged(*sides, models=10).answer is Effect.NO_EVIDENCE


def test_chance_may_explain_three_standard_errors_of_the_gap():
    """Results of ±1 in groups of 100 and 400: 3 * sqrt(1/100 + 1/400) is 0.335."""
    grounds = judged([1.0, -1.0] * 50, [1.0, -1.0] * 200).grounds
    assert grounds.endswith("a gap of +0.00 R, where chance could explain up to 0.34 R.")


def ever_helps(seed, signals=2000):
    random = np.random.RandomState(seed)
    r, passes = np.where(random.rand(signals) < 0.36, WIN, LOSS), random.rand(signals) < 0.3
    every = trades(r)
    return any(
        conclude(every[:n], passes[:n]).answer is Effect.HELPING for n in range(20, signals + 1, 20)
    )


@pytest.mark.slow
def test_a_random_filter_is_seldom_called_helpful_however_often_one_looks():
    assert sum(map(ever_helps, range(100))) <= 4


def test_trades_that_share_one_price_move_count_as_one():
    def answers(bars_open):
        for seed in range(200):
            random = np.random.RandomState(seed)
            r = np.where(random.rand(100) < 0.36, WIN, LOSS).repeat(15)
            yield conclude(trades(r, bars_open), (random.rand(100) < 0.3).repeat(15)).answer

    assert sum(answer is not Effect.NO_EVIDENCE for answer in answers(0)) > 50
    assert sum(answer is not Effect.NO_EVIDENCE for answer in answers(14)) <= 2


def test_copies_of_a_trade_do_not_narrow_a_means_error():
    values = np.random.RandomState(0).normal(size=400)
    copies = trades(values)[np.arange(400).repeat(9)]
    assert mean_of(copies.r, copies) == pytest.approx(mean_of(values), rel=0.01)


def test_the_sentence_for_several_markets_leaves_none_out():
    good, bad, few = (
        judged(results(55, 45), results(25, 75)),
        judged(results(25, 75), results(55, 45)),
        judged([], []),
    )
    assert overall([few, few]) == few.sentence
    assert overall([good, few, bad, few]) == (
        "Of 4 markets, the filter is hurting on 1, picks the better signals on 1 "
        "and has too few trades to judge on 2."
    )
