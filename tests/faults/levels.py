"""Holds entries at a level to the prices that the simulated broker quoted."""

from collections import defaultdict

from tests.faults.rules import check


class LevelsAuditor:
    def __init__(self, exchange):
        self.exchange = exchange
        self._quotes = defaultdict(list)  # by symbol and bar: the time, bid and ask of each

    def note_quotes(self):
        for symbol, feed in self.exchange.feeds.items():
            if feed.is_open:
                self._quotes[symbol, feed.index].append((self.exchange.now, feed.bid, feed.ask))

    def before_entry(self, signal, rules, side, since):
        """Like a stop order, one that a quote has set off goes on at the market.

        That quote came no earlier than `since`.
        """
        self.note_quotes()
        symbol = rules.market.symbol
        bar = self.exchange.feeds[symbol].index
        if rules.value("side", bar - 1) != side:
            prices = [q[2 if side > 0 else 1] for q in self._quotes[symbol, bar] if q[0] >= since]
            what = f"{signal} was sent at {prices[-1]}, short of {rules.level(side, bar)}"
            check("levels", rules.reaches(side, bar, prices), what)

    def reached_at(self, rules, perhaps=False):
        """Return when the forming bar first reached a level, as its bids show, or None."""
        symbol = rules.market.symbol
        bar = self.exchange.feeds[symbol].index
        for time, bid, _ in [(rules.time[bar], rules.open[bar], 0), *self._quotes[symbol, bar]]:
            if any(rules.bids_reach(side, bar, [bid])[perhaps] for side in (1, -1)):
                return time
        return None

    def sides_at_their_level(self, rules):
        feed = self.exchange.feeds[rules.market.symbol]
        prices = {1: feed.ask, -1: feed.bid}
        return [side for side in prices if rules.reaches(side, feed.index, [prices[side]])]
