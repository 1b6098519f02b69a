"""A new model's first lessons, from the terminal's history."""

from bot.config.market import Market
from bot.decision.history import Training, learn_history
from bot.decision.planning import Opinion, Terms
from bot.execution.context import Context
from bot.fills.shadow import Plan
from bot.journal.records import HISTORY, LabelRecord, SignalRecord
from bot.learning.gate import Skip
from bot.live.closed_bars import Closed
from bot.live.models.model import Model, restored, starting_point
from bot.live.models.recovery import Seed, mark_priced
from bot.market.bars import Bars
from bot.market.spacing import longer_bars
from bot.market.timeframes import iso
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


def pretrain(
    context: Context, market: Market, terms: Terms, closed: Closed, seed: Seed | None = None
) -> Model:
    """Create a model from all but the newest closed bar, which may yet be traded.

    A `seed` learns only the signals that came after its own.
    """
    journal, asked = context.journal, market.model.pretrain_bars
    newest = int(closed.bars["time"][-1]) if len(closed.bars) else closed.forming
    given = closed.bars[:-1][-asked:] if asked else closed.bars[:0]
    bars = given[~longer_bars(given["time"], market.timeframe)]
    start, after = starting_point(market), -1
    if seed:
        saved, after = seed.checkpoint, seed.last_bar
        start = starting_point(market, saved.start, saved.labels, saved.state)
    training = Training(market, restored(market, start.learner), start.labels)
    signals = learn_history(training, terms, bars, after)
    last_bar, number = max(newest - 1, after), start.labels
    with journal.transaction():
        journal.drop_model(market.model_id)
        journal.add_model(start, last_bar)
        mark_priced(journal, market.model_id)
        journal.add_bars(market.name, bars.tolist())
        for past in signals:
            record = signal_record(market, past.signal, past.plan, past.opinion, Skip(HISTORY, ""))
            journal.add_signal(record)
            if past.label is not None and past.r is not None and past.exit_time is not None:
                number, result = number + 1, (past.label, "shadow", past.r, past.exit_time)
                journal.add_label(
                    LabelRecord(start.model, start.number, number, record.id, *result)
                )
            if past.resets:
                start, number = starting_point(market, start.number + 1), 0
                journal.add_start(start)
    model = Model(journal, start, last_bar)
    if seed:
        _log_seed(context, model, seed)
    else:
        _log_pretraining(context, model, bars, left_out=len(given) - len(bars))
    return model


def _log_pretraining(context: Context, model: Model, bars: Bars, left_out: int) -> None:
    market, asked = model.market, model.market.model.pretrain_bars
    message = (
        f"{market.name}: pre-trained on {len(bars):,} of the {asked:,} bars asked for, "
        f"which gave {model.labels:,} labels"
    )
    message += " since its health alarm last reset it." if model.start.number > 1 else "."
    if left_out:
        message += f" {left_out:,} more are left out, as they are longer than {market.timeframe}."
    elif len(bars) < asked:
        message += " The terminal has no more for now; see its 'Max bars in chart'."
    context.logs.info(
        "pretrained",
        message,
        symbol=market.symbol,
        timeframe=market.timeframe,
        bars=len(bars),
        bars_asked=asked,
        labels=model.labels,
    )


def _log_seed(context: Context, model: Model, seed: Seed) -> None:
    context.logs.info(
        "seed_imported",
        f"{model.market.name}: starts from the model trained on {iso(seed.saw.first)[:10]} to "
        f"{iso(seed.saw.last)[:10]}, with {seed.checkpoint.labels:,} labels. With the terminal's "
        f"signals after {iso(seed.last_bar)[:16].replace('T', ' ')}, it has {model.labels:,}.",
        model=model.market.model_id,
        labels=seed.checkpoint.labels,
        trained_from=iso(seed.saw.first),
        trained_to=iso(seed.saw.last),
    )
