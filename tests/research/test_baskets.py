"""Several markets judged as one, and several settings chosen among. All data are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

import tradesieve
from benchmarks import real_markets
from benchmarks.baskets import ready
from bot.errors import InputError
from bot.evaluation.bounds import JudgedTrades
from bot.evaluation.choice import choose_on_the_past
from bot.evaluation.verdict import Gated, judge, judge_basket
from bot.market.timeframes import DAY, HOUR
from bot.research.walkforward.protocol import Protocol
from bot.research.walkforward.recommendation import best, recommendation
from bot.research.walkforward.run import Job, walk_forward
from tests.research.markets import history, saved, synthetic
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


@pytest.mark.parametrize(("gain", "verdict"), [(0.02, "not_ready"), (0.25, "ready")])
def test_refusing_costly_signals_is_ready_only_with_a_profit_beyond_luck(gain, verdict):
    """Before costs all make `gain` on average, the kept and the refused alike."""
    days, kept = np.arange(2000) * DAY, np.arange(2000) % 4 < 2
    cost = np.where(kept, 0.01, 0.4)
    r = np.tile([1.0, -1.0], 1000) + gain - cost
    trades = JudgedTrades.of(entry_time=days, exit_time=days, held_until=days, r=r, cost_r=cost)
    found = judge(trades, kept)

    assert (found.effect, found.filtered.total_r > 0, found.verdict) == ("helping", True, verdict)


def test_small_wins_that_one_stop_would_undo_are_not_ready():
    days, kept = np.arange(160) * DAY, np.arange(160) % 2 == 0
    r = np.where(kept, 0.01, 0.005) + np.arange(160) % 3 / 1000
    found = judge(JudgedTrades.of(entry_time=days, exit_time=days, held_until=days, r=r), kept)

    assert (found.effect, found.verdict) == ("helping", "not_ready")
    assert "one bad spell" in found.reasons[0]
    assert found.mean_r_interval[0] < 0


def test_a_loser_that_is_still_open_counts_against_the_filter_and_keeps_its_place():
    bars = synthetic(6000).copy()
    for name in ("open", "high", "low", "close"):
        bars[name][5600:] -= 0.05  # it never comes back, and never reaches the stop
    buys = {"kind": "python", "function": lambda bars: bars.time % DAY == 10 * HOUR}
    rules = {"risk": {"stop_atr": 100, "target_atr": 1}, "gate": {"threshold": 0}}
    found = walk_forward(Job(history(bars, signal=buys, **rules), Protocol(train=1, validate=0)))

    assert found.filtered.is_open.tolist()[-2:] == [False, True]
    assert found.filtered.entry_time[-1] < bars["time"][5600]
    assert found.result["filtered"]["total_r"] == pytest.approx(found.filtered.r.sum())
    assert found.result["filtered"]["total_r"] < 0 < found.filtered.r[:-1].min()


def test_settings_are_chosen_on_results_that_were_known_when_the_fold_began():
    """The second settings lead from their trade at 1, but it is not closed until 4.5."""
    steady, lucky = trades([], [1, 1, 1, 1, 1, 1, 1, 1])[0], trades([], [0, 9, 0, 0, 0, 0, 0, 8])[0]
    lucky.held_until[1] = 4.5
    found = choose_on_the_past([steady, lucky], starts=[2, 4, 6])

    assert (found.chosen, found.earned.r.tolist()) == ([0, 0, 1], [1, 1, 1, 1, 0, 8])
    assert (found.best, found.promised.r.sum()) == (1, 8)
    assert choose_on_the_past([steady, lucky], [2, 4, 6], slack=2).chosen == [0, 0, 0]


def result(strategy, total_r, verdict="not_ready", filtered_r=0.0, name="A", trades=500, **more):
    return {
        "name": name,
        "from": "2020-08-01T00:00:00",
        "verdict": verdict,
        "mean_r_interval": (0.01, 0.2),
        "strategy": {"verdict": strategy, "total_r": total_r, "trades": trades},
        "unfiltered": {"total_r": total_r},
        "filtered": {"total_r": filtered_r},
    } | more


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
        ([result("unproven", 0, trades=0)], "too few trades"),
        ([result("profitable", 90, unfiltered={"total_r": -60})], "2020-08-01, it has lost 60.0 R"),
        ([result("losing", -50, "ready", 20, mean_r_interval=(-0.1, 0.2))], "still be luck"),
    ],
)
def test_the_recommendation_follows_the_verdicts(results, words):
    assert words in recommendation({"markets": results})


def test_the_best_settings_trade_and_of_equals_have_the_better_filter():
    idle, losing = result("unproven", 0, trades=0), result("losing", -50)
    better = result("losing", -50, filtered_r=3)
    assert best([idle, losing, better]) is better


def test_a_basket_that_passed_is_recommended_before_its_best_market():
    markets = [result("profitable", 90), result("unproven", -10, name="B")]
    for verdict, words in (
        ("profitable", "on all is"),
        ("unproven", "on A is"),
        ("losing", "together lose"),
    ):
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
    assert str(found).startswith("The strategy on the 2 markets together, with risk.stop_atr=")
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
