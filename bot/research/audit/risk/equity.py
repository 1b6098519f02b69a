"""An account's equity with its floating losses, and the deepest falls of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bot.market.account import Deal, DealKind
from bot.market.bars import Floats
from bot.market.columns import Columns
from bot.research.audit.risk.holdings import Bookings

_CENT = 0.005


@dataclass(frozen=True, eq=False)
class Equity(Columns):
    """Money at each moment, in order of time."""

    time: Floats
    balance: Floats  # of the whole account; it starts at 0 if the history has no first deposit
    booked: Floats  # the part of it that the audited trades made
    floating: Floats

    @property
    def profit(self) -> Floats:
        return self.booked + self.floating

    @property
    def fall(self) -> Floats:
        """How much money the audited trades have lost since their peak."""
        return np.maximum.accumulate(self.profit) - self.profit

    @property
    def fall_percent(self) -> Floats:
        """The same in percent. Each gain counts against the equity of its time, as in a fund."""
        equity, gains = self.balance + self.floating, np.diff(self.profit)
        before = np.maximum(equity[:-1], equity[1:] - gains)  # with any deposit since
        returns = np.divide(gains, before, out=np.zeros(len(gains)), where=before > _CENT)
        growth = np.append(1.0, np.maximum(1 + returns, 0.0)).cumprod()
        fall: Floats = 100 * (1 - growth / np.maximum.accumulate(growth))
        return fall


class Drawdown(NamedTuple):
    """`percent` is None without a starting balance. `time` is that of the lowest point."""

    money: float
    percent: float | None
    time: int


def equity_of(time: Floats, floating: Floats, own: Bookings, account: Bookings) -> Equity:
    return Equity(time, account.total_by(time), own.total_by(time), floating)


def account_bookings(deals: Sequence[Deal], shift: int) -> Bookings:
    times = np.array([deal.time + shift for deal in deals], np.int64)
    return Bookings(times, np.array([deal.net for deal in deals]))


def has_starting_balance(deals: Sequence[Deal]) -> bool:
    """Say whether money was paid in by the time of the first trade."""
    first = min((deal.time for deal in deals if deal.kind.is_trade), default=0)
    return sum(d.net for d in deals if d.kind is DealKind.TRANSFER and d.time <= first) > 0


def drawdowns(equity: Equity, in_percent: bool) -> tuple[Drawdown, Drawdown]:
    """Return the deepest fall in percent, and the largest in money. They may be the same one."""
    money = equity.fall
    percent = equity.fall_percent if in_percent else None

    def at(row: np.intp) -> Drawdown:
        share = None if percent is None else round(float(percent[row]), 2)
        return Drawdown(round(float(money[row]), 2), share, round(equity.time[row]))

    return at((money if percent is None else percent).argmax()), at(money.argmax())
