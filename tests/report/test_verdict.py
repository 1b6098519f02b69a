import numpy as np
import pytest

from bot.report.verdict import FEWEST, Answer, judge, mean_of, overall

WIN, LOSS = 5 / 3, -1.0


def results(wins, losses):
    return [WIN] * wins + [LOSS] * losses


def spans(count, bars_open=0):
    return np.arange(count)[:, None] + [0, bars_open]


def judged(passed, refused, models=1):
    passes = [True] * len(passed) + [False] * len(refused)
    return judge(passed + refused, passes, spans(len(passes)), models)


def test_a_perfect_record_of_too_few_trades_is_called_too_few():
    for passed, refused in ((FEWEST - 1, 500), (500, FEWEST - 1), (0, 0)):
        verdict = judged(results(passed, 0), results(0, refused))
        assert verdict.answer is Answer.TOO_FEW
        assert "too few trades" in verdict.sentence


@pytest.mark.parametrize(
    ("passed", "refused", "answer", "words"),
    [
        ((45, 55), (33, 67), Answer.NO_EVIDENCE, "no evidence"),
        ((0, 50), (0, 50), Answer.NO_EVIDENCE, "no evidence"),
        ((55, 45), (25, 75), Answer.HELPING, "is helping:"),
        ((25, 75), (55, 45), Answer.HURTING, "is hurting"),
        ((350, 650), (200, 800), Answer.HELPING, "still lose"),
        ((600, 400), (450, 550), Answer.HELPING, "taking them all would have made more"),
    ],
)
def test_the_sentence_claims_no_more_than_the_results_show(passed, refused, answer, words):
    verdict = judged(results(*passed), results(*refused))
    assert verdict.answer is answer
    assert words in verdict.sentence


def test_more_models_need_more_evidence():
    sides = results(53, 47), results(30, 70)
    assert judged(*sides, models=1).answer is Answer.HELPING
    assert judged(*sides, models=10).answer is Answer.NO_EVIDENCE


def ever_helps(seed, signals=2000):
    random = np.random.RandomState(seed)
    r, passes = np.where(random.rand(signals) < 0.36, WIN, LOSS), random.rand(signals) < 0.3
    return any(
        judge(r[:n], passes[:n], spans(n)).answer is Answer.HELPING
        for n in range(20, signals + 1, 20)
    )


def test_a_random_filter_is_seldom_called_helpful_however_often_one_looks():
    assert sum(map(ever_helps, range(100))) <= 4


def test_trades_that_share_one_price_move_count_as_one():
    def answers(bars_open):
        for seed in range(200):
            random = np.random.RandomState(seed)
            r = np.where(random.rand(100) < 0.36, WIN, LOSS).repeat(15)
            yield judge(r, (random.rand(100) < 0.3).repeat(15), spans(1500, bars_open)).answer

    assert sum(answer is not Answer.NO_EVIDENCE for answer in answers(0)) > 50
    assert sum(answer is not Answer.NO_EVIDENCE for answer in answers(14)) <= 2


def test_copies_of_a_trade_do_not_narrow_a_means_error():
    values = np.random.RandomState(0).normal(size=400)
    copies = mean_of(values.repeat(9).tolist(), spans(400).repeat(9, axis=0))
    assert copies == pytest.approx(mean_of(values.tolist()), rel=0.01)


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
