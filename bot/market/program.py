"""A position of another program, as far as a copy of it needs to know."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bot.market.account import Deal, DealKind
from bot.market.symbols import Side

# An entry this many ATRs worse than one that is still open adds to a loser. Nearer ones are
# usually one order, split so that each part can have its own target.
LOSER_ATR = 0.2
_SHARE_SLACK = 1e-6


class ProgramExit(NamedTuple):
    time: int
    price: float
    share: float  # of the position as it was opened
    reason: str


class ProgramTrade(NamedTuple):
    """`stop` and `target` are the first ones, if it had any and they are known."""

    side: Side
    time: int
    price: float
    stop: float | None = None
    target: float | None = None
    exits: tuple[ProgramExit, ...] = ()
    loosened_stop: bool = False  # it is known to have moved that stop away, or removed it

    @property
    def share_left(self) -> float:
        left = 1 - sum(each.share for each in self.exits)
        return left if left > _SHARE_SLACK else 0.0

    def is_open_at(self, time: int) -> bool:
        return self.time <= time and (self.share_left > 0 or time < self.exits[-1].time)


def program_trade(fills: Sequence[Deal], shift: int = 0) -> ProgramTrade:
    """Describe a position by its deals, oldest first. `shift` is added to their times."""
    entry, *later = (deal for deal in fills if deal.kind is not DealKind.ROLLOVER)
    side, held, left, exits = entry.side, entry.lots, 1.0, []
    for deal in later:
        if deal.side is side:
            held += deal.lots
        elif held > 0:
            share = left * min(deal.lots / held, 1.0)
            exits.append(ProgramExit(deal.time + shift, deal.price, share, deal.reason))
            held, left = held - deal.lots, left - share
    stop, target = first_levels(side, entry.price, entry.stop, entry.target)
    stops = [deal.stop for deal in later if deal.stop is not None]
    loosened = stop is not None and any(not each or side * (each - stop) < 0 for each in stops)
    return ProgramTrade(side, entry.time + shift, entry.price, stop, target, (*exits,), loosened)


def first_levels(
    side: Side, price: float, stop: float | None, target: float | None
) -> tuple[float | None, float | None]:
    """Return the stop and the target, each only if it lies on its own side of the entry."""
    return (
        stop if stop and side * (price - stop) > 0 else None,
        target if target and side * (target - price) > 0 else None,
    )


def adds_to_a_loser(trade: ProgramTrade, earlier: Iterable[ProgramTrade], atr: float) -> bool:
    """Say whether an earlier trade on its side was still open, and losing, when it was entered.

    >>> first = ProgramTrade(Side.BUY, time=0, price=100.0)
    >>> adds_to_a_loser(ProgramTrade(Side.BUY, time=60, price=99.0), [first], atr=2.0)
    True
    """
    return any(
        other.side is trade.side
        and other.is_open_at(trade.time)
        and trade.side * (other.price - trade.price) > LOSER_ATR * atr
        for other in earlier
    )
