"""Hand-made bars for one trade, in pips of profit, so that one table serves a buy and a sell.

The ATR is 10 pips and the spread 1. By default the stop is at -15 and the target at 25.
"""

import pytest

from bot.sim import constants as mt5
from tests.strategy.users import written
from tests.world import BUY, HISTORY, SELL, scripted

PIP = 0.0001
SIGNAL_BAR, ENTRY_BAR = HISTORY + 1, HISTORY + 2
both_sides = pytest.mark.parametrize("side", [BUY, SELL], ids=["buy", "sell"])


def at(side, pips):
    """Return the price at which the trade closes `pips` ahead: a bid for a buy, else an ask."""
    return round((1.1001 if side is BUY else 1.1) + side * pips * PIP, 5)


def bid_at(side, pips):
    return round(at(side, pips) - PIP * (side is SELL), 5)


def trade_bars(side, *path):
    """`path` has the best, worst and last profit of each bar from the entry on. Then it rests."""
    bars, last = scripted(sides=[side], length=60), -1
    for index in range(ENTRY_BAR, len(bars)):
        step = index - ENTRY_BAR
        best, worst, close = path[step] if step < len(path) else (last, last, last)
        prices = [bid_at(side, pips) for pips in (last, best, worst, close)]
        bars[["open", "high", "low", "close"]][index] = (
            prices[0],
            max(prices),
            min(prices),
            prices[-1],
        )
        last = close
    return bars


def stops_sent(world):
    return [request.sl for request in world.sent if request.action == mt5.TRADE_ACTION_SLTP]


def moves(world):
    return [(event["stop"], event["reason"]) for event in world.events("stop_moved")]


def ending(world):
    """Return the price at which the first position was closed, and the reason that is logged."""
    position = world.events("opened")[0]["position_id"]
    (label,) = [e for e in world.events("labelled") if e["position_id"] == position]
    return round(world.books.deals_of(position)[-1].price, 5), label["exit_reason"]


def own_signal(folder, source):
    return {"kind": "python", "function": written(folder, source), "warm_up": 30}


def until_answered(world):
    """Poll until every market has started or is refused, and no function is still running."""
    world.wait(0, polls=2)
    runners = world.service.runners.values()
    while not all(each.is_started or each.lookahead.is_refused for each in runners):
        world.wait(0)
    return world
