"""A stand-in for a closed Expert Advisor. It sends requests to the simulated broker's server."""

from bot.sim import constants as mt5
from bot.sim import dealer, structs
from bot.sim.faults import Mishap
from bot.sim.structs import make
from tests.world import BUY

PROGRAM = 1234
FOLLOWS = {"kind": "expert", "magic": PROGRAM}


class ExpertAdvisor:
    def __init__(self, books, symbol="EURUSD", magic=PROGRAM):
        self.books, self.symbol, self.magic = books, symbol, magic

    @property
    def positions(self):
        return [held for held in self.books.held_in(self.symbol) if held.magic == self.magic]

    def open(self, side=BUY, lots=0.01, stop=0.0, target=0.0):
        self._deal(side, lots, sl=stop, tp=target)
        return self.positions[-1]

    def close(self, held, lots=None):
        self._deal(held.side.opposite, lots or held.lots, position=held.ticket)

    def modify(self, held, stop=None, target=None):
        levels = {
            "sl": held.stop if stop is None else stop,
            "tp": held.target if target is None else target,
        }
        self._send(action=mt5.TRADE_ACTION_SLTP, position=held.ticket, **levels)

    def _deal(self, side, lots, **fields):
        kind = mt5.ORDER_TYPE_BUY if side is BUY else mt5.ORDER_TYPE_SELL
        self._send(action=mt5.TRADE_ACTION_DEAL, type=kind, volume=lots, **fields)

    def _send(self, **fields):
        request = make(structs.TradeRequest, symbol=self.symbol, magic=self.magic, **fields)
        dealer.place(self.books, request, Mishap())
