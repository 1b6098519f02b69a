"""The lowest equity of a simulated account in each bar, which no poll sees."""

from bot.market.symbols import Side
from bot.sim import constants as mt5
from bot.sim.books import Books, Holding
from bot.sim.feed import Feed


class WorstEquity:
    """Call `begin` once a bar's first orders are filled, and `end` when the next bar has opened."""

    def __init__(self, books: Books, feed: Feed) -> None:
        self._books, self._feed = books, feed
        self.at_open: list[float] = []
        self.worst: list[float] = []

    def begin(self) -> None:
        books = self._books
        self.at_open.append(books.equity)
        self.worst.append(books.equity)
        self._balance, self._deals, self._lows = books.balance, len(books.deals), dict[int, float]()
        self.see_positions()

    def see_positions(self) -> None:
        """Note what each new position will lose at the forming bar's worst price."""
        books = self._books
        for held in books.positions.values():
            if held.id not in self._lows:
                gain = books.profit(
                    held.symbol, held.side, held.lots, held.price, self._price(held)
                )
                self._lows[held.id] = gain + held.swap

    def end(self) -> None:
        books, lows, paid = self._books, self._lows, 0.0
        for deal in books.deals[self._deals :]:
            net = deal.profit + deal.commission + deal.swap
            if deal.entry == mt5.DEAL_ENTRY_IN:
                paid += net
            elif deal.time < books.exchange.now:  # no price beyond its stop was reached
                before = lows.get(deal.position_id, net)
                lows[deal.position_id] = (
                    min(before, net) if deal.reason == mt5.DEAL_REASON_TP else net
                )
        self.worst[-1] = min(self.worst[-1], self._balance + paid + sum(lows.values()))

    def _price(self, held: Holding) -> float:
        feed, is_buy = self._feed, held.side is Side.BUY
        is_at_level = feed.glide and held.time >= int(feed.glide[0])
        if is_at_level and not feed.was_entered_against(held.side, held.time):
            # The worst price of a breakout's bar may have come before it.
            return (min if is_buy else max)(
                self._books.closing_price(held), feed.last_price(held.side)
            )
        high, low = feed.closing_range(held.side)
        return low if is_buy else high
