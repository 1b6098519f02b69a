"""The paper account: the simulated broker's books, valued by the real terminal."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import isfinite

from bot.broker.adapter import Broker
from bot.errors import TerminalError
from bot.fills.swap import nightly_swap, swap_nights
from bot.market.symbols import Quote, Side
from bot.paper.exits import Mark
from bot.sim import constants as mt5
from bot.sim.books import Books, Holding
from bot.sim.feed import Listing, Quoted


@dataclass
class Watch:
    """How far the positions in a symbol have been followed, and what they pay on exit."""

    mark: Mark
    last: Quote
    commission_per_lot: float


class LiveQuote(Quoted):
    """A symbol at the last price that was looked at."""

    def __init__(self, listing: Listing, quote: Quote) -> None:
        self.listing, self.bid, self.ask, self._quote = listing, quote.bid, quote.ask, quote

    def quote(self, now: float) -> Quote:
        return self._quote

    def is_trading(self, now: float) -> bool:
        return True  # the paper terminal refuses a request on an old quote


@dataclass
class PaperVenue:
    """Its time is that of the deal being booked."""

    now: float = 0.0
    last_ticket: int = 1000
    feeds: dict[str, LiveQuote] = field(default_factory=dict)

    def next_ticket(self) -> int:
        self.last_ticket += 1
        return self.last_ticket

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        raise AssertionError("a paper order is filled at once")


class PaperBooks(Books):
    """Profit and margin are the terminal's own figures, so they are in the account's currency."""

    def __init__(self, terminal: Broker) -> None:
        self.venue, self._terminal = PaperVenue(), terminal
        self.watches: dict[str, Watch] = {}  # by symbol, for those with a position
        super().__init__(self.venue)

    def profit(self, symbol: str, side: Side, lots: float, opened: float, closed: float) -> float:
        loss = self._terminal.loss(symbol, side, lots, opened, closed)
        return round(0.0 - _known(loss, symbol), 2)

    def margin_for(self, symbol: str, lots: float, price: float) -> float:
        side = (*self.venue.feeds[symbol].listing.spec.sides, Side.BUY)[0]
        return _known(self._terminal.margin(symbol, side, lots, price), symbol)

    def charge_nights(self, held: Holding, since: float, until: float) -> None:
        listing = self.venue.feeds[held.symbol].listing
        nights = swap_nights(int(since), int(max(until, since)), listing.spec.triple_swap_day)
        if nights:
            price = self.closing_price(held)
            lot_value = _known(self._terminal.lot_value_near(listing.spec, price), held.symbol)
            if listing.swap_mode == mt5.SYMBOL_SWAP_MODE_INTEREST_OPEN:
                price = held.price
            night = nightly_swap(listing.spec, held.side, price, lot_value) * lot_value
            held.swap -= nights * held.lots * _known(night, held.symbol)


def _known(money: float | None, symbol: str) -> float:
    if money is None or not isfinite(money):
        raise TerminalError(f"The terminal cannot value a paper position in {symbol}.")
    return money
