"""Holds a paper account's fills to the simulated broker's, by making each trade there too."""

from collections import Counter

import pytest

from bot.market.symbols import Side
from bot.market.timeframes import HOUR
from bot.sim import constants as mt5
from bot.sim.books import Fill
from tests.faults.rules import check, is_ours, net

SLACK = 1e-9


class FillsAuditor:
    """The broker sees every price at once. The paper account must find the same exits later.

    Where the terminal's record cannot show what the broker saw, a trade is `blurred`. It must then
    only end at a price that its bar reached.
    """

    def __init__(self, exchange, first_balance):
        self.exchange, self.first_balance = exchange, first_balance
        self.twin = exchange.open_account(login=3, balance=1e9)
        self.counts, self._deals_seen = Counter(), 0
        self._blurred = set()  # symbols and bars
        self.rounding_per_lot = 0.0  # of the commission, if it is read from very small deals

    def note_a_move(self):
        """A move inside a bar leaves no tick."""
        self._blurred |= {(name, feed.index) for name, feed in self.exchange.feeds.items()}

    def before_call(self, name, faults):
        """Without ticks, nothing shows the ask of a rollover."""
        if name == "copy_ticks_range" and name in faults.failing:
            for held in self.twin.deals:
                if held.reason == mt5.DEAL_REASON_SL and held.time % (24 * HOUR) < 2 * HOUR:
                    self._blurred.add(self._bar(held))

    def follow(self, paper):
        """Call it when the paper account has been saved."""
        for deal in paper.deals[self._deals_seen :]:
            if not self._deals_seen:
                check(4, deal.profit == self.first_balance, f"the paper account began with {deal}")
            elif deal.entry == mt5.DEAL_ENTRY_IN:
                self._enter(deal)
            else:
                self._leave(deal, paper.deals_of(deal.position_id))
            self._deals_seen += 1
        for held in paper.positions.values():
            if twin := self.twin.positions.get(held.id):
                twin.stop, twin.target = held.stop, held.target

    def after_a_calm_spell(self, paper):
        for held in paper.positions.values():
            if held.id not in self.twin.positions and not self._is_blurred(held.id):
                ended = self.twin.deals_of(held.id)[-1]
                check("paper", False, f"#{held.id} is still open, but ended as {ended._asdict()}")

    def _enter(self, deal):
        check(4, is_ours(deal), f"a real deal is in the paper account: {deal}")
        side = Side.BUY if deal.type == mt5.DEAL_TYPE_BUY else Side.SELL
        fill = Fill(deal.symbol, side, deal.volume, self._price_now(deal, side), order=deal.order)
        self.twin.trade(fill)

    def _price_now(self, deal, side):
        feed = self.exchange.feeds[deal.symbol]
        if feed.quote(self.exchange.now).time > deal.time + 1:  # the host stalled as it was booked
            self._blurred |= {self._bar(deal), (deal.symbol, feed.index)}
            return deal.price
        slippage = side * feed.listing.slippage_points * feed.listing.spec.point
        price = feed.quote(self.exchange.now).opening(side) + slippage
        check("paper", abs(price - deal.price) < SLACK, f"{deal._asdict()} was not at {price}")
        return price

    def _leave(self, deal, deals):
        name, twin = f"#{deal.position_id}", self.twin.positions.get(deal.position_id)
        if twin and deal.reason == mt5.DEAL_REASON_EXPERT:
            price = self._price_now(deal, twin.side.opposite)
            self.twin.close(twin, deal.volume, deal.reason, price)
            if twin.lots:
                return
        elif twin:
            is_excused = self._bar(deal) in self._blurred or self._is_blurred(twin.id)
            check("paper", is_excused, f"{name} ended as {deal._asdict()}, but is still open")
            self.twin.close(twin, price=deal.price)
        theirs = self.twin.deals_of(deal.position_id)
        if self._bar(deal) in self._blurred or self._is_blurred(deal.position_id):
            feed = self.exchange.feeds[deal.symbol]
            _, _, high, low, *_ = feed.bars[self._bar(deal)[1]].item()
            is_true = low - 0.0008 < deal.price < high + 0.0008 or deal.reason == mt5.DEAL_REASON_TP
            check("paper", is_true, f"{name} ended at {deal.price}, outside its bar")
            self.counts["paper exits that are blurred"] += 1
            return
        what = f"{name} ended as {deal._asdict()}, and not as {theirs[-1]._asdict()}"
        check(
            "paper",
            (self._bar(deal), deal.reason) == (self._bar(theirs[-1]), theirs[-1].reason),
            what,
        )
        # Its commission is read from deals in whole cents, and its swap goes by an earlier price.
        slack = 0.05 + 0.01 * abs(deal.commission) + 0.02 * abs(deal.swap)
        slack += self.rounding_per_lot * deals[0].volume
        made = pytest.approx(sum(map(net, theirs)), abs=slack)
        check("paper", sum(map(net, deals)) == made, what)
        self.counts["paper exits as the broker's"] += 1

    def _is_blurred(self, position):
        last = self.twin.deals_of(position)[-1]
        return position not in self.twin.positions and self._bar(last) in self._blurred

    def _bar(self, deal):
        times = self.exchange.feeds[deal.symbol].bars["time"]
        return deal.symbol, int(times.searchsorted(deal.time, "right")) - 1
