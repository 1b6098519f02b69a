"""Is the strategy any good? All prices and results here are synthetic."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.baskets import lopsided, profitable, rare_losses, rare_wins, trades
from bot.evaluation.strategy import judge_strategy
from bot.files.deals.trades import group_deals
from bot.fills.outcomes import Outcomes
from bot.research.judged_trades import with_extremes
from bot.research.market_data import PastSignals
from bot.research.walkforward.protocol import Protocol
from bot.research.walkforward.run import Job, walk_forward
from bot.strategy.signals import Strategy
from tests.files.reports import terminal_deals
from tests.research.histories import grid
from tests.research.markets import history, synthetic
from tests.research.test_audit import advisor, audited, left_open, trades_of
from tests.world import BUY


def even(mean, count=1000):
    return trades(np.tile([mean + 1.0, mean - 1.0], count // 2))


@pytest.mark.parametrize(
    ("mean", "verdict"), [(0.1, "profitable"), (0.05, "unproven"), (-0.1, "losing")]
)
def test_even_results_get_the_normal_curves_interval(mean, verdict):
    found, reach = judge_strategy([even(mean)]), 2.326 / 1000**0.5
    assert (found.verdict, found.mean_r) == (verdict, pytest.approx(mean))
    assert found.mean_r_interval == pytest.approx((mean - reach, mean + reach), abs=0.003)


def test_the_interval_widens_with_all_that_was_tried():
    found = judge_strategy([even(0.1)], tried=100)
    assert found.verdict == "unproven"
    assert found.mean_r_interval[0] == pytest.approx(0.1 - 3.719 / 1000**0.5, abs=0.003)


@pytest.mark.parametrize(("wins", "verdict"), [(200, "unproven"), (300, "profitable")])
def test_small_wins_in_a_row_prove_nothing_until_a_loss_is_overdue(wins, verdict):
    """At break-even 1 trade in 51 loses, so 200 wins come 1.9% of the time, and 300 come 0.3%."""
    assert judge_strategy([trades(np.full(wins, 0.02))]).verdict == verdict


def test_wins_that_were_once_far_behind_need_to_be_many_more():
    wins = trades(np.full(300, 0.02))
    wins.lowest_r[7] = -10
    assert judge_strategy([wins]).verdict == "unproven"


def test_losses_that_were_once_far_ahead_are_not_yet_losing():
    losses = trades(np.full(40, -1.0))
    assert judge_strategy([losses]).verdict == "losing"
    losses.highest_r[7] = 15
    assert judge_strategy([losses]).verdict == "unproven"


@pytest.mark.parametrize("draw", [rare_losses, rare_wins])
def test_lopsided_results_with_no_profit_or_loss_seldom_get_a_verdict(draw):
    assert np.sum([lopsided(draw, 100, seed) for seed in range(150)], axis=0).max() <= 4


@pytest.mark.parametrize("r", [np.full(200, 0.02), np.tile([1.05, -0.95], 500)])
def test_copies_of_a_market_are_no_more_evidence(r):
    alone, copied = (judge_strategy([trades(r)] * copies) for copies in (1, 5))
    assert copied.mean_r_interval == pytest.approx(alone.mean_r_interval, abs=0.002)


def test_copies_on_other_clocks_are_no_more_evidence():
    r = even(0.05).r
    copied = judge_strategy([trades(r, market=hours, hours=1) for hours in (0, 3, 7)])
    alone = judge_strategy([trades(r)])
    assert copied.mean_r_interval == pytest.approx(alone.mean_r_interval, abs=0.002)


def test_independent_markets_show_a_profit_that_one_cannot():
    basket, alone, _ = np.sum([profitable(0.05, 0.0, 1, seed) for seed in range(5)], axis=0)
    assert basket == 5 > 3 > alone


@pytest.mark.parametrize("side", [1, -1])
def test_trades_that_all_rode_one_move_prove_nothing(side):
    rode = trades(side * np.linspace(40, 1, 200), hours=24 * 200)
    assert judge_strategy([rode]).verdict == "unproven"


@pytest.mark.parametrize(
    ("mean", "doubt", "cause"),
    [
        (0.1, "widening_r", "rollover"),
        (0.1, "overshoot_r", "jump"),
        (-0.1, "r_if_lucky", "could not decide"),
    ],
)
def test_a_verdict_that_rests_on_what_bars_do_not_show_is_unproven(mean, doubt, cause):
    given = even(mean)
    getattr(given, doubt)[1:100:2] = 1.0
    found = judge_strategy([given])
    assert (found.verdict, cause in found.reasons[0]) == ("unproven", True)


@pytest.mark.parametrize("count", [0, 29])
def test_too_few_trades_are_unproven(count):
    found = judge_strategy([trades(np.full(count, 2.0))])
    assert (found.verdict, found.mean_r_interval) == ("unproven", None)


def test_how_far_a_trade_swung_is_read_between_its_entry_and_exit_bars():
    bars = synthetic(400)[:5].copy()
    bars["low"], bars["high"] = [1, 8, 7, 1, 1], [30, 11, 14, 30, 30]
    times = {"entry_time": bars["time"][[0, 0, 3]], "exit_time": bars["time"][[3, 3, 4]]}
    given = Outcomes.of(**times, held_until=0, r=0.0, entry_price=10.0)
    found = with_extremes(given, bars, np.array([1, -1, 1]), np.full(3, 2.0))
    assert (found.lowest_r.tolist(), found.highest_r.tolist()) == ([-1.5, -2, 0], [2, 1.5, 0])


def test_a_trade_that_never_closes_keeps_its_place_and_counts_at_the_last_price():
    data = history(synthetic(3000, edge=0.0), risk={"stop_atr": 100, "target_atr": 1})
    past = PastSignals(data)
    found, stuck = walk_forward(Job(data, Protocol(1, 0))).trades, past.outcomes.is_closed.argmin()
    move = past.plans.side[stuck] * (data.bars["open"][-1] - past.outcomes.entry_price[stuck])

    assert found.r[:-1].min() > 0 > found.r[-1]
    assert (found.is_open.sum(), found.entry_time[-1]) == (1, past.outcomes.entry_time[stuck])
    assert found.r[-1] == pytest.approx(move / past.trades.distance[stuck], abs=0.005)
    assert judge_strategy([found]).verdict == "unproven"


@pytest.mark.parametrize("seed", [0, 3])
def test_a_grid_that_has_closed_only_winners_is_not_profitable(seed):
    bars = synthetic(3000, seed, 0.0)
    made = group_deals(terminal_deals(grid(bars)), 1.0).trades
    found, held = audited(made, bars), [trade for trade in made if not trade.exit]
    last = max((t.exit or t.entry for t in made), key=lambda deal: deal.time)
    result, own = found.study.result, found.evidence.program
    before = bars["time"].searchsorted([trade.entry.time for trade in held]) - 1
    risked = 1.5 * Strategy().describe(bars, before, [BUY] * len(held)).atr

    assert min(trade.net for trade in made if trade.exit) > 0
    assert result["strategy"]["verdict"] == "unproven"
    assert result["strategy"]["trades"] == len(made)
    assert result["strategy"]["still_open"] == len(held) >= 20
    moves = [last.price - trade.entry.price for trade in held]
    assert own.r[own.is_open] == pytest.approx(moves / risked, rel=0.01)


def gifted(gift):
    return [replace(trade, net=trade.net + gift * trade.lots) for trade in trades_of(advisor())]


def test_a_program_that_wins_is_told_from_one_that_loses():
    good, bad = (audited(gifted(gift)).study.result for gift in (250, -250))
    assert (good["strategy"]["verdict"], bad["strategy"]["verdict"]) == ("profitable", "losing")


def test_a_program_that_lost_money_at_its_own_sizes_is_not_profitable():
    made = gifted(250)
    loser = next(trade for trade in made if trade.net < 0)
    loser.lots, loser.net = loser.lots * 1e5, loser.net * 1e5
    found = audited(made).study.result["strategy"]
    assert (found["verdict"], "own sizes" in found["reasons"][0]) == ("unproven", True)


def test_a_filter_whose_profit_is_less_than_the_open_losses_is_not_ready():
    made = trades_of(advisor())
    made[300] = replace(left_open(made[300]), net=-1e6)
    result = audited(made).study.result
    assert (result["verdict"], result["p_value"] < 0.001) == ("not_ready", True)
    assert "still open" in result["reasons"][-1]


def test_a_program_whose_exits_were_guessed_is_unproven():
    made = gifted(250)
    made[5].guessed = True
    found = audited(made).study.result["strategy"]
    assert (found["verdict"], found["mean_r_interval"]) == ("unproven", None)
