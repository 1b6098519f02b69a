"""Which entry each exit closes. A report gives no position ids, but an exit's profit tells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice

from bot.files.deals.lot_value import CLEAR_GAIN, value_between_flats, value_by_vote
from bot.market.account import LOT_SLACK, Deal, DealKind

_MOST_MISFIT = 0.25  # the account's currency may have moved since the exit before
_PART_CLOSED = 10  # times as well must a larger position fit, as most are closed whole
_MOST_UNEXPLAINED = 0.2
_MOST_OPEN = 1000


@dataclass(slots=True)
class Trade:
    """A position, from its first entry until it is flat. Money is in account currency."""

    entry: Deal
    lots: float = 0.0  # of its first order: all that was known when it was entered
    held: float = 0.0
    most_held: float = 0.0
    price: float = 0.0  # the mean of what is held
    net: float = 0.0
    gain: float = 0.0  # the part of `net` that `move` earned
    move: float = 0.0  # price move in its favour, times lots
    exit: Deal | None = None  # the last, once it is flat
    settled: int = 0  # when the last of its money was booked
    guessed: bool = False  # its exit may be another position's
    fills: list[Deal] = field(default_factory=list)  # in and out, each with the lots that are its

    def book(self, money: float, time: int) -> None:
        self.net += money
        self.settled = max(self.settled, time)

    def move_to(self, deal: Deal) -> float:
        return self.entry.side * (deal.price - self.price) * min(deal.lots, self.held)


class _Rule(Enum):
    ID = auto()
    PROFIT = auto()  # hedging: the open position whose price gives the exit's profit
    NETTING = auto()  # the one position on the symbol
    OLDEST = auto()


@dataclass
class _Book:
    rule: _Rule
    value: float  # what one lot gains when the price moves by 1
    trades: list[Trade] = field(default_factory=list)
    open: dict[int, Trade] = field(default_factory=dict)
    strays: list[Deal] = field(default_factory=list)  # exits of no known entry
    half: tuple[Trade | None, Deal] | None = None  # of a close-by, until its other deal comes
    exits: int = 0
    misfits: int = 0
    last_price: float = 0.0

    @property
    def unexplained(self) -> int:
        return len(self.strays) + self.misfits

    @property
    def is_lost(self) -> bool:
        return self.unexplained > 1 + _MOST_UNEXPLAINED * self.exits

    def take(self, deal: Deal) -> None:
        key = 0 if self.rule is _Rule.NETTING else None
        key = deal.position_id if self.rule is _Rule.ID else key
        if deal.kind is DealKind.ROLLOVER:
            if trade := self.open.get(deal.position_id):
                trade.book(deal.net, deal.time)
                trade.price = deal.price
        elif deal.kind is DealKind.ENTRY:
            own = deal.order or -len(self.trades) - 1
            self._enter(own if key is None else key, deal, deal.lots, deal.net)
        else:
            self._exit(self._closed_by(deal) if key is None else key, deal)
        self.last_price = deal.price

    def _enter(self, key: int, deal: Deal, lots: float, money: float) -> None:
        trade = self.open.get(key)
        if trade is None or trade.entry.side is not deal.side:
            self.misfits += trade is not None
            trade = self.open[key] = Trade(deal)
            self.trades.append(trade)
        if not trade.lots or (deal.order and deal.order == trade.entry.order):
            trade.lots += lots
        trade.fills.append(deal if lots == deal.lots else replace(deal, lots=lots))
        trade.held += lots
        trade.most_held = max(trade.most_held, trade.held)
        trade.price += (deal.price - trade.price) * (lots / trade.held)
        trade.book(money, deal.time)

    def _exit(self, key: int | None, deal: Deal) -> None:
        self.exits += 1
        trade = None if key is None else self.open.get(key)
        if key is None or trade is None or trade.entry.side is deal.side:
            self.strays.append(deal)
            self._note_close_by(None, deal)
            return
        if self.rule is _Rule.OLDEST:
            rivals = (other.entry.side is trade.entry.side for other in self.open.values())
            trade.guessed |= len(list(islice(filter(None, rivals), 2))) > 1
        misfit, move = self._misfit(trade, deal), trade.move_to(deal)
        self.misfits += misfit > _MOST_MISFIT
        if deal.reason != "opposite":  # such a pair's profit is all booked on one of the two
            trade.gain += deal.price_gain
            trade.move += move
            if 0 < misfit <= _MOST_MISFIT and abs(deal.price_gain) >= CLEAR_GAIN:
                self.value = deal.price_gain / move
        beyond = deal.lots - trade.held if deal.kind is DealKind.REVERSAL else 0.0
        passed_on = -deal.commission * beyond / deal.lots if beyond > LOT_SLACK else 0.0
        trade.book(deal.net - passed_on, deal.time)
        trade.fills.append(replace(deal, lots=trade.held) if beyond > LOT_SLACK else deal)
        trade.held -= deal.lots
        if trade.held <= LOT_SLACK:
            trade.exit = deal
            del self.open[key]
        if beyond > LOT_SLACK:
            self._enter(key, deal, beyond, passed_on)
        self._note_close_by(trade, deal)

    def _note_close_by(self, trade: Trade | None, deal: Deal) -> None:
        """Of two positions closed by each other, the later was in effect the earlier's exit.

        The profit may be booked on the later, though it was made before that was entered.
        """
        half, self.half = self.half, None
        if deal.reason != "opposite":
            return
        if half is None or half[1].side is deal.side:
            self.half = trade, deal
            return
        (earlier, first), (later, second) = sorted(
            (half, (trade, deal)), key=lambda pair: pair[0].entry.time if pair[0] else -math.inf
        )
        if later is None:
            return
        share = min(second.lots / later.entry.lots, 1.0)
        money = second.net - later.entry.commission * share
        later.net -= money
        later.lots -= second.lots
        if later.lots <= LOT_SLACK:
            money, later.net = money + later.net, 0.0
        if earlier is None:
            self.strays.append(replace(second, net=money))
            return
        earlier.book(money, deal.time)
        earlier.gain += first.price_gain + second.price_gain
        earlier.move += earlier.entry.side * (later.price - earlier.price) * first.lots

    def _closed_by(self, deal: Deal) -> int | None:
        best, least = None, math.inf
        for _, (key, trade) in zip(range(_MOST_OPEN), reversed(self.open.items()), strict=False):
            if trade.entry.side is deal.side or trade.held < deal.lots - LOT_SLACK:
                continue
            misfit = self._misfit(trade, deal) if self.rule is _Rule.PROFIT else 0.0
            is_larger = trade.held > deal.lots + LOT_SLACK
            doubt = (misfit + 1e-9) * _PART_CLOSED if is_larger else misfit
            if misfit <= _MOST_MISFIT and doubt <= least:
                best, least = key, doubt
        return best

    def _misfit(self, trade: Trade, deal: Deal) -> float:
        """Return the share by which the exit's profit is not that of closing this trade."""
        if deal.reason == "opposite" and not deal.price_gain:
            return 0.0 if trade.price in (deal.price, self.last_price) else _MOST_MISFIT
        error = abs(trade.move_to(deal) * self.value - deal.price_gain)
        return max(error - 0.005, 0.0) / max(abs(deal.price_gain), 0.05)


