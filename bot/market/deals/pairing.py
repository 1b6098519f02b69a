"""Which entry each exit closes. A report gives no position ids, but an exit's profit tells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import median

from bot.market.account import Deal, DealKind
from bot.market.symbols import Side

CLEAR_GAIN = 1.0  # a smaller profit is too coarse, in cents, to show what a lot is worth
_LOT_SLACK = 1e-7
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
    price: float = 0.0  # the mean of what is held
    net: float = 0.0
    gain: float = 0.0  # the part of `net` that `move` earned
    move: float = 0.0  # price move in its favour, times lots
    exit: Deal | None = None  # the last, once it is flat
    settled: int = 0  # when the last of its money was booked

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
    exits: int = 0
    misfits: int = 0
    last_price: float = 0.0

    @property
    def unexplained(self) -> int:
        return len(self.strays) + self.misfits

    def take(self, deal: Deal) -> None:
        key = {_Rule.ID: deal.position_id, _Rule.NETTING: 0}.get(self.rule)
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
        trade.held += lots
        trade.price += (deal.price - trade.price) * (lots / trade.held)
        trade.book(money, deal.time)

    def _exit(self, key: int | None, deal: Deal) -> None:
        self.exits += 1
        trade = None if key is None else self.open.get(key)
        if key is None or trade is None or trade.entry.side is deal.side:
            self.strays.append(deal)
            return
        misfit, move = self._misfit(trade, deal), trade.move_to(deal)
        self.misfits += misfit > _MOST_MISFIT
        if deal.reason != "opposite":  # such a pair's profit is all booked on one of the two
            trade.gain += deal.price_gain
            trade.move += move
            if 0 < misfit <= _MOST_MISFIT and abs(deal.price_gain) >= CLEAR_GAIN:
                self.value = deal.price_gain / move
        beyond = deal.lots - trade.held if deal.kind is DealKind.REVERSAL else 0.0
        passed_on = -deal.commission * beyond / deal.lots if beyond > _LOT_SLACK else 0.0
        trade.book(deal.net - passed_on, deal.time)
        trade.held -= deal.lots
        if trade.held <= _LOT_SLACK:
            trade.exit = deal
            del self.open[key]
        if beyond > _LOT_SLACK:
            self._enter(key, deal, beyond, passed_on)

    def _closed_by(self, deal: Deal) -> int | None:
        best, least = None, math.inf
        for _, (key, trade) in zip(range(_MOST_OPEN), reversed(self.open.items()), strict=False):
            if trade.entry.side is deal.side or trade.held < deal.lots - _LOT_SLACK:
                continue
            misfit = self._misfit(trade, deal) if self.rule is _Rule.PROFIT else 0.0
            is_larger = trade.held > deal.lots + _LOT_SLACK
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
    value, notes = _first_value(deals) or lot_value, []
    if all(deal.position_id for deal in deals):
        book = _run(deals, _Rule.ID, value)
    else:
        books = [_run(deals, rule, value) for rule in (_Rule.PROFIT, _Rule.NETTING)]
        book = min(books, key=lambda each: each.unexplained / max(each.exits, 1))
        if book.unexplained > 1 + _MOST_UNEXPLAINED * book.exits:
            books[0] = _run(deals, _Rule.OLDEST, value)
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
    return book.trades, notes


def _run(deals: Sequence[Deal], rule: _Rule, value: float) -> _Book:
    book = _Book(rule, value)
    for deal in deals:
        book.take(deal)
        if rule is _Rule.PROFIT and len(book.strays) > _MOST_OPEN + book.exits / 2:
            break  # it has lost, and each further exit would search ever more positions
    return book


def _first_value(deals: Sequence[Deal]) -> float | None:
    """Between two moments with nothing held, profit over price move needs no pairing."""
    values, spells = list[float](), dict.fromkeys(Side, (0.0, 0.0, 0.0))
    for deal in deals:
        side = deal.side if deal.kind is DealKind.ENTRY else deal.side.opposite
        held, move, gain = spells[side]
        held += deal.lots if deal.kind is DealKind.ENTRY else -deal.lots
        move, gain = move - deal.side * deal.price * deal.lots, gain + deal.price_gain
        if abs(held) <= _LOT_SLACK and abs(gain) >= CLEAR_GAIN and gain * move > 0:
            values.append(gain / move)
        spells[side] = (held, move, gain) if held > _LOT_SLACK else (0.0, 0.0, 0.0)
    return median(values[:9]) if values else None
