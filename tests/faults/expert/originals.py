"""The program's positions, as the broker's books have them."""

from dataclasses import dataclass, field
from math import inf

from bot.sim import constants as mt5
from tests.expert_advisor import PROGRAM

FRESH_SECONDS = 60  # the default of `risk.max_signal_age_seconds`


@dataclass
class Original:
    """One of the program's positions."""

    deals: list  # the books' own list, which grows
    bar: int  # of its entry
    first_levels: set  # each stop and target that it had, or asked for, while it was fresh
    stops: set = field(default_factory=set)  # all that it has had; 0 is none
    targets: set = field(default_factory=set)
    stops_seen: dict = field(default_factory=dict)  # by model and stop: in which bar at latest

    def __post_init__(self):
        entry = self.deals[0]
        self.id, self.symbol, self.time = entry.position_id, entry.symbol, entry.time
        self.price, self.lots = entry.price, entry.volume
        self.side = 1 if entry.type == mt5.DEAL_TYPE_BUY else -1

    @property
    def exits(self):
        return [deal for deal in self.deals[1:] if deal.reason != mt5.DEAL_REASON_ROLLOVER]

    def share_left(self, at=inf, last_ticket=inf):
        closed = sum(d.volume for d in self.exits if d.time <= at and d.ticket <= last_ticket)
        return round(1 - closed / self.lots, 9)

    def is_looser(self, stop, than):
        return not stop or self.side * (stop - than) < 0


class Originals(dict):
    """By position. Call `follow` before and after anyone touches one."""

    def __init__(self, books):
        self.books, self._deals_seen = books, 0

    def follow(self):
        books, exchange = self.books, self.books.exchange
        for deal in books.deals[self._deals_seen :]:
            if deal.magic == PROGRAM and deal is books.deals_of(deal.position_id)[0]:
                order = books.past_orders[deal.order]
                bar = int(exchange.feeds[deal.symbol].bars["time"].searchsorted(deal.time, "right"))
                deals = books.deals_of(deal.position_id)
                self[deal.position_id] = Original(deals, bar - 1, {(order.sl, order.tp)})
        self._deals_seen = len(books.deals)
        for held, original in self.open():
            original.stops.add(held.stop)
            original.targets.add(held.target)
            if exchange.now <= original.time + FRESH_SECONDS:
                original.first_levels.add((held.stop, held.target))

    def open(self):
        return [(held, self[held.id]) for held in self.books.positions.values() if held.id in self]
