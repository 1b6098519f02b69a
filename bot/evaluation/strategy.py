"""The verdict on a strategy itself: whether taking every signal makes money, beyond luck."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

from bot.evaluation.bounds import JudgedTrades, high_end, low_end
from bot.evaluation.statistics import clock_slack, trade_statistics
from bot.evaluation.verdict import FEWEST_TRADES, LARGEST_P_VALUE, if_lucky, on_wide_nights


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


def judge_strategy(markets: Sequence[JudgedTrades], tried: int = 1) -> StrategyVerdict:
    """Judge the trades of one market, or of several as one basket.

    What the bars leave in doubt is read against the strategy for the low end of the interval, and
    in its favour for the high end.
    """
    trades = JudgedTrades.joined(markets)
    trades = trades[trades.entry_time.argsort(kind="stable")]
    z, slack = -NormalDist().inv_cdf(LARGEST_P_VALUE / tried), clock_slack(len(markets))
    lowest, highest = (partial(end, trades, z=z, slack=slack) for end in (low_end, high_end))
    verdict, interval, reasons = "unproven", None, []
    if len(trades) < FEWEST_TRADES:
        reasons.append(f"It takes at least {FEWEST_TRADES} trades to say anything.")
    else:
        low, high = lowest(on_wide_nights(trades) - trades.overshoot_r), highest(if_lucky(trades))
        interval = low, high
        if low > 0 or high < 0:
            verdict = "profitable" if low > 0 else "losing"
        elif lowest(on_wide_nights(trades)) > 0:
            reasons.append(
                "Its profit rests on stops that fill at their very price, as they do on bars. "
                "Charge them the jump that real ticks make, and it could be luck."
            )
        elif lowest(trades.r) > 0:
            reasons.append(
                "Its profit rests on trades around the rollover, whose spread the bars do not "
                "show. Charge them what the wider nights cost, and it could be luck."
            )
        elif highest(trades.r) < 0:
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
