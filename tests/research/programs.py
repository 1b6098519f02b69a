"""Small histories for sums by hand. A lot gains 10 when the price moves by 1."""

from dataclasses import replace

import numpy as np

from bot.config.market import Market
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.trades import group_deals
from bot.market.account import Deal, DealKind
from bot.market.bars import BAR
from bot.market.symbols import Side
from bot.market.timeframes import HOUR, Timeframe
from bot.research.audit.risk import hidden_risk
from tests.research.markets import SPEC

BUY, SELL = Side.BUY, Side.SELL
START = 1_709_596_800  # 2024-03-05 00:00, hour 0
QUIET = (100, 101, 99, 100)  # so the ATR is 2, and 1 R is 30 for a lot


def bar_file(*candles, spread=0.0):
    """Hourly bars from hour 0, as open, high, low and close, after 20 quiet ones."""
    rows = [
        (START + (hour - 20) * HOUR, *prices, 1, round(spread * 100), 0)
        for hour, prices in enumerate([QUIET] * 20 + [*candles])
    ]
    spec = replace(SPEC, digits=2)
    return BarFile(np.array(rows, BAR), "X", Timeframe.H1, spec, True, 1.0, ())


def deal(kind, hour, side=BUY, lots=0.0, price=0.0, gain=0.0, **more):
    time = START + round(hour * HOUR)
    return replace(Deal(0, 0, 0, "X", kind, side, 0, time, lots, price, gain, 0, gain, ""), **more)


def paid(hour, money):
    return deal(DealKind.TRANSFER, hour, gain=money, symbol="")


def position(side, entry, *exits, lots=1.0, stop=None, last_stop=None, reason="", symbol="X"):
    """`entry` is an hour and a price. So is each exit, with its lots if it closes only a part."""
    deals = [deal(DealKind.ENTRY, entry[0], side, lots, entry[1], stop=stop)]
    for hour, price, *part in exits:
        size = part[0] if part else lots
        gain = side * (price - entry[1]) * size * 10
        deals.append(
            deal(
                DealKind.EXIT, hour, side.opposite, size, price, gain, stop=last_stop, reason=reason
            )
        )
    return [replace(each, symbol=symbol) for each in deals]


def history(*positions, money=((-1000, 1000),), stated=()):
    deals = [paid(*each) for each in money]
    for number, own in enumerate(positions, 1):
        deals += [replace(each, position_id=number) for each in own]
    return HistoryFile(sorted(deals, key=lambda each: each.time), [], stated)


def risk_of(found, file=None, symbol="X", shift=0.0):
    file = file or bar_file()
    trades = [t for t in group_deals(found.deals, 10.0).trades if t.entry.symbol == symbol]
    costs = {} if file.bars["spread"].any() else {"spread_points": 0}
    return hidden_risk(trades, file, found, shift, Market(symbol="X", timeframe="H1", costs=costs))
