"""Holds each entry to the account's limits, by the broker's own books."""

from statistics import fmean

from bot.market.timeframes import DAY
from bot.sim import constants as mt5
from tests.faults.rules import check, is_all_ours, net

CENTS = 0.05  # the terminal and the books round each position's money


class LimitsAuditor:
    """Its marks are ones that the bot cannot have missed, so the bot's own are no lower."""

    def __init__(self, world, limits):
        self.world, self.books, self.exchange = world, world.books, world.exchange
        self.settings, self._peak = limits, 0.0
        self._day, self._days_equity, self._has_seen_the_day = None, 0.0, False
        self.changed_unseen = set()  # others' positions, since the bot last listed them

    def note_equity(self):
        """Keep the lowest equity, before today's deals, at which the bot can have met the day."""
        equity = self.books.equity - sum(map(net, self._todays_deals()))
        if self._day != self.exchange.now // DAY:
            self._day, self._days_equity = self.exchange.now // DAY, equity
            self._has_seen_the_day = False
        if not self._has_seen_the_day:
            self._days_equity = min(self._days_equity, equity)

    def after_a_calm_spell(self):
        self._peak = max(self._peak, self.books.equity)

    def forget_the_peak(self):
        self._peak = 0.0

    def before_entry(self, market, signal, loss, entries):
        """`loss` is the new trade's at its stop, and `entries` are the bot's orders by ticket."""
        books, self._has_seen_the_day = self.books, True
        ours = [held for held in books.positions.values() if is_all_ours(books, held.id)]
        count = sum(held.symbol == market.symbol for held in ours)
        check("limits", count < market.risk.max_positions, f"{signal} joined {count} positions")
        at_risk = loss + sum(entries[held.id].loss_per_lot * held.lots for held in ours)
        allowed = self.capital * self.settings.open_risk_percent / 100
        check("limits", at_risk <= allowed + CENTS, f"{signal} took open risk to {at_risk}")
        listed = {position.identifier for position in self.world.terminal._positions()}
        left = books.equity - loss + CENTS
        for held in books.positions.values():
            if held in ours or held.id in listed - self.changed_unseen:
                left -= self._loss_to_come(held, entries[held.id] if held in ours else None)
        self._check_room(signal, left)

    @property
    def capital(self):
        books = self.books
        return books.equity if books.exchange_model else min(books.balance, books.equity)

    def _check_room(self, signal, left):
        books, today = self.books, self._todays_deals()
        if all(deal.type != mt5.DEAL_TYPE_BALANCE for deal in today):
            start = books.balance - sum(map(net, today))
            fall = 100 * (1 - left / (self._days_equity if books.exchange_model else start))
            is_within = fall < self.settings.daily_loss_percent
            check("limits", is_within, f"{signal} could end the day {fall}% down")
        if self._peak:
            fall = 100 * (1 - left / self._peak)
            is_within = fall < self.settings.drawdown_percent
            check("limits", is_within, f"{signal} could take the drawdown to {fall}%")

    def _loss_to_come(self, held, entry):
        feed, price = self.exchange.feeds[held.symbol], self.books.closing_price(held)
        stop = held.stop or (entry.stop if entry else price - held.side * self._days_range(feed))
        loss = max(-self.books.profit(held.symbol, held.side, held.lots, price, stop), 0.0)
        return loss + held.lots * feed.listing.commission_per_lot / 2

    def _days_range(self, feed):
        """Average the last 20 whole days, from the true bars."""
        days = {}
        for time, _, high, low, *_ in feed.bars[: feed.index + 1].tolist():
            days.setdefault(time // DAY, []).extend((high, low))
        return fmean(max(prices) - min(prices) for prices in list(days.values())[-21:-1])

    def _todays_deals(self):
        return [deal for deal in self.books.deals if deal.time // DAY == self.exchange.now // DAY]
