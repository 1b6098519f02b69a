"""The loss limits of a backtest. It puts deals and equity to the service's own rules."""

from bisect import bisect_right
from typing import NamedTuple

from bot.config.settings import LimitSettings
from bot.decision.limits import Day, LossMarks, advance, enforce_room
from bot.learning.gate import Skip
from bot.market.account import Account, Deal, DealKind
from bot.market.symbols import Side


class Halt(NamedTuple):
    time: int
    reason: str


class Ledger:
    """`resets` are the times at which days begin. Nobody resumes after a drawdown halt."""

    def __init__(self, limits: LimitSettings, resets: list[int], balance: float) -> None:
        self.limits, self._resets = limits, resets
        self.start_from(balance, peak=0.0)
        self.halts: list[Halt] = []

    @property
    def has_new_deals(self) -> bool:
        return bool(self._deals)

    def start_from(self, balance: float, peak: float) -> None:
        self._marks = LossMarks(0, balance, 0, 0, day="", day_start=0.0, peak=peak)
        self._deals: list[Deal] = []
        self._day, self._day_ends = Day("", 0), self._resets[0]
        self._lowest = balance  # of the equity measured since the marks last moved
        self.halt: Skip | None = None

    def add_deal(self, time: int, net: float, kind: DealKind) -> None:
        self._deals.append(Deal(0, 0, 0, "", kind, Side.BUY, 0, time, 0.0, 0.0, net, 0.0, 0.0, ""))

    def measure(self, now: int, balance: float, equity: float) -> None:
        if now >= self._day_ends:
            number = bisect_right(self._resets, now)
            began, self._day_ends = self._resets[number - 1 : number + 1]
            self._day = Day(f"{number:09}", began)
        elif not self._deals and self._lowest <= equity <= self._marks.peak:
            return  # nothing can change
        deals, self._deals = sorted(self._deals, key=lambda deal: deal.time), []
        account = Account(0, "", "", "", False, balance, equity, 0.0)
        self._store(now, advance(self._marks, account, deals, self._day, self.limits))
        self._lowest = equity

    def enforce_room(self, now: int, equity: float, at_stake: float, is_flat: bool) -> Skip | None:
        marks, skip = enforce_room(self._marks, equity, at_stake, is_flat, self.limits)
        self._store(now, marks)
        return skip

    def _store(self, now: int, marks: LossMarks) -> None:
        before, self.halt = self.halt, marks.halt(self.limits)
        if self.halt and self.halt != before:
            self.halts.append(Halt(now, self.halt.reason))
        self._marks = marks
