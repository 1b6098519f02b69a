"""What stops all entries: the loss limits and the user's own word. Both outlast a restart."""

from dataclasses import asdict, replace

from bot.config.settings import LimitSettings
from bot.decision import limits as loss_limits
from bot.decision.limits import LossMarks
from bot.errors import TerminalError
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.learning.gate import Skip
from bot.market.account import Account, Deal
from bot.market.timeframes import DAY
from bot.ops.logs import Logs

# How long the balance may differ from the deals before the gap counts as a trading result.
LAGGING_HISTORY_SECONDS = 600
_QUOTE_LAG_SECONDS = 30

PAUSED = "paused"
FLATTENING = "flattening"


class Halts:
    def __init__(
        self, session: Session, journal: Journal, logs: Logs, limits: LimitSettings
    ) -> None:
        self._session, self._journal, self._logs, self.limits = session, journal, logs, limits
        self._ledgers: dict[str, LossMarks | None] = {}
        self._lagging_since: float | None = None
        self.pause: str | None = journal.note("pause")

    def limit_reached(self, account: Account) -> Skip | None:
        ledger = self._ledger(account)
        return ledger.halt(self.limits) if ledger else None

    def refusal(self, account: Account) -> Skip | None:
        if self.pause:
            return Skip("paused", "no entries until you run 'tradesieve resume'")
        return self.limit_reached(account)

    def enforce_room(self, account: Account, at_stake: float, is_flat: bool) -> Skip | None:
        """Refuse an entry if a loss of `at_stake` would reach a limit, which may start a halt."""
        if not (ledger := self._ledger(account)):
            return None
        after, skip = loss_limits.enforce_room(
            ledger, account.equity, at_stake, is_flat, self.limits
        )
        if after != ledger:
            self._store(account, after)
            self._announce(account)
        return skip

    def close_because(self, account: Account) -> str | None:
        """Say why the bot's positions are to be closed now, if they are."""
        if self.pause == FLATTENING:
            return "you asked to flatten"
        if self.limits.close_positions and self.limit_reached(account):
            return "a loss limit was reached"
        return None

    def set_pause(self, pause: str | None) -> None:
        self._journal.set_note("pause", pause)
        self.pause = pause

    def resume(self, account: Account) -> None:
        """End a pause and a drawdown halt, which starts a new peak. A daily halt stays."""
        ledger = self._ledger(account)
        if ledger and ledger.drawdown_halt:
            self._store(account, replace(ledger, drawdown_halt=False, peak=0.0))
        self.set_pause(None)

    def measure(self, account: Account, bar_opened: float = 0.0) -> None:
        """Hold equity against the limits. Raises `TerminalError` while the loss is unknown."""
        clock, broker = self._session.clock, self._session.broker
        is_off = self.limits.daily_loss_percent is None and self.limits.drawdown_percent is None
        if is_off or not clock.is_live or not account.equity:  # 0: not loaded, or nothing to lose
            return
        day = self._day(bar_opened)
        ledger, deals = self._ledger(account), []
        if ledger is None:
            deals = broker.deals_since(day.began)
            ledger = loss_limits.first_ledger(account, deals, day, clock.now)
        elif (
            ledger.balance != account.balance
            or ledger.day < day.name
            or clock.now - ledger.opened < LAGGING_HISTORY_SECONDS
        ):
            recent = broker.deals_since(ledger.last_deal_time - (DAY if ledger.last_deal else 0))
            deals = [deal for deal in recent if deal.ticket > ledger.last_deal]
            day = self._day(max([bar_opened, *(deal.time for deal in deals)]))
            is_old_news = any(deal.time <= ledger.opened for deal in deals)
            if is_old_news and not self._is_explained(ledger, account, deals):
                # The history was still loading when the ledger was opened.
                deals = broker.deals_since(day.began)
                again = loss_limits.first_ledger(account, deals, day, ledger.opened)
                ledger = replace(again, drawdown_halt=ledger.drawdown_halt)
        if not self._is_explained(ledger, account, deals):
            moment = self._session.host.monotonic()
            self._lagging_since = self._lagging_since or moment
            if moment - self._lagging_since < LAGGING_HISTORY_SECONDS:
                raise TerminalError("The deal history has not caught up with the balance yet.")
        self._lagging_since = None
        if account.is_exchange:
            lost = self._floating_loss_since(day.began) if ledger.day < day.name else 0.0
            ledger = loss_limits.advance_on_equity(ledger, account, deals, day, self.limits, lost)
        else:
            ledger = loss_limits.advance(ledger, account, deals, day, self.limits)
        self._store(account, ledger)
        self._announce(account)

    def _day(self, seen: float) -> loss_limits.Day:
        """Quotes lag a little, so a bar or deal at time `seen` may be the first of a new day."""
        clock = self._session.clock
        now = max(clock.now, min(seen, clock.now + _QUOTE_LAG_SECONDS))
        return loss_limits.trading_day(now, clock.utc_offset, self.limits)

    def _floating_loss_since(self, moment: int) -> float:
        broker = self._session.broker
        return sum(
            broker.loss(p.symbol, p.side, p.lots, p.price, p.current_price) or 0.0
            for p in broker.positions()
            if p.time >= moment
        )

    def _is_explained(self, ledger: LossMarks, account: Account, deals: list[Deal]) -> bool:
        is_explained = loss_limits.explains(ledger, account, deals)
        if is_explained or not account.is_exchange:
            return is_explained
        cost = self._session.broker.full_price
        paid = [d.side * cost(d.symbol, d.lots, d.price) for d in deals if d.kind.is_trade]
        return loss_limits.explains_cash(ledger, account, deals, paid)

    def _announce(self, account: Account) -> None:
        logs, halt = self._logs, self.limit_reached(account)
        if halt:
            what = halt.reason.replace("_", " ")
            logs.trouble("halted", "", f"The {what} is reached: {halt.detail}.", reason=halt.reason)
        else:
            logs.trouble_over("halted", "", "The loss limits allow entries again.")

    def _ledger(self, account: Account) -> LossMarks | None:
        if account.key not in self._ledgers:
            stored = self._journal.note(LossMarks.note_key(account.key))
            self._ledgers[account.key] = LossMarks(**stored) if stored else None
        return self._ledgers[account.key]

    def _store(self, account: Account, ledger: LossMarks) -> None:
        if ledger != self._ledgers[account.key]:
            self._journal.set_note(LossMarks.note_key(account.key), asdict(ledger))
            self._ledgers[account.key] = ledger
