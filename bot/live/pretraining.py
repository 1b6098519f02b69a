"""A new model's first lessons, from the terminal's history."""

from bot.config.market import Market
from bot.decision.history import learn_history
from bot.decision.planning import Opinion, Terms
from bot.journal.records import HISTORY, LabelRecord, SignalRecord
from bot.learning.gate import Skip
from bot.live.context import Context
from bot.live.history import Closed
from bot.live.model import Model, starting_point
from bot.market.timeframes import iso
from bot.strategy.shadow import Plan
from bot.strategy.signals import Signal


def signal_record(
    market: Market, signal: Signal, plan: Plan, opinion: Opinion, verdict: Skip
) -> SignalRecord:
    return SignalRecord(
        id=f"{market.model_id}_{iso(signal.bar_time)}",
        model=market.model_id,
        symbol=market.symbol,
        timeframe=market.timeframe,
        bar_time=signal.bar_time,
        side=signal.side,
        atr=signal.atr,
        features=dict(zip(market.feature_names, signal.features, strict=True)),
        probability=opinion.probability,
        expected_r=opinion.expected_r,
        threshold=opinion.threshold,
        reason=verdict.reason,
        detail=verdict.detail,
        plan=plan,
    )


def pretrain(context: Context, market: Market, terms: Terms, closed: Closed) -> Model:
    """Create a model from all but the newest closed bar, which may yet be traded."""
    journal, asked = context.journal, market.model.pretrain_bars
    newest = int(closed.bars["time"][-1]) if len(closed.bars) else closed.forming
    bars = closed.bars[:-1][-asked:] if asked else closed.bars[:0]
    start = starting_point(market)
    signals = learn_history(market, terms, bars, market.new_learner())
    with journal.transaction():
        journal.drop_model(market.model_id)
        journal.add_model(start, last_bar=newest - 1)
        journal.add_bars(market.name, bars.tolist())
        for number, past in enumerate(signals, 1):
            record = signal_record(market, past.signal, past.plan, past.opinion, Skip(HISTORY, ""))
            journal.add_signal(record)
            if past.label is not None and past.r is not None and past.exit_time is not None:
                result = (past.label, "shadow", past.r, past.exit_time)
                journal.add_label(
                    LabelRecord(start.model, start.number, number, record.id, *result)
                )
    model = Model(journal, start, last_bar=newest - 1)
    hint = ""
    if len(bars) < asked:
        hint = " The terminal has no more for now; see its 'Max bars in chart'."
    context.logs.info(
        "pretrained",
        f"{market.name}: pre-trained on {len(bars):,} of the {asked:,} bars asked for, "
        f"which gave {model.labels:,} labels.{hint}",
        symbol=market.symbol,
        timeframe=market.timeframe,
        bars=len(bars),
        bars_asked=asked,
        labels=model.labels,
    )
    return model
