"""The account of a backtest: one balance and one margin, for all its markets."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from bot.config.settings import LimitSettings
from bot.decision.guards import entry_refusal, open_risk_refusal
from bot.decision.sizing import size_order
from bot.evaluation.equity import Curve, DailyEquity, Days, daily_equity, trading_days
from bot.evaluation.trades import AccountTrades
from bot.fills.exit_rules import Ending
from bot.learning.gate import Skip
from bot.market.account import DealKind
from bot.research.backtest.curve import account_curve
from bot.research.backtest.ledger import Halt, Ledger
from bot.research.backtest.market_account import MarketAccount, cents
from bot.research.backtest.positions import BEFORE_THE_POLL
from bot.research.backtest.stop_out import stop_outs
from bot.research.backtest.timeline import Timeline

SYMBOL_IN_USE = Skip("symbol_in_use", "a netting account holds one position per symbol")
# A position: when it goes, more than it can take from the equity, its market and its row.
_Held = tuple[float, float, MarketAccount, int]


class BacktestAccount:
    """Steps from signal to signal. It stops at each poll between only if something may happen.

    With `limits` it keeps to them as the service does. `risk_scale` multiplies `risk.percent`.
    """

    def __init__(
        self, timeline: Timeline, limits: LimitSettings | None = None, risk_scale: float = 1.0
    ) -> None:
        self.timeline, self._terms = timeline, timeline.pasts[0].data.account
        self.markets = [MarketAccount(past, risk_scale) for past in timeline.pasts]
        self.balance, self._now, self._held = timeline.rules.balance, -1, list[_Held]()
        self.ledger = Ledger(limits, timeline.resets.tolist(), self.balance) if limits else None
        for market in self.markets if limits else ():
            market.put_gaps_before_polls()
        self.entry_equity: list[float] = []  # just before each trade was opened

    def advance(self, now: int) -> None:
        """Move on to a moment, and book the positions that are gone by then."""
        since, self._now, spare, held = self._now, now, self.balance, self._held
        for position in held:
            spare -= position[1]
        if self.ledger or spare <= 1.0:
            self._poll_until(since, now, may_stop_out=spare <= 1.0)
        elif len(held) != 1:
            self._settle(now)
        elif position[0] <= now:  # the same as `_settle`, but quicker
            self.balance += held.pop()[2].settle(position[3])

    def start_over(self, moment: int, balance: float, peak: float) -> None:
        """Jump to just before a moment, with nothing open."""
        self._now, self.balance, self._held = moment - 1, balance, []
        if self.ledger:
            self.ledger.start_from(balance, peak)

    def finish(self) -> None:
        self.advance(self.timeline.opens.item(-1))

    def trade(self, market: MarketAccount, row: int) -> bool:
        """Open a signal's position at the moment advanced to, or note in `skips` why not."""
        capital = equity = free_margin = self.balance
        refusal = market.refusals.get(row)
        if self._held or self.ledger:
            refusal = self._refusal(market, refusal)
            if not refusal:
                equity = self._equity()
                capital = min(capital, equity)
                free_margin = equity - sum(own.margin_of(at) for _, _, own, at in self._held)
        budget, loss = capital * market.percent / 100.0, market.loss[row]
        lots = refusal or size_order(market.spec, budget, free_margin, loss, market.margin[row])
        if self.ledger and not isinstance(lots, Skip):
            lots = self._lack_of_room(self.ledger, lots * loss, capital, equity) or lots
        if isinstance(lots, Skip):
            market.skips[row] = lots
            return False
        market.lots[row] = lots
        self._held.append((market.gone_at[row], lots * market.at_stake[row], market, row))
        self.entry_equity.append(equity)
        if market.commission:
            market.fee[row] = cents(market.commission / 2 * lots)  # and again on exit
            self.pay_in(-market.fee[row], DealKind.ENTRY)
        return True

    def pay_in(self, amount: float, kind: DealKind = DealKind.TRANSFER) -> None:
        self.balance += amount
        if self.ledger:
            self.ledger.add_deal(self._now, amount, kind)

    @property
    def halts(self) -> list[Halt]:
        return self.ledger.halts if self.ledger else []

    @cached_property
    def trades(self) -> AccountTrades:
        """This and what follows are for a run that is over."""
        own = [market.trades(number) for number, market in enumerate(self.markets)]
        if len(own) == 1:
            return own[0]
        trades = AccountTrades.joined(own)
        return trades[(trades.entry_time + trades.entry_delay).argsort(kind="stable")]

    @cached_property
    def curve(self) -> Curve:
        return account_curve(self.markets, self.timeline.opens, self.timeline.rules.balance)

    @cached_property
    def days(self) -> Days:
        return trading_days(self.curve, self.timeline.resets)

    @cached_property
    def daily(self) -> DailyEquity:
        return daily_equity(self.curve)

    def _settle(self, moment: float) -> None:
        held, self._held = self._held, []
        for position in held:
            if position[0] > moment:
                self._held.append(position)
            elif self.ledger:
                self._book(position[2], position[3])
            else:
                self.balance += position[2].settle(position[3])

    def _book(self, market: MarketAccount, row: int) -> None:
        self.balance += (net := market.settle(row))
        if self.ledger:
            self.ledger.add_deal(market.positions.left_at(row), net, DealKind.EXIT)

    def _equity(self) -> float:
        equity, now = self.balance, self._now
        for _, _, market, row in self._held:
            equity += market.floating(row, now)
        return equity

    def _refusal(self, market: MarketAccount, of_market: Skip | None) -> Skip | None:
        """Ask in the order in which the service's `OrderBuilder` does."""
        symbol, ledger = market.market.symbol, self.ledger
        is_in_use = self._terms.netting and any(
            own.market.symbol == symbol for _, _, own, _ in self._held
        )
        if ledger and not (ledger.halt or is_in_use):
            ledger.measure(self._now, self.balance, self._equity())
        if ledger and ledger.halt:
            return ledger.halt
        positions = 0
        for held in self._held:
            positions += held[2] is market
        return (
            SYMBOL_IN_USE if is_in_use else entry_refusal(of_market, positions, market.market.risk)
        )

    def _lack_of_room(
        self, ledger: Ledger, loss: float, capital: float, equity: float
    ) -> Skip | None:
        held, now, limit = self._held, self._now, ledger.limits.open_risk_percent
        from_entry = sum(market.lots[row] * market.loss[row] for _, _, market, row in held)
        if skip := open_risk_refusal(from_entry + loss, capital, limit):
            return skip
        from_now = sum(market.loss_from_now(row, now) for _, _, market, row in held)
        return ledger.enforce_room(now, equity, from_now + loss, is_flat=not held)

    def _poll_until(self, since: int, until: int, may_stop_out: bool) -> None:
        polls, ledger = self.timeline.polls, self.ledger
        at = bisect_right(polls, since)
        while since < until:
            is_idle = not (self._held or (ledger and ledger.has_new_deals))
            self._now = now = until if is_idle else polls[at]
            if may_stop_out:
                self._stop_out(since, now)
            if ledger:
                self._settle(now - BEFORE_THE_POLL)
                ledger.measure(now, self.balance, self._equity())
                if ledger.halt and ledger.limits.close_positions:
                    self._close_all(now)
            self._settle(now)
            if may_stop_out:
                self._stop_out(now, now)
            since, at = now, at + 1

    def _close_all(self, now: int) -> None:
        """A market that is shut must wait for its open."""
        for held in [*self._held]:
            _, _, market, row = held
            if not market.is_shut(market.bar_at(now), now):
                self._end_early(held, now, market.price(row, now), Ending.BOT)

    def _stop_out(self, since: int, until: int) -> None:
        """Take all markets at once from their prices at `since` to their bars' worst by `until`."""
        held, net_lots = [*self._held], dict.fromkeys(self.markets, 0.0)
        for _, _, market, row in held:
            net_lots[market] += market.signed_lots(row)
        found = [own.under_pressure(row, since, until, net_lots[own]) for _, _, own, row in held]
        positions = [position for position, _, _ in found]
        for number, share in stop_outs(positions, self.balance, self._terms.stop_out_percent):
            _, first, move = found[number]
            self._end_early(
                held[number], max(until - 1, since), first + share * move, Ending.STOP_OUT
            )

    def _end_early(self, held: _Held, moment: int, price: float, ending: Ending) -> None:
        _, _, market, row = held
        market.end_early(row, moment, price, ending)
        self._held.remove(held)
        self._book(market, row)


def trade_signals(
    account: BacktestAccount, wanted: Sequence[Sequence[bool]] | None = None
) -> BacktestAccount:
    """Offer the account every signal, or those that are `wanted` in each market."""
    markets, advance, trade = account.markets, account.advance, account.trade
    for now, market, row in account.timeline.offers(wanted):
        advance(now)
        trade(markets[market], row)
    account.finish()
    return account
