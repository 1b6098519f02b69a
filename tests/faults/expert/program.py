"""An Expert Advisor that does anything at any time."""

from bot.market.symbols import Side
from tests.expert_advisor import ExpertAdvisor
from tests.world import MAGIC

MOST_POSITIONS = 3  # in a symbol


class RandomProgram:
    def __init__(self, rng, world, exits):
        self._exits = exits  # their auditor
        self.rng, self.books, self.exchange = rng, world.books, world.exchange
        self.adds_to_losers, self.touches_copies = rng.random() < 0.3, rng.random() < 0.3

    def act(self):
        """Do one thing in an open market, most often to a position that has a copy."""
        rng, now, feeds = self.rng, self.exchange.now, self.exchange.feeds
        symbols = [name for name, f in feeds.items() if f.is_trading(now) and f.bid <= f.ask]
        if not symbols:
            return
        copied = {held.symbol for held in self.books.positions.values() if held.magic == MAGIC}
        symbol = rng.choices(symbols, [1 + 2 * (name in copied) for name in symbols])[0]
        advisor = ExpertAdvisor(self.books, symbol)
        if rng.random() < (0.25 if advisor.positions else 1):
            for _ in range(rng.choice([1, 1, 1, 2])):
                self._enter(advisor)
            return
        actions = [self._move_stop, self._move_target, self._close_part, self._close]
        actions += [self._enter_again, self._touch_a_copy]
        (action,) = rng.choices(actions, [6, 2, 4, 2, 1, self.touches_copies])
        action(advisor, rng.choice(advisor.positions))

    def _enter(self, advisor):
        rng, feed = self.rng, self.exchange.feeds[advisor.symbol]
        side = rng.choice(list(Side))
        price = feed.quote(self.exchange.now).opening(side)
        is_behind = any(h.side is side and self._gain(h, price) < 0 for h in advisor.positions)
        if len(advisor.positions) >= MOST_POSITIONS or (is_behind and not self.adds_to_losers):
            return
        stop, target = (
            round(price + way * side * rng.uniform(0.001, 0.005), 5) * (rng.random() < 0.65)
            for way in (-1, 1)
        )
        lots = rng.choice([0.01, 0.02, 0.04, 0.05, 0.1])
        sets_them_after = feed.listing.refuses_entry_stops or rng.random() < 0.1
        held = advisor.open(side, lots, *(() if sets_them_after else (stop, target)))
        advisor.modify(held, stop, target)

    def _gain(self, held, price):
        return held.side * (price - self.books.deals_of(held.id)[0].price)

    def _level(self, held, way):
        reach = way * held.side * self.rng.uniform(0.0006, 0.003)
        return round(self.books.closing_price(held) + reach, 5)

    def _move_stop(self, advisor, held):
        advisor.modify(held, stop=self._level(held, -1) * (self.rng.random() < 0.85))

    def _move_target(self, advisor, held):
        advisor.modify(held, target=self._level(held, 1) * (self.rng.random() < 0.8))

    def _close_part(self, advisor, held):
        advisor.close(held, max(round(held.lots * self.rng.uniform(0.15, 0.6), 2), 0.01))

    def _close(self, advisor, held):
        advisor.close(held)

    def _enter_again(self, advisor, held):
        advisor.close(held)
        self._enter(advisor)

    def _touch_a_copy(self, advisor, _):
        copies = [held for held in self.books.held_in(advisor.symbol) if held.magic == MAGIC]
        for copy in copies[:1]:
            way = self.rng.randrange(4)
            if way < 2:
                (self._close_part, self._close)[way](advisor, copy)
            elif way == 2:
                self._exits.set_by_hand(copy, self._level(copy, -1), copy.target)
            else:
                self._exits.set_by_hand(copy, copy.stop, self._level(copy, 1))
