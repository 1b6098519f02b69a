"""Several markets on one clock: when their bars open, their signals come and their days begin."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from bot.config.settings import ChallengeSettings, LimitSettings
from bot.decision.limits import trading_day
from bot.market.bars import Times
from bot.market.timeframes import DAY
from bot.market.zones import USUAL_SERVER, Zone
from bot.research.market_data import PastSignals

BALANCE = 10_000.0


class AccountRules(NamedTuple):
    balance: float = BALANCE
    limits: LimitSettings = LimitSettings()
    enforces_limits: bool = False
    challenge: ChallengeSettings | None = None
    zone: Zone = USUAL_SERVER  # of the bars; it matters only if `limits.reset_zone` is set


DEFAULT_RULES = AccountRules()


class Timeline:
    """`signals` are each one's moment of entry, market and row, in the order in which they act.

    Of several at one moment, the earlier market goes first, as in the service.
    """

    def __init__(self, pasts: Sequence[PastSignals], rules: AccountRules) -> None:
        self.pasts, self.rules = pasts, rules
        times = [past.prices.time for past in pasts]
        self.opens: Times = times[0] if len(pasts) == 1 else np.unique(np.concatenate(times))
        moments = [past.trades.entry_time + past.trades.entry_delay for past in pasts]
        self._moments = np.concatenate(moments)
        market = np.arange(len(pasts)).repeat([len(own) for own in moments])
        row = np.concatenate([np.arange(len(own)) for own in moments])
        order = self._moments.argsort(kind="stable")
        columns = (column[order].tolist() for column in (self._moments, market, row))
        self.signals: list[tuple[int, int, int]] = list(zip(*columns, strict=True))

    def offers(
        self, wanted: Sequence[Sequence[bool]] | None, since: float = -inf, until: float = inf
    ) -> Sequence[tuple[int, int, int]]:
        """Return the `signals` between two moments: all, or the rows `wanted` in each market."""
        first, end = (bisect_left(self.signals, (moment,)) for moment in (since, until + 1))
        signals = self.signals[first:end]
        return signals if wanted is None else [each for each in signals if wanted[each[1]][each[2]]]

    @cached_property
    def polls(self) -> Sequence[int]:
        """The moments at which prices are known: each bar's open, and each entry at a level."""
        has_levels = any(past.trades.entry_delay.any() for past in self.pasts)
        return (np.union1d(self.opens, self._moments) if has_levels else self.opens).data

    @cached_property
    def resets(self) -> Times:
        """When each of the limits' days begins, from the first bar's until past the last's."""
        limits, first, end = self.rules.limits, self.opens.item(0), self.opens.item(-1) + 2 * DAY
        if limits.reset_zone == "server":
            return np.arange(trading_day(first, 0, limits).began, end, DAY)
        times = np.arange(first, end, DAY // 2)
        offsets = times - self.rules.zone.to_utc(times)
        began: dict[str, int] = {}
        for time, offset in zip(times.tolist(), offsets.tolist(), strict=True):
            day = trading_day(time, offset, limits)
            began.setdefault(day.name, day.began)
        return np.array([*began.values()])
