"""Someone who trades by hand on the bot's account."""

from bot.market.symbols import Side
from bot.market.timeframes import HOUR
from bot.sim import constants as mt5


def open_symbols(exchange):
    return [name for name, feed in exchange.feeds.items() if feed.is_open]


class Trader:
    def __init__(self, rng, world, auditor):
        self.rng, self.world, self.auditor = rng, world, auditor
        self.exchange, self.books = world.exchange, world.books
        self.spares = set()  # the magic numbers of positions whose levels are left alone

    def foreign_trade(self):
        rng = self.rng
        for symbol in open_symbols(self.exchange)[: rng.randint(1, 2)][-1:]:
            lots, magic = rng.choice([0.1, 1.0, 5.0]), rng.choice([0, 777])
            side, price = rng.choice(list(Side)), self.exchange.feeds[symbol].bid
            stop = rng.choice([0.0, round(price - side * rng.uniform(0.0005, 0.003), 5)])
            held = self.world.trade_by_hand(side, lots, symbol, magic=magic, stop=stop)
            if held and held.magic == magic:
                self.exchange.later(rng.randint(1, 6 * HOUR), lambda held=held: self._close(held))

    def _close(self, held):
        if held.id in self.books.positions:
            self.books.close(held)

    def meddle(self):
        if not self.world.positions:
            return
        held, how = self.rng.choice(self.world.positions), self.rng.randrange(6)
        if how == 0:
            self.books.close(held, reason=self.rng.choice([0, 1, mt5.DEAL_REASON_SO]))
        elif how == 1 and held.lots > 0.01:
            self.books.close(held, lots=round(held.lots / 2, 2))
        elif how == 2:
            self.books.roll_over(held)
        elif how == 3 and not self.books.netting:
            opposite = self.world.trade_by_hand(held.side.opposite, held.lots, held.symbol)
            self.books.close_by(*self.rng.sample([held, opposite], 2))
        else:
            self.auditor.exits.set_by_hand(held, 0.0, held.target)

    def move_levels(self):
        """The trader tightens or loosens a stop, or moves, adds or removes a target."""
        if not (
            movable := [held for held in self.world.positions if held.magic not in self.spares]
        ):
            return
        rng, held = self.rng, self.rng.choice(movable)
        price, reach = self.books.closing_price(held), held.side * rng.uniform(0.0006, 0.004)
        stop, target = rng.choice(
            [
                (round(price - reach, 5), held.target),
                (round(price - reach / 3, 5), held.target),
                (held.stop, round(price + reach, 5)),
                (held.stop, 0.0),
            ]
        )
        self.auditor.exits.set_by_hand(held, stop, target)

    def transfer(self):
        self.auditor.limits.forget_the_peak()
        self.books.transfer(round(self.books.balance * self.rng.uniform(-0.3, 0.4), 2))
