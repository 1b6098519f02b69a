"""Where in a bar a broker closes positions for want of margin."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple


class HeldPosition(NamedTuple):
    """A position as a bar opens, and what the move to the bar's worst price would do to it."""

    floating: float
    change: float
    margin: float
    stop_share: float  # of that move, at which its own stop closes it; over 1 if it does not

    def floating_at(self, share: float) -> float:
        return self.floating + share * self.change


def stop_outs(
    held: Sequence[HeldPosition], balance: float, level_percent: float
) -> Iterator[tuple[int, float]]:
    """Give each position that is closed, worst first, with the share of the move by then.

    >>> list(stop_outs([HeldPosition(0, -1000, 800, 2)], balance=1000, level_percent=50))
    [(0, 0.6)]
    """
    left, share = dict(enumerate(held)), 0.0

    def floating(number: int, share: float) -> float:
        return left[number].floating_at(share)

    while left:
        spare = balance - level_percent / 100 * sum(each.margin for each in left.values())
        now, last = (spare + sum(floating(number, at) for number in left) for at in (share, 1))
        if now > 0 and last > 0:
            return
        reached = share + (1 - share) * now / (now - last) if now > 0 else share
        leaving = min(left, key=lambda number: left[number].stop_share)
        if left[leaving].stop_share <= reached:  # its own stop comes first, and frees its margin
            share = max(left[leaving].stop_share, share)
        else:
            share, leaving = reached, min(left, key=partial(floating, share=reached))
            yield leaving, share
        balance += left.pop(leaving).floating_at(share)
