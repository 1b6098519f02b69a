"""Several markets judged as one, and several settings chosen among. All data are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

import tradesieve
from benchmarks import real_markets
from benchmarks.baskets import ready
from bot.errors import InputError
from bot.evaluation.choice import choose_on_the_past
from bot.evaluation.verdict import Gated, judge, judge_basket
from bot.market.timeframes import DAY, HOUR
from bot.research.walkforward.recommendation import recommendation
from tests.research.markets import saved, synthetic
from tests.research.test_verdict import skilled, trades


def daily(given, start=0):
    outcomes, kept = given
    times = outcomes.entry_time * DAY + start
    return Gated(replace(outcomes, entry_time=times, held_until=times + HOUR), kept)


def test_markets_of_different_years_add_their_evidence():
    one, two = daily(skilled(0.1)), daily(skilled(0.1), start=2000 * DAY)
    alone, both = judge(*one[:2]), judge_basket([two, one])
    assert (both.lift, both.signals) == (pytest.approx(alone.lift), 2000)
    assert both.lift_error == pytest.approx(alone.lift_error / 2**0.5)


@pytest.mark.parametrize("hours", [0, 3, -7])
def test_a_market_given_twice_is_no_more_evidence_even_on_another_clock(hours):
    one, again = daily(skilled(0.1)), daily(skilled(0.1), start=hours * HOUR)
    assert judge_basket([one, again]).p_value == pytest.approx(judge(*one[:2]).p_value, abs=0.005)


def test_keeping_more_in_a_better_market_is_no_skill():
    results, most = np.tile([1.0, -1.0], 500), np.arange(1000) < 900
    found = judge_basket([daily(trades(most, results + 0.3)), daily(trades(~most, results - 0.3))])
    assert (found.lift, found.verdict) == (pytest.approx(0), "not_ready")


def test_the_limit_on_open_positions_applies_in_each_market():
    given = trades([1] * 4, [-1, 5, -1, 5], lasts=2)
    found = judge_basket([Gated(*given, 1), Gated(*given, 2), Gated(*trades([], []), 1)])
    assert (found.filtered.trades, found.filtered.total_r) == (6, -2 + 8)


@pytest.mark.parametrize(("edge", "correlation"), [(0.3, 0.0), (0.0, 0.7)])
def test_the_real_filter_makes_a_basket_ready_only_with_an_edge(edge, correlation):
    assert ready(edge, correlation, signals=500, seed=0)[0] == (edge > 0)


def test_settings_are_chosen_on_results_that_were_known_when_the_fold_began():
    """The second settings lead from their trade at 1, but it is not closed until 4.5."""
    steady, lucky = trades([], [1, 1, 1, 1, 1, 1, 1, 1])[0], trades([], [0, 9, 0, 0, 0, 0, 0, 8])[0]
    lucky.held_until[1] = 4.5
    found = choose_on_the_past([steady, lucky], starts=[2, 4, 6])

    assert (found.chosen, found.earned.r.tolist()) == ([0, 0, 1], [1, 1, 1, 1, 0, 8])
    assert (found.best, found.promised.r.sum()) == (1, 8)
    assert choose_on_the_past([steady, lucky], [2, 4, 6], slack=2).chosen == [0, 0, 0]


def result(strategy, total_r, verdict="not_ready", filtered_r=0.0, name="A"):
    return {
        "name": name,
        "verdict": verdict,
        "strategy": {"verdict": strategy, "total_r": total_r},
        "unfiltered": {"total_r": total_r},
        "filtered": {"total_r": filtered_r},
    }


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([result("losing", -50)], "Do not trade"),
        ([result("losing", -50), result("unproven", -5)], "shown no profit"),
        ([result("losing", -50), result("unproven", 5)], "not proven"),
        ([result("losing", -50, "ready", 20)], "filter on"),
        ([result("profitable", 50, "ready", 60)], "filter on"),
        ([result("profitable", 50, "ready", 40)], "taking every signal"),
        ([result("unproven", 90), result("profitable", 50, name="B")], "on B is more than luck"),
    ],
)
def test_the_recommendation_follows_the_verdicts(results, words):
    assert words in recommendation({"markets": results})


def test_a_basket_that_passed_is_recommended_before_its_best_market():
    markets = [result("profitable", 90), result("unproven", -10, name="B")]
    for verdict, words in (("profitable", "on all is"), ("unproven", "on A is")):
        baskets = [result(verdict, 80, name="all")]
        assert words in recommendation({"markets": markets, "baskets": baskets})


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, bars = tmp_path_factory.mktemp("bars"), synthetic(12_000)
    return [saved(folder, bars[:6000], "A_H1.csv"), saved(folder, bars[5000:], "B_H1.csv")]


def test_each_choice_of_settings_gets_its_basket(files, tmp_path):
    vary, page = {"risk.stop_atr": [1, 2]}, tmp_path / "page.html"
    found = tradesieve.walkforward(files, vary=vary, workers=1, out=page)
    markets, baskets, choice = (found.summary[key] for key in ("markets", "baskets", "choice"))

    assert found.summary["basket"] in baskets
    assert [each["tried"] for each in (*markets, *baskets)] == [4] * 4 + [4] * 2
    for basket, own in zip(baskets, (markets[::2], markets[1::2]), strict=True):
        assert basket["markets"] == [market["name"] for market in own]
        for run in ("strategy", "filtered", "unfiltered"):
            assert basket[run]["total_r"] == pytest.approx(sum(x[run]["total_r"] for x in own))
    months = [fold["forward"] for fold in choice["unfiltered"]["folds"]]
    assert (months[0], months[-1]) == (markets[0]["from"][:10], markets[3]["folds"][-1]["forward"])
    assert str(found).startswith("The strategy on all 2 markets with risk.stop_atr=")
    for text in (str(found), page.read_text(encoding="utf-8")):
        assert all(part in text for part in ("best in hindsight", "best so far", "Recommendation"))


def test_settings_that_change_no_trade_leave_nothing_to_choose(files):
    summary = tradesieve.walkforward(files[0], vary={"gate.margin": [0, 0.1]}, workers=1).summary
    assert ("basket" in summary, summary["choice"]["unfiltered"]) == (False, None)


def test_a_worker_still_finds_a_look_ahead_that_a_function_remembers(files):
    seen = {}

    def entries(bars):
        ahead = (bars.close.shift(-1) > bars.close).astype(int)
        return [seen.setdefault(time, side) for time, side in zip(bars.time, ahead, strict=True)]

    with pytest.raises(InputError, match="is refused"):
        tradesieve.walkforward(files, strategy=entries, workers=2)


@pytest.mark.usefixtures("brief_check")
def test_the_study_has_a_row_for_each_of_the_seven_strategies(files):
    rows = [line.split(" | ")[0] for line in real_markets.study(files, workers=1).splitlines()]
    assert [rows.count(f"| {name}") for name in real_markets.STRATEGIES] == [2] * 7


def test_a_model_of_r_is_shown_by_its_forecasts_and_not_by_a_chance_of_winning(files):
    settings = {"risk": {"trail_atr": 2, "target_atr": None}, "gate": {"min_labels": 0}}
    found = tradesieve.walkforward(files[1], settings=settings, workers=1)
    (market,), table = found.summary["markets"], tradesieve.backtest(files[1], settings=settings)
    judged = table.signals[(table.signals.entry_time >= market["from"]) & table.signals.kept]
    bands = [band for band in market["forecasts"] if band["expected_r"] >= 0]

    assert sum(band["count"] for band in bands) == len(judged) > 0
    assert sum(band["count"] * band["mean_r"] for band in bands) == pytest.approx(
        judged.r.sum(), abs=0.05
    )
    assert "mean expected" in str(found)
    assert not any(word in str(found) for word in ("Reliability", "log-loss"))
