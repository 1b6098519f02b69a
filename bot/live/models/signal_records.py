"""From scored signals, as columns, to the journal's records of them."""

from collections.abc import Iterable, Iterator
from math import isnan

from bot.config.market import Market
from bot.fills.plans import Plans
from bot.journal.records import SignalRecord, plan_records
from bot.learning.gate import Skip
from bot.learning.online_filter import Opinion
from bot.market.symbols import Side
from bot.market.timeframes import iso
from bot.research.replay import Opinions
from bot.strategy.signals import Signals


def signal_records(
    market: Market, signals: Signals, plans: Plans, opinions: Iterable[Opinion], reason: str
) -> Iterator[SignalRecord]:
    """`reason` is recorded for each signal whose opinion holds no refusal."""
    for row, (plan, opinion) in enumerate(zip(plan_records(plans), opinions, strict=True)):
        bar_time, verdict = int(signals.bar_time[row]), opinion.refusal or Skip(reason, "")
        yield SignalRecord(
            id=f"{market.model_id}_{iso(bar_time)}",
            model=market.model_id,
            symbol=market.symbol,
            timeframe=market.timeframe,
            bar_time=bar_time,
            side=Side(signals.side[row]),
            atr=float(signals.atr[row]),
            features=dict(zip(market.feature_names, signals.features[row].tolist(), strict=True)),
            probability=opinion.probability,
            expected_r=opinion.expected_r,
            threshold=opinion.threshold,
            reason=verdict.reason,
            detail=verdict.detail,
            plan=plan,
        )


def each_opinion(opinions: Opinions) -> list[Opinion]:
    """Return a replay's opinions row by row, without their refusals: history is never traded."""
    columns = (opinions.probability, opinions.expected_r, opinions.threshold)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [Opinion(p, None if isnan(r) else r, threshold, None) for p, r, threshold in rows]
