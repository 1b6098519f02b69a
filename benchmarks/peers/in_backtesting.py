"""The unfiltered strategy in backtesting.py."""

from backtesting import Backtest, Strategy
from rules import main, orders


def run(bars):
    side, entry, stop, target = orders(bars)

    class Cross(Strategy):
        def init(self):
            pass

        def next(self):
            at = len(self.data) - 1
            if side[at] and not self.position:
                size = int(self.equity * 0.005 / abs(entry[at] - stop[at]))
                (self.buy if side[at] > 0 else self.sell)(size=size, sl=stop[at], tp=target[at])

    trades = Backtest(bars, Cross, cash=10_000, margin=0.01).run()["_trades"]
    return trades[["EntryBar", "ExitBar"]]


main(run)
