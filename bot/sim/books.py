"""One account at the simulated broker: its positions, its deals and its money."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol

from bot.market.symbols import Side
from bot.sim import constants as mt5
from bot.sim import swap
from bot.sim.feed import Quoted
from bot.sim.structs import TradeDeal, make

_TOUCH = 1e-12  # the share of a price by which float error may miss a level


class Venue(Protocol):
    """What an account needs of its exchange."""

    now: float
    last_ticket: int

    @property
    def feeds(self) -> Mapping[str, Quoted]: ...
    def next_ticket(self) -> int: ...
    def later(self, seconds: float, action: Callable[[], object]) -> None: ...


@dataclass
class Holding:
    """An open position."""

    id: int
    ticket: int
    symbol: str
    side: Side
    magic: int
    time: int
    lots: float
    price: float
    stop: float = 0.0
    target: float = 0.0
    swap: float = 0.0  # credited so far, and booked on exit

    def exit_at(
        self, first: float, high: float, low: float, jump: float
    ) -> tuple[float, int] | None:
        """Return the price and reason of the exit, if prices from `first` on reach a level.

        A stop that `first` has passed fills there. One inside the range fills past its level by
        `jump`, but no more than half way to the worst price. A target fills at its own price. If
        the range holds both, the stop fires.
        """
        side, slack = self.side, first * _TOUCH
        worst, best = (low, high) if side is Side.BUY else (high, low)
        past_stop = self.stop - side * min(jump, max(side * (self.stop - worst), 0.0) / 2)
        for against, towards, fill in ((first, first, first), (worst, best, past_stop)):
            if self.stop and side * (against - self.stop) <= slack:
                return fill, mt5.DEAL_REASON_SL
            if self.target and side * (self.target - towards) <= slack:
                return self.target, mt5.DEAL_REASON_TP
        return None


@dataclass
class Fill:
    """A trade to book. A `position` ticket makes it a close on a hedging account."""

    symbol: str
    side: Side
    lots: float
    price: float
    magic: int = 0
    reason: int = mt5.DEAL_REASON_CLIENT
    stop: float = 0.0
    target: float = 0.0
    position: int = 0
    order: int = 0


@dataclass
class Books:
    exchange: Venue
    login: int = 1_000_001
    server: str = "Simulated"
    netting: bool = False
    exchange_model: bool = False  # it nets, and a purchase is paid for in cash
    fifo: bool = False  # no hedges, and the oldest position in a symbol must close first
    trade_mode: int = mt5.ACCOUNT_TRADE_MODE_DEMO
    leverage: float = 100
    stop_out_percent: float = 50.0
    balance: float = 0.0  # the sum of the deals
    positions: dict[int, Holding] = field(default_factory=dict)
    deals: list[Any] = field(default_factory=list)
    working_orders: dict[int, Any] = field(default_factory=dict)  # placed, and not yet settled
    past_orders: dict[int, Any] = field(default_factory=dict)  # of requests, filled or not
    _by_position: dict[int, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.netting |= self.exchange_model

    def deals_of(self, position_id: int) -> list[Any]:
        return self._by_position.get(position_id, [])

    def deals_between(self, since: int, until: int) -> list[Any]:
        first = bisect_left(self.deals, since, key=attrgetter("time"))
        return self.deals[first : bisect_right(self.deals, until, key=attrgetter("time"))]

    def held_in(self, symbol: str) -> list[Holding]:
        return [held for held in self.positions.values() if held.symbol == symbol]

    def by_ticket(self, ticket: int) -> Holding | None:
        return next((held for held in self.positions.values() if held.ticket == ticket), None)

    def closing_price(self, held: Holding) -> float:
        feed = self.exchange.feeds[held.symbol]
        return feed.bid if held.side is Side.BUY else feed.ask

    def profit(self, symbol: str, side: Side, lots: float, opened: float, closed: float) -> float:
        lot_value = self.exchange.feeds[symbol].listing.lot_value
        return round(side * (closed - opened) * lots * lot_value, 2)

    def floating(self, held: Holding) -> float:
        return self.profit(held.symbol, held.side, held.lots, held.price, self.closing_price(held))

    def margin_for(self, symbol: str, lots: float, price: float) -> float:
        lot_value = self.exchange.feeds[symbol].listing.lot_value
        return round(lots * price * lot_value / self.leverage, 2)

    @property
    def margin(self) -> float:
        return sum(self.margin_for(p.symbol, p.lots, p.price) for p in self.positions.values())

    @property
    def equity(self) -> float:
        floating = sum(self.floating(p) + round(p.swap, 2) for p in self.positions.values())
        return round(self.balance + floating, 2)

    def market_value(self, side: Side) -> float:
        """Return what closing every position on `side` would fetch or cost."""
        feeds = self.exchange.feeds
        values = (
            held.lots * self.closing_price(held) * feeds[held.symbol].listing.lot_value
            for held in self.positions.values()
            if held.side is side
        )
        return round(sum(values, 0.0), 2)

    def end_day(self) -> None:
        """Charge the night's swap, and remove the stops that last only a day."""
        for held in list(self.positions.values()):
            feed = self.exchange.feeds[held.symbol]
            listing, mode = feed.listing, swap.terms(feed.listing)["swap_mode"]
            if listing.order_gtc_mode == mt5.SYMBOL_ORDERS_DAILY:
                held.stop = held.target = 0.0
            if mode not in swap.REOPENING:
                self.charge_swap(held, self.exchange.now)
            elif swap.nights(listing, self.exchange.now):
                at_bid = mode == mt5.SYMBOL_SWAP_MODE_REOPEN_BID
                price = feed.bid if at_bid else self.closing_price(held)
                points = swap.charged_rate(listing, held.side, self.exchange.now)
                price -= held.side * points * listing.spec.point
                self.roll_over(held, round(price, listing.spec.digits + 2))

    def charge_swap(self, held: Holding, midnight: float) -> None:
        listing = self.exchange.feeds[held.symbol].listing
        rate = swap.charged_rate(listing, held.side, midnight)
        held.swap += held.lots * swap.money_per_lot(
            listing, rate, held.price, self.closing_price(held)
        )

    def transfer(self, amount: float, kind: int = mt5.DEAL_TYPE_BALANCE) -> None:
        self._book(type=kind, profit=float(amount))

    def trade(self, fill: Fill) -> None:
        """Open, add to, reduce, close or reverse a position, as the account's mode has it."""
        fill.order = fill.order or self.exchange.next_ticket()
        held = self.by_ticket(fill.position)
        if self.netting:
            held = next((p for p in self.positions.values() if p.symbol == fill.symbol), None)
        if held is not None and held.side is not fill.side:
            self._reduce(held, fill)
            return
        if held is None:
            order, now = fill.order, int(self.exchange.now)
            held = Holding(order, order, fill.symbol, fill.side, fill.magic, now, 0.0, fill.price)
            self.positions[held.id] = held
        held.price += (fill.price - held.price) * fill.lots / (held.lots + fill.lots)
        held.lots = round(held.lots + fill.lots, 8)
        held.magic, held.stop, held.target = fill.magic, fill.stop, fill.target
        self._book_trade(held, fill, mt5.DEAL_ENTRY_IN)

    def _reduce(self, held: Holding, fill: Fill, entry: int = mt5.DEAL_ENTRY_OUT) -> None:
        lots = min(fill.lots, held.lots)
        profit = self.profit(held.symbol, held.side, lots, held.price, fill.price)
        owed = held.swap * (lots / held.lots)
        held.swap -= owed
        held.lots = round(held.lots - fill.lots, 8)
        if held.lots < 0:
            entry = mt5.DEAL_ENTRY_INOUT
            held.ticket, held.side, held.lots = fill.order, fill.side, -held.lots
            held.price, held.time, held.magic = fill.price, int(self.exchange.now), fill.magic
            held.stop, held.target = fill.stop, fill.target
        elif held.lots == 0:
            del self.positions[held.id]
        self._book_trade(held, fill, entry, profit=profit, swap=round(owed, 2))

    def close(
        self,
        held: Holding,
        lots: float | None = None,
        reason: int = mt5.DEAL_REASON_CLIENT,
        price: float | None = None,
    ) -> None:
        """Close all or part of a position. A close by hand carries no magic number."""
        magic = held.magic if reason >= mt5.DEAL_REASON_SL else 0
        price = price or self.closing_price(held)
        fill = Fill(held.symbol, held.side.opposite, lots or held.lots, price, magic, reason)
        fill.order = self.exchange.next_ticket()
        self._reduce(held, fill)

    def close_by(self, first: Holding, second: Holding) -> None:
        """Cancel two opposite positions against each other. The first gets the whole profit."""
        lots, order = min(first.lots, second.lots), self.exchange.next_ticket()
        for held in (first, second):
            fill = Fill(held.symbol, held.side.opposite, lots, second.price, order=order)
            self._reduce(held, fill, mt5.DEAL_ENTRY_OUT_BY)

    def roll_over(self, held: Holding, reopen_at: float | None = None) -> None:
        """Close and reopen a position under a new ticket, as some brokers do each night."""
        lots, price = held.lots, reopen_at or self.closing_price(held)
        self.close(held, reason=mt5.DEAL_REASON_ROLLOVER)
        held.lots, held.price, held.time = lots, price, int(self.exchange.now)
        held.ticket = self.exchange.next_ticket()
        self.positions[held.id] = held
        fill = Fill(held.symbol, held.side, lots, price, held.magic, mt5.DEAL_REASON_ROLLOVER)
        fill.order = held.ticket
        self._book_trade(held, fill, mt5.DEAL_ENTRY_IN)

    def close_at_level(self, held: Holding, price: float, reason: int) -> None:
        """Book what `Holding.exit_at` found. A stop slips, and a target does not."""
        listing = self.exchange.feeds[held.symbol].listing
        if reason == mt5.DEAL_REASON_SL:
            price -= held.side * (listing.slippage_points * listing.spec.point)
        self.close(held, reason=reason, price=price)

    def stop_out(self) -> None:
        while self.positions and 100 * self.equity <= self.stop_out_percent * self.margin:
            self.close(min(self.positions.values(), key=self.floating), reason=mt5.DEAL_REASON_SO)

    def _book_trade(self, held: Holding, fill: Fill, entry: int, **money: float) -> None:
        rate = self.exchange.feeds[fill.symbol].listing.commission_per_lot / 2
        is_free = fill.reason == mt5.DEAL_REASON_ROLLOVER or entry == mt5.DEAL_ENTRY_OUT_BY
        self._book(
            order=fill.order,
            type=mt5.DEAL_TYPE_BUY if fill.side is Side.BUY else mt5.DEAL_TYPE_SELL,
            entry=entry,
            magic=fill.magic,
            position_id=held.id,
            reason=fill.reason,
            volume=fill.lots,
            price=fill.price,
            commission=0.0 if is_free else -round(rate * fill.lots, 2),
            symbol=fill.symbol,
            **money,
        )

    def _book(self, **fields: Any) -> None:
        now, ticket = self.exchange.now, self.exchange.next_ticket()
        self.enter(
            make(TradeDeal, ticket=ticket, time=int(now), time_msc=int(now * 1000), **fields)
        )

    def enter(self, deal: Any) -> None:
        self.deals.append(deal)
        self._by_position.setdefault(deal.position_id, []).append(deal)
        self.balance = round(self.balance + deal.profit + deal.commission + deal.swap + deal.fee, 2)
