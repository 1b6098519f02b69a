"""Grids, martingales and missing stops are named, and sound programs are not accused."""

from dataclasses import replace

import numpy as np
import pytest

from bot.market.account import DealKind
from tests.research.programs import BUY, SELL, deal, history, position, risk_of


def in_turn(lots_after, count=200, seed=0, stops=None, shows_stop=False, win_rate=0.5):
    """One trade at a time. `lots_after` is given the last lots, the losses in a row, the balance
    and the distance to the stop."""
    wins = np.random.RandomState(seed).rand(count) < win_rate
    lots, streak, balance, trades = 1.0, 0, 1000.0, []
    for hour, won in enumerate(wins):
        away = 2.0 if stops is None else stops(hour, wins)
        lots = round(lots_after(lots, streak, balance, away), 2)
        out, stop = (hour + 0.5, 100 + (away if won else -away)), 100 - away if shows_stop else None
        trades.append(position(BUY, (hour, 100), out, lots=lots, stop=stop))
        streak, balance = 0 if won else streak + 1, balance + trades[-1][1].net
    return risk_of(history(*trades))


def grid(side, step=1.0, baskets=3):
    return [
        position(side, (10 * n + k, 100 - side * step * k), (10 * n + 5, 100), lots=1 + k)
        for n in range(baskets)
        for k in range(3)
    ]


@pytest.mark.parametrize("side", [BUY, SELL])
def test_a_grid_adds_to_losers(side):
    risk = risk_of(history(*grid(side)))
    assert risk.warnings == [
        "It adds to losers: 6 of 9 entries came while an earlier one on the same side was losing, "
        "6 of them with more lots."
    ]
    assert "as a grid does" in risk.dependent


@pytest.mark.parametrize("step", [-1.0, 0.1], ids=["adding_to_winners", "one_order_split"])
def test_other_adds_are_no_grid(step):
    risk = risk_of(history(*grid(BUY, step)))
    assert (risk.warnings, risk.dependent) == ([], None)


def test_a_hedge_or_an_entry_after_the_loser_closed_is_no_add():
    trades = [(BUY, (0, 100), (2, 95)), (SELL, (1, 97), (3, 96)), (BUY, (2, 95), (3, 96))]
    assert risk_of(history(*(position(*each) for each in trades))).warnings == []


def test_adds_within_a_netting_position_count_but_an_orders_own_fills_do_not():
    fills = [(0, 100, 1), (0, 99, 1), (1, 98, 2), (2, 97, 3)]
    deals = [deal(DealKind.ENTRY, hour, BUY, 1, price, order=n) for hour, price, n in fills]
    risk = risk_of(history([*deals, deal(DealKind.EXIT, 3, SELL, 4, 99, 20)]))
    assert "2 of 3 entries" in risk.warnings[0]
    assert risk.dependent


def test_one_add_is_told_but_makes_no_grid():
    risk = risk_of(history(*grid(BUY)[:2]))
    assert "has added to a loser" in risk.warnings[0]
    assert risk.dependent is None


def test_thousands_of_open_positions_are_counted():
    trades = [position(BUY, (n / 100, 9000 - n), (99, 9000)) for n in range(5000)]
    assert risk_of(history(*trades)).figures["most_positions"] == 5000


@pytest.mark.parametrize(
    "rule",
    [
        lambda lots, streak, *_: 2.0**streak,
        lambda lots, streak, *_: 1.1**streak,
        lambda lots, streak, *_: 2.0 ** max(streak - 1, 0),
        lambda lots, streak, *_: lots + 1 if streak else max(lots - 1, 1),
        lambda lots, streak, balance, _: max(balance, 500) / 5000 * 1.5**streak,
    ],
    ids=["doubling", "gentle", "from_the_second_loss", "dalembert", "compounding_too"],
)
def test_a_martingale_raises_its_size_after_a_loss(rule):
    risk = in_turn(rule)
    assert risk.warnings[0].startswith("It raises its size after a loss")
    assert "as a martingale does" in risk.dependent


def test_a_few_doublings_are_enough():
    trades = [position(BUY, (n, 100), (n + 0.5, 98), lots=2**n) for n in range(5)]
    assert risk_of(history(*trades)).warnings == [
        "It raises its size after a loss, usually 2 times: after 4 of 4 losses, and after 0 of 0 "
        "wins."
    ]


def random_stop(hour, wins):
    return float(np.random.RandomState(hour).uniform(1, 5))


def nearer_after_a_loss(hour, wins):
    streak = hour - 1 - max(np.flatnonzero(wins[:hour]), default=-1)
    return 5 * 0.8**streak


@pytest.mark.parametrize("shows_stop", [False, True])
@pytest.mark.parametrize(
    ("rule", "stops"),
    [
        (lambda *_: 1.0, None),
        (lambda lots, streak, balance, _: balance / 300, None),
        (lambda lots, streak, balance, away: balance / 1000 / away, random_stop),
        (lambda lots, streak, balance, away: 10 / away, nearer_after_a_loss),
        (lambda lots, streak, *_: 1.0 if streak else 2.0, None),
    ],
    ids=["fixed_lots", "compounding", "fixed_risk", "nearer_stop_after_a_loss", "more_after_wins"],
)
def test_sound_sizing_is_no_martingale(rule, stops, shows_stop):
    for seed in range(5):
        assert in_turn(rule, seed=seed, stops=stops, shows_stop=shows_stop).dependent is None


def about_stops(*trades):
    lines = risk_of(history(*trades)).lines
    return " ".join(line for line in lines if "stop" in line)


def won(hour=0, **levels):
    return position(BUY, (hour, 100), (hour + 1, 102), **levels)


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ({}, "Whether it uses a stop is unknown"),
        ({"stop": 0}, "It trades with no stop"),
        ({"last_stop": 0}, "It trades with no stop"),
        ({"stop": 0, "last_stop": 102, "reason": "stop"}, "It trades with no stop"),
        ({"last_stop": 101}, "Whether it uses a stop is unknown"),
        ({"stop": 97}, "a stop on 1 of 1 trades, usually 1.5 ATR away"),
        ({"stop": 0, "last_stop": 96}, "usually 2.0 ATR away"),
        ({"stop": 50}, "usually 25 ATR away, which is little protection"),
    ],
)
def test_a_stop_is_missing_only_where_the_history_shows_it(levels, words):
    assert words in about_stops(won(**levels))


def test_a_stop_set_just_after_the_entry_is_a_stop():
    lost = position(BUY, (2, 100), (3, 97), stop=0, reason="stop")
    assert about_stops(won(stop=0), lost).startswith("The history shows a stop on 1 of 2 trades")


def test_a_far_stop_with_wins_as_far_is_only_a_slow_program():
    entry, out = position(BUY, (0, 100), (1, 150))
    assert "little protection" not in about_stops([replace(entry, stop=50), out])
