"""When a drawdown that a report states can have come. A report gives it no date."""

from collections.abc import Sequence

import numpy as np

from bot.files.deals.history_file import StatedDrawdown
from bot.market.account import Deal, DealKind
from bot.research.audit.risk.equity import account_bookings, has_starting_balance
from bot.research.audit.risk.holdings import Holdings, total_held

_ROUNDING = 0.05  # of a stated percentage


def peak_of(stated: StatedDrawdown) -> float | None:
    """Return the equity from which it fell.

    >>> peak_of(StatedDrawdown("Maximal", percent=25.0, money=500.0))
    2000.0
    """
    return (
        100 * stated.money / stated.percent if stated.money and stated.percent > _ROUNDING else None
    )


def over_by(
    stated: StatedDrawdown, deals: Sequence[Deal], held: Holdings, shift: int
) -> int | None:
    """Return when the balance, with nothing open, first passed the peak from which it fell.

    Any later fall began from a higher peak. `held` must be all the account's positions.
    """
    peak, account = peak_of(stated), account_bookings(deals, shift)
    paid = [deal for deal in deals if deal.kind is DealKind.TRANSFER]
    is_paid_later = any(deal.time + shift > held.start.min() for deal in paid)
    if not (peak and stated.is_of_equity and has_starting_balance(deals)) or is_paid_later:
        return None
    is_flat = total_held(held, np.ones(len(held)), account.time) == 0
    highest = peak * stated.percent / (stated.percent - _ROUNDING)
    passed = account.time[is_flat & (account.total_by(account.time) > highest)]
    return int(passed.min()) if len(passed) else None
