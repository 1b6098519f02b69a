"""Daily loss and drawdown, measured on equity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.config.settings import LimitSettings
from bot.learning.gate import Skip
from bot.market.account import Account, Deal, DealKind

_CASH_SLACK = 0.001


@dataclass(frozen=True, slots=True)
class Day:
    name: str  # its date in the reset zone
    began: int  # server time


def trading_day(now: float, utc_offset: int, limits: LimitSettings) -> Day:
    """Find the day that the server time `now` falls in.

    >>> noon = 1425902400
    >>> prague = LimitSettings(reset_zone="Europe/Prague")
    >>> (noon - trading_day(noon, utc_offset=3 * 3600, limits=prague).began) / 3600
    10.0
    """
    on_server = limits.reset_zone == "server"
    zone, offset = (UTC, 0) if on_server else (ZoneInfo(limits.reset_zone), utc_offset)
    reset = time.fromisoformat(limits.reset_time)
    began = datetime.combine(datetime.fromtimestamp(now - offset, zone).date(), reset, zone)
    if began.timestamp() > now - offset:
        began -= timedelta(days=1)
    return Day(began.date().isoformat(), int(began.timestamp()) + offset)


@dataclass(frozen=True, slots=True)
class LossMarks:
    """The marks that an account's losses are measured from, and the halts they have led to.

    A deposit or withdrawal scales both marks as it scales equity, so it moves neither percentage.
    """

    opened: int  # when the bot first saw the account
    balance: float  # once the deals up to `last_deal` are booked
    last_deal: int
    last_deal_time: int
    day: str
    day_start: float
    peak: float
    daily_halt: bool = False
    drawdown_halt: bool = False

    @staticmethod
    def note_key(account: str) -> str:
        return f"ledger {account}"

    def daily_loss_percent(self, equity: float) -> float:
        return _fall_percent(self.day_start, equity)

    def drawdown_percent(self, equity: float) -> float:
        return _fall_percent(self.peak, equity)

    def halt(self, limits: LimitSettings) -> Skip | None:
        if self.drawdown_halt and limits.drawdown_percent is not None:
            return Skip("drawdown_limit", "no entries until you run 'tradesieve resume'")
        if self.daily_halt and limits.daily_loss_percent is not None:
            return Skip("daily_loss_limit", "no entries until the day's reset")
        return None

    def lack_of_room(self, equity: float, at_stake: float, limits: LimitSettings) -> Skip | None:
        """Say which limit would be reached if `at_stake` were lost from `equity`."""
        left = equity - at_stake
        if _reached(fall := self.drawdown_percent(left), limits.drawdown_percent):
            return Skip("drawdown_limit", _no_room("drawdown", fall, limits.drawdown_percent))
        if _reached(fall := self.daily_loss_percent(left), limits.daily_loss_percent):
            return Skip("daily_loss_limit", _no_room("day's loss", fall, limits.daily_loss_percent))
        return None


def enforce_room(
    ledger: LossMarks, equity: float, at_stake: float, is_flat: bool, limits: LimitSettings
) -> tuple[LossMarks, Skip | None]:
    """Refuse an entry if a loss of `at_stake` would reach a limit.

    With nothing open, room under the drawdown limit can never come back, so that is a halt.
    """
    skip = ledger.lack_of_room(equity, at_stake, limits)
    if skip and skip.reason == "drawdown_limit" and is_flat:
        detail = f"{skip.detail}. No entries until you run 'tradesieve resume'"
        return replace(ledger, drawdown_halt=True), Skip(skip.reason, detail)
    return ledger, skip


def _no_room(what: str, fall: float, limit: float | None) -> str:
    return f"if every stop were hit, the {what} would be {fall:.2f}%; the limit is {limit:g}%"


def _fall_percent(mark: float, equity: float) -> float:
    return max(round(100 * (1 - equity / mark), 9), 0.0) if mark > 0 else 0.0


def first_ledger(account: Account, todays_deals: Sequence[Deal], day: Day, now: float) -> LossMarks:
    """Return the ledger as the day began, working back from the balance."""
    balance = account.balance - sum(deal.net for deal in todays_deals)
    return LossMarks(
        int(now), balance, last_deal=0, last_deal_time=day.began, day="", day_start=0.0, peak=0.0
    )


def explains(ledger: LossMarks, account: Account, deals: Sequence[Deal]) -> bool:
    """Say whether `deals` add up to the change of balance; if not, the history is lagging."""
    return _gap(ledger, account, deals) < 0.015


def explains_cash(
    ledger: LossMarks, account: Account, deals: Sequence[Deal], paid: Sequence[float]
) -> bool:
    """Say the same of an exchange account, where `paid` is each trade's full price, + for a buy.

    Those prices are converted at today's rate, so the sum need only come close.
    """
    costs = sum(deal.net - deal.price_gain * deal.kind.is_trade for deal in deals)
    gap = abs(ledger.balance + costs - sum(paid) - account.balance)
    return gap < _CASH_SLACK * (account.equity + sum(map(abs, paid)))


def _gap(ledger: LossMarks, account: Account, deals: Sequence[Deal]) -> float:
    return abs(ledger.balance + sum(deal.net for deal in deals) - account.balance)


def _believable(ledger: LossMarks, account: Account, deals: Sequence[Deal]) -> Sequence[Deal]:
    """Void any transfers that the balance does not bear out."""
    voided = [replace(deal, net=0.0) if deal.kind is DealKind.TRANSFER else deal for deal in deals]
    is_closer = _gap(ledger, account, voided) < _gap(ledger, account, deals)
    return voided if is_closer else deals


def advance(
    ledger: LossMarks, account: Account, deals: Sequence[Deal], day: Day, limits: LimitSettings
) -> LossMarks:
    """Book the new `deals`, start a new day if one has begun, and check equity."""
    floating = account.equity - account.balance
    for deal in _believable(ledger, account, deals):
        if deal.time >= day.began and ledger.day < day.name:
            start = ledger.balance + max(_rolled_over(deals, day), 0.0)
            ledger = replace(ledger, day=day.name, day_start=start, daily_halt=False)
        ledger = _book(ledger, deal, floating)
    if ledger.day < day.name:
        start = max(account.balance, account.equity)
        ledger = replace(ledger, day=day.name, day_start=start, daily_halt=False)
    daily, drawdown = limits.daily_loss_percent, limits.drawdown_percent
    return replace(
        ledger,
        balance=account.balance,
        peak=max(ledger.peak, account.equity),
        daily_halt=ledger.daily_halt or _reached(ledger.daily_loss_percent(account.equity), daily),
        drawdown_halt=ledger.drawdown_halt
        or _reached(ledger.drawdown_percent(account.equity), drawdown),
    )


def _rolled_over(deals: Sequence[Deal], day: Day) -> float:
    """Return what was floating at the reset, if the broker then closed and reopened positions."""
    at_the_reset = (deal for deal in deals if 0 <= deal.time - day.began < 60)
    return sum(deal.net for deal in at_the_reset if deal.kind is DealKind.ROLLOVER)


def advance_on_equity(
    ledger: LossMarks,
    account: Account,
    deals: Sequence[Deal],
    day: Day,
    limits: LimitSettings,
    floating_loss: float,
) -> LossMarks:
    """Do the same for an exchange account, whose cash says nothing of a loss.

    Equity stands in for its balance, before the `floating_loss` of the positions opened today.
    """
    worth = account.equity + floating_loss
    before = replace(ledger, balance=worth - sum(deal.net for deal in deals))
    after = advance(before, replace(account, balance=worth), deals, day, limits)
    return replace(after, balance=account.balance)


def _reached(percent: float, limit: float | None) -> bool:
    return limit is not None and percent >= limit


def _book(ledger: LossMarks, deal: Deal, floating: float) -> LossMarks:
    if deal.kind is DealKind.TRANSFER:
        is_empty = abs(ledger.balance) < 0.015  # so whatever floats now was opened later
        before = 0.0 if is_empty else ledger.balance + floating
        after = before + deal.net
        day_start, peak = (
            mark * after / before if before > 0 and mark > 0 else after
            for mark in (ledger.day_start, ledger.peak)
        )
        ledger = replace(ledger, day_start=day_start, peak=peak)
    return replace(
        ledger,
        balance=ledger.balance + deal.net,
        last_deal=max(ledger.last_deal, deal.ticket),
        last_deal_time=deal.time,
    )
