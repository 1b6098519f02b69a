"""Random bars with every exit on at once, against a loop over the bars, and cut short."""

import math
import random
from fractions import Fraction
from itertools import pairwise

import pytest

from tests.strategy.tables import QUIET, SPREAD, Table, Trade, both_sides, random_rows

BARS, SEEDS = 90, range(12)
RISK = {
    "stop_atr": 1.5,
    "target_atr": 2,
    "trail_atr": 2,
    "break_even_atr": 1,
    "max_bars": 5,
    "close_on_opposite": True,
    "flat_hours": ["21:30-23:00"],
}
SLIPPAGE, COMMISSION = 1, 2


def random_table(seed, both_levels=False):
    draw = random.Random(seed)
    rows = random_rows(draw, BARS)
    closes = [row[-1] for row in (QUIET, *rows)]

    def some(share, value):
        return {at: value(close) for at, close in enumerate(closes) if draw.random() < share}

    def level(close):  # clear of the spread, inside which a buy and its mirror differ in kind
        return close + draw.choice([-1, 1]) * draw.randint(3, 8)

    buys, sells = (some(0.6 if both_levels else 0.15, level) for _ in range(2))
    return Table(
        *rows,
        risk=RISK,
        costs={"slippage_points": SLIPPAGE, "commission_per_lot": COMMISSION},
        side=some(0.15, lambda _: draw.choice([1, -1])),
        buy_at=buys,
        sell_at={at: price for at, price in sells.items() if both_levels or at not in buys},
        stop_long=some(0.3, lambda close: close - draw.randint(9, 25)),
        stop_short=some(0.3, lambda close: close + draw.randint(9, 25)),
        target_long=some(0.3, lambda close: close + draw.randint(9, 25)),
        target_short=some(0.3, lambda close: close - draw.randint(9, 25)),
        trail_long=some(0.15, lambda close: close - draw.randint(-3, 15)),
        trail_short=some(0.15, lambda close: close + draw.randint(-3, 15)),
        exit_long=some(0.08, lambda _: True),
        exit_short=some(0.08, lambda _: True),
    )


class PlainLoop:
    """One side's trades, a bar at a time. Prices are multiplied by the side: higher is better."""

    def __init__(self, table, side):
        self.table, self.side = table, side
        self.bars = [
            row if side > 0 else [-row[at] - SPREAD for at in (0, 2, 1, 3)] for row in table.rows
        ]

    def price(self, name, at):
        value = self.table.columns[name + ("_long" if self.side > 0 else "_short")].get(at)
        return None if value is None else self.side * value

    def atr(self, at):
        rows = ([QUIET] * 14 + self.table.rows)[at : at + 15]
        return Fraction(sum(max(b[1], a[3]) - min(b[2], a[3]) for a, b in pairwise(rows)), 14)

    def fill(self, at):
        """Return the price at which the signal of bar `at` enters, and how, if it does."""
        columns, side = self.table.columns, self.side
        first, high, low, _ = (price + SPREAD for price in self.bars[at + 1])
        if at in columns["side"]:
            return (first, "open") if columns["side"][at] == side else None
        if (level := columns["buy_at" if side > 0 else "sell_at"].get(at)) is None:
            return None
        level *= side
        if level >= side * self.table.rows[at][-1]:
            if high >= level:
                return (first, "gap") if first >= level else (level, "breakout")
        elif low < level:
            return (first, "gap") if first < level else (level, "pullback")
        return None

    def due(self, bar, entry_bar):
        """Return why a trade must leave as `bar` opens."""
        other = PlainLoop(self.table, -self.side)
        reached = other.fill(bar - 2)
        reasons = {
            "rule": self.price("exit", bar - 1),
            "max_bars": bar - entry_bar >= RISK["max_bars"],
            "opposite_signal": self.table.columns["side"].get(bar - 1) == -self.side
            or (reached and reached[1] != "open"),
            "flat_hours": (9 + bar) % 24 in (21, 22),
        }
        return next((reason for reason, applies in reasons.items() if applies), None)

    def trade(self, at):
        (entry, how), atr, side = self.fill(at), self.atr(at), self.side
        stop = self.price("stop", at) or math.floor(entry - atr * Fraction(RISK["stop_atr"]))
        target = self.price("target", at) or math.ceil(entry + atr * RISK["target_atr"])
        held, risked = Trade(at + 1, side * (entry + SLIPPAGE), side=side), entry - stop
        if entry - SPREAD <= stop or entry >= target:
            return held
        stop_reason = "stop"
        for bar in range(at + 1, len(self.bars)):
            first, high, low, close = self.bars[bar]
            is_later = bar > at + 1
            best = close if how == "pullback" and not is_later else high
            endings = [
                (is_later and first <= stop, first, stop_reason),
                (is_later and first >= target, target, "target"),
                (due := is_later and self.due(bar, at + 1), first, due),
                (low <= stop, stop, stop_reason),
                (best >= target, target, "target"),
            ]
            for applies, price, reason in endings:
                if applies:
                    left = price - SLIPPAGE * (reason != "target")
                    r = round((left - entry - SLIPPAGE - COMMISSION) / risked, 6)
                    return held._replace(exit_bar=bar, exit=side * left, reason=reason, r=r)
            asked = [math.floor(best - atr * RISK["trail_atr"]), self.price("trail", bar)]
            if best - entry - SLIPPAGE >= atr * RISK["break_even_atr"]:
                asked.append(entry + SLIPPAGE)
            gaps_through = bar + 1 < len(self.bars) and self.bars[bar + 1][0] <= stop
            if (tightest := max(filter(None, asked))) > stop and not gaps_through:
                stop, stop_reason = tightest, "moved"
        return held


def plain_trades(table):
    loops = PlainLoop(table, 1), PlainLoop(table, -1)
    return [loop.trade(at) for at in range(BARS) for loop in loops if loop.fill(at)]


@both_sides
def test_all_the_exits_at_once_agree_with_a_plain_loop(side):
    reasons = set()
    for seed in SEEDS:
        table = random_table(seed)
        found = [trade for trade in table.shadows(side) if trade.entry_bar <= BARS]
        reasons |= {trade.reason for trade in found}
        names = dict.fromkeys(("trailing_stop", "break_even"), "moved")
        found = [t._replace(lucky=None, reason=names.get(t.reason, t.reason)) for t in found]

        assert found == plain_trades(table), f"seed {seed}"
    assert len(reasons) == 9  # the eight ways to end, and open


@both_sides
@pytest.mark.parametrize("both_levels", [False, True], ids=["one_level", "both_levels"])
def test_cutting_the_bars_short_changes_no_trade_that_had_ended(both_levels, side):
    for seed in SEEDS[:3]:
        table = random_table(seed, both_levels)
        whole = [trade._replace(lucky=None) for trade in table.shadows(side) if trade.exit_bar]
        assert len(whole) > 15
        for closed in range(5, BARS, 6):
            ended = [t._replace(lucky=None) for t in table.shadows(side, closed) if t.exit_bar]

            assert ended == [t for t in whole if t.exit_bar < closed], f"seed {seed}, {closed} bars"
