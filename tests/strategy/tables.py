"""Tiny tables of synthetic bars, traded from settings and a function's columns.

A table is written for a buy, in bids, with a spread of 2. Bar 0 gives the signal on a Wednesday at
09:00: it closes at 998, with an ATR of 10. Unless `risk` says otherwise, a buy at the next open of
998 so enters at 1000, with its stop at 990 and its target at 1020.

The sell is its mirror about 1000, in which bids become asks.
"""

from typing import NamedTuple

import numpy as np
import pytest

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.fills.spreads import SpreadTerms
from bot.fills.ticks import Steps
from bot.market.bars import BAR
from bot.market.symbols import SymbolSpec
from bot.market.timeframes import DAY, HOUR
from bot.research.backtest.run import trade_unfiltered
from bot.research.market_data import MarketData, PastSignals
from bot.sim.generated import MONDAY_2010
from bot.strategy.columns import NAMES

SPREAD, WARM_UP = 2, 300
QUIET = (998, 1003, 993, 998)
SIGNAL_TIME = MONDAY_2010 + 16 * DAY + 9 * HOUR
SPEC = SymbolSpec("X", digits=0, tick_size=1.0, contract_size=1.0)

both_sides = pytest.mark.parametrize("side", [1, -1], ids=["buy", "sell"])


class Trade(NamedTuple):
    """`lucky` is the R of the better reading, if the prices leave the trade undecided."""

    entry_bar: int
    entry: float
    exit_bar: int | None = None
    exit: float | None = None
    reason: str = "open"
    r: float | None = None
    lucky: float | None = None
    side: int = 1


class Table:
    """`rows` are the bars from 1 on: each is open, high, low and close, or a list of its ticks or
    finer bars. A column maps bars to values. With no entry column, bar 0 has `side` +1.
    """

    def __init__(self, *rows, risk=None, costs=None, shut=None, **columns):
        self.rows, self.costs = [QUIET, *rows], costs or {}
        self.risk = {"stop_atr": 1, "target_atr": 2} | (risk or {})
        self.shut = shut or {}  # by bar, the hours without prices before it
        has_entries = columns.keys() & {"side", "buy_at", "sell_at"}
        self.columns = columns if has_entries else {"side": {0: 1}} | columns

    def past(self, side, closed=None):
        """Follow its signals, on the first `closed` rows if given. A forming bar comes last."""
        rows = [QUIET] * WARM_UP + self.rows[:closed]
        rows.append(_whole(rows[-1])[-1:] * 4)
        pauses = np.cumsum([self.shut.get(at - WARM_UP, 0) for at in range(len(rows))])
        times = SIGNAL_TIME + (np.arange(len(rows)) - WARM_UP + pauses) * HOUR
        table = self._columns(side, len(rows))
        market = Market(
            symbol="X",
            timeframe="H1",
            signal={"kind": "python", "function": lambda bars: _first(table, len(bars))},
            risk=self.risk,
            costs=self.costs,
        ).with_columns(tuple(name for name in NAMES if name in table))
        terms = Terms(SPEC, 1.0, self.costs.get("commission_per_lot", 0.0))
        bars = _bars(times, map(_whole, rows), side)
        return PastSignals(MarketData(market, terms, bars, _finer(times, rows, side)))

    def _columns(self, side, count):
        table = {}
        for name, given in self.columns.items():
            values = np.array([given.get(at - WARM_UP, np.nan) for at in range(count)], float)
            if name == "side":
                values *= side
            elif not name.startswith("exit"):
                values = mirrored(values, side)
            table[name if side > 0 else _other_side(name)] = values
        return table

    def shadows(self, side, closed=None):
        """Return every signal's trade, mirrored back so that it reads as the table does."""
        past = self.past(side, closed)
        return _trades(past, past.outcomes, np.arange(len(past.signals)), side)

    def account(self, side):
        """Return the trades that an account takes, and its reasons for skipping the others."""
        account = trade_unfiltered(past := self.past(side)).markets[0]
        skips = [skip.reason for skip in account.skips.values()]
        return _trades(past, account.trades(), account.taken, side), skips


def assert_trades(table, side, *expected):
    """Both the shadow trades and the account must come to `expected`."""
    assert table.shadows(side) == list(expected)
    assert table.account(side) == ([trade._replace(lucky=None) for trade in expected], [])


def mirrored(price, side):
    return 1000 + side * (price - 1000)


def random_rows(random, count):
    """Draw bars that often gap, and now and then are wide enough to reach two levels."""
    rows, close = [], QUIET[-1]
    for _ in range(count):
        first = close + random.choice([0, 0, 0, 0, random.randint(-15, 15)])
        reach = random.choice([5, 5, 5, 14])
        close = first + random.randint(-reach, reach)
        up, down = random.randint(0, reach), random.randint(0, reach)
        rows.append((first, max(first, close) + up, min(first, close) - down, close))
    return rows


def _first(table, count):
    return {name: values[:count] for name, values in table.items()}


def _other_side(name):
    pairs = {"long": "short", "short": "long", "buy": "sell", "sell": "buy"}
    return "_".join(pairs.get(word, word) for word in name.split("_"))


def _parts(row):
    return [part if isinstance(part, tuple) else (part,) * 4 for part in row]


def _whole(row):
    if isinstance(row, tuple):
        return row
    firsts, highs, lows, closes = zip(*_parts(row), strict=True)
    return firsts[0], max(highs), min(lows), closes[-1]


def _bars(times, rows, side):
    if side < 0:
        rows = [[2000 - SPREAD - row[at] for at in (0, 2, 1, 3)] for row in rows]
    return np.array([(t, *row, 1, SPREAD, 0) for t, row in zip(times, rows, strict=True)], BAR)


def _finer(times, rows, side):
    """Ticks and finer bars come a minute apart."""
    parts = {
        time + 60 * minute: part
        for time, row in zip(times, rows, strict=True)
        if isinstance(row, list)
        for minute, part in enumerate(_parts(row))
    }
    if not parts:
        return None
    return Steps.from_bars(_bars(parts, parts.values(), side), SpreadTerms(1.0, 60))


def _trades(past, outcomes, rows, side):
    trades = []
    for at, row in enumerate(rows):
        one = outcomes[[at]]
        entered, left = past.prices.time.searchsorted([one.entry_time[0], one.exit_time[0]])
        entry, price = (mirrored(p.item(), side) for p in (one.entry_price, one.exit_price))
        trade = Trade(int(entered) - WARM_UP, entry, side=side * int(past.signals.side[row]))
        if one.is_closed[0]:
            lucky = round(one.r_if_lucky.item(), 6) if one.is_undecided[0] else np.nan
            trade = trade._replace(
                exit_bar=int(left) - WARM_UP,
                exit=price,
                reason=one.exit_reason.item(),
                r=round(one.r.item(), 6),
                lucky=None if np.isnan(lucky) else lucky,
            )
        trades.append(trade)
    return trades
