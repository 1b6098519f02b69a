"""The unfiltered strategies in backtesting.py."""

import sys

from backtesting import Backtest, Strategy
from rules import channel, cross, dip, main


class Sized(Strategy):
    def init(self):
        pass

    def enter(self, side, entry, stop, **more):
        size = int(self.equity * 0.005 / abs(entry - stop))
        (self.buy if side > 0 else self.sell)(size=size, sl=stop, **more)


def cross_on(bars):
    side, entry, stop, target = cross(bars)

    class Cross(Sized):
        def next(self):
            at = len(self.data) - 1
            if side[at] and not self.position:
                self.enter(side[at], entry[at], stop[at], tp=target[at])

    return Cross


def channel_on(bars):
    side, entry, stop, trail = channel(bars)
    high, low = bars["High"].to_numpy(), bars["Low"].to_numpy()

    class Channel(Sized):
        def next(self):
            at, trades = len(self.data) - 1, self.trades
            for trade in trades:
                way = 1 if trade.is_long else -1
                wanted = round((high if way > 0 else low)[at] - way * trail[trade.entry_bar - 1], 5)
                if way * (wanted - trade.sl) > 0:
                    trade.sl = wanted
            if side[at] and not trades:
                self.enter(side[at], entry[at], stop[at])

    return Channel


def dip_on(bars):
    side, entry, stop, bounce = dip(bars)

    class Dip(Sized):
        def next(self):
            at, is_free = len(self.data) - 1, True
            for trade in self.trades:
                is_free = bounce[at] * trade.size > 0 or at - trade.entry_bar + 1 >= 24
                if is_free:
                    trade.close()
            if side[at] and is_free:
                self.enter(side[at], entry[at], stop[at])

    return Dip


def run(bars):
    strategy = {"channel": channel_on, "dip": dip_on}.get("".join(sys.argv[2:3]), cross_on)(bars)
    trades = Backtest(bars, strategy, cash=10_000, margin=0.01).run()["_trades"]
    return trades[["EntryBar", "ExitBar", "ExitPrice"]].round(5)


main(run)