def pair_deals(deals: Sequence[Deal], lot_value: float) -> tuple[list[Trade], list[str]]:
    """Group one symbol's deals by their position ids, or else in the way that explains most."""
    value, notes = value_between_flats(deals) or lot_value, []
    if all(deal.position_id for deal in deals):
        book = _run(deals, _Rule.ID, value)
    else:
        book = _best(deals, value)
        if book.is_lost and (voted := value_by_vote(deals)):
            book = _best(deals, voted)
        if book.is_lost:
            books = [_run(deals, rule, value) for rule in (_Rule.OLDEST, _Rule.NETTING)]
            book = min(books, key=lambda each: len(each.strays))
            notes.append(
                "Profits do not follow from the prices, so each exit is taken to close the oldest "
                "position of its volume. Results may be given to the wrong entries."
            )
    if book.strays:
        notes.append(
            f"Exits that fit no entry in the history are left out: {len(book.strays):,}, which "
            f"made {sum(deal.net for deal in book.strays):+,.2f}."
        )
    trades = [trade for trade in book.trades if trade.lots > LOT_SLACK]
    if joined := len(book.trades) - len(trades):
        notes.append(f"Positions closed by an earlier one count as its exit: {joined:,}.")
    return trades, notes


def _best(deals: Sequence[Deal], value: float) -> _Book:
    books = [_run(deals, _Rule.PROFIT, value)]
    if books[0].unexplained:
        books.append(_run(deals, _Rule.NETTING, value))
    return min(books, key=lambda each: each.unexplained / max(each.exits, 1))


def _run(deals: Sequence[Deal], rule: _Rule, value: float) -> _Book:
    book = _Book(rule, value)
    for deal in deals:
        book.take(deal)
        if rule is _Rule.PROFIT and len(book.strays) > _MOST_OPEN + book.exits / 2:
            break  # it has lost, and each further exit would search ever more positions
    return book
