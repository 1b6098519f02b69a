"""The verdict on a strategy itself: whether taking every signal makes money, beyond luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bot.evaluation.bounds import Spell, lowest_mean
from bot.evaluation.statistics import clock_slack, trade_statistics, variance_of_sum
from bot.evaluation.verdict import FEWEST_TRADES, LARGEST_P_VALUE, if_lucky, on_wide_nights
from bot.fills.outcomes import Outcomes
from bot.market.bars import Floats
from bot.market.columns import Bools, default


@dataclass(frozen=True, eq=False)
class StrategyTrades(Outcomes):
    """All the trades of a strategy, with how far each was behind and ahead while it was open."""

    lowest_r: Floats = default(0.0)
    highest_r: Floats = default(0.0)
    is_open: Bools = default(False)  # its `r` is what it stood at as the history ended


@dataclass(frozen=True)
class StrategyVerdict:
    """Luck puts each end of the interval wrong at most once in 100, over all that was tried."""

    verdict: str  # `profitable`, `losing` or `unproven`
    mean_r: float | None
    mean_r_interval: tuple[float, float] | None
    trades: int
    still_open: int
    win_rate: float | None
    total_r: float
    reasons: list[str]  # why it is unproven, where that is more than the luck of its trades


def judge_strategy(markets: Sequence[StrategyTrades], tried: int = 1) -> StrategyVerdict:
    """Judge the trades of one market, or of several as one basket.

    What the bars leave in doubt is read against the strategy for the low end of the interval, and
    in its favour for the high end.
    """
    trades = StrategyTrades.joined(markets)
    trades = trades[trades.entry_time.argsort(kind="stable")]
    z, slack = -NormalDist().inv_cdf(LARGEST_P_VALUE / tried), clock_slack(len(markets))

    def lowest(r: Floats, on_the_way: Floats) -> float:
        # Trades that nearly all overlap cancel out about their own mean, but not about zero.
        about_zero = variance_of_sum(r, trades, slack) - len(r) * r.mean() ** 2
        variance = max(variance_of_sum(r - r.mean(), trades, slack), about_zero)
        return lowest_mean(r, variance, _worst_spell(trades, np.minimum(r, on_the_way)), z)

    verdict, interval, reasons = "unproven", None, []
    if len(trades) < FEWEST_TRADES:
        reasons.append(f"It takes at least {FEWEST_TRADES} trades to say anything.")
    else:
        low = lowest(on_wide_nights(trades) - trades.overshoot_r, trades.lowest_r)
        # No stop caps a win, so the next could be well beyond the best so far.
        ahead = 2 * np.maximum(trades.highest_r, trades.r)
        high = -lowest(-if_lucky(trades), -ahead)
        interval = low, high
        if low > 0 or high < 0:
            verdict = "profitable" if low > 0 else "losing"
        elif lowest(on_wide_nights(trades), trades.lowest_r) > 0:
            reasons.append(
                "Its profit rests on stops that fill at their very price, as they do on bars. "
                "Charge them the jump that real ticks make, and it could be luck."
            )
        elif lowest(trades.r, trades.lowest_r) > 0:
            reasons.append(
                "Its profit rests on trades around the rollover, whose spread the bars do not "
                "show. Charge them what the wider nights cost, and it could be luck."
            )
        elif lowest(-trades.r, -ahead) > 0:
            reasons.append(
                "Its loss could be luck if the trades that the bars could not decide went well. "
                "--ticks can decide them."
            )
    found = trade_statistics(trades)
    return StrategyVerdict(
        verdict=verdict,
        mean_r=found.mean_r,
        mean_r_interval=interval,
        trades=found.trades,
        still_open=int(trades.is_open.sum()),
        win_rate=found.win_rate,
        total_r=found.total_r,
        reasons=reasons,
    )


def _worst_spell(trades: Outcomes, lowest_r: Floats) -> Spell:
    """Find the trades, open together, that lose most if each ends at its lowest, or at -1 R."""
    entries = trades.entry_time + trades.entry_delay
    times = np.append(np.maximum(trades.held_until, entries + 1), entries)
    order, losses = times.argsort(kind="stable"), np.minimum(lowest_r, -1.0)
    held = np.repeat([-1, 1], len(trades))[order].cumsum()
    lost = np.append(-losses, losses)[order].cumsum()
    at = lost.argmin()
    return Spell(int(held[at]), float(lost[at] / held[at]))
