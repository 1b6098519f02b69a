"""A made-up Expert Advisor, for the simulated terminal. It trades the cross that has the edge."""

from typing import Any

from bot.market.symbols import Side
from bot.sim import constants as mt5
from bot.sim import dealer, structs
from bot.sim.books import Books
from bot.sim.faults import Mishap
from bot.sim.feed import Feed
from bot.sim.structs import make
from bot.strategy.signals import Strategy

_STOP_ATR, _TARGET_ATR = 1.5, 2.5


class CrossProgram:
    """At each EMA cross it closes what it holds, and enters with the smallest lot."""

    def __init__(self, books: Books, feed: Feed, magic: int) -> None:
        self._books, self._feed, self._spec, self._magic = books, feed, feed.listing.spec, magic
        found = Strategy().find_signals(feed.bars[:-1])
        opens = feed.bars["time"][found.bar + 1].tolist()
        signals = zip(map(Side, found.side), found.atr.tolist(), strict=True)
        self._entries = dict(zip(opens, signals, strict=True))

    def trade(self) -> None:
        """Act on the bar that has just opened, if one has."""
        if not (entry := self._entries.pop(self._books.exchange.now, None)):
            return
        (side, atr), spec = entry, self._spec
        for held in self._books.held_in(spec.name):
            if held.magic == self._magic:
                self._send(held.side.opposite, volume=held.lots, position=held.ticket)
        price = self._feed.quote(self._books.exchange.now).opening(side)
        stop, target = (
            round(price + side * atrs * atr, spec.digits) for atrs in (-_STOP_ATR, _TARGET_ATR)
        )
        self._send(side, volume=spec.volume_min, sl=stop, tp=target)

    def _send(self, side: Side, **fields: Any) -> None:
        kind = mt5.ORDER_TYPE_BUY if side is Side.BUY else mt5.ORDER_TYPE_SELL
        fields |= {"action": mt5.TRADE_ACTION_DEAL, "symbol": self._spec.name, "magic": self._magic}
        dealer.place(self._books, make(structs.TradeRequest, type=kind, **fields), Mishap())
