"""A seed: a model trained on a file, for `run` to start from."""

from typing import Any

from bot.config.market import Market
from bot.learning.weights_file import Checkpoint, Period
from bot.market.bars import Times
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import Examples, replay
from bot.research.summary import model_summary


def train_seed(data: MarketData, simulated: bool) -> tuple[Checkpoint, dict[str, Any]]:
    """Learn every finished signal, and score the model. The last bar may have been forming."""
    bars = data.bars[:-1]
    past = PastSignals(data._replace(bars=bars), all_closed=True)
    period = Period(int(bars["time"][0]), int(bars["time"][-1]))
    return seed_of(data.market, past.examples, past.signals.bar_time, period, simulated)


def seed_of(
    market: Market, examples: Examples, bar_times: Times, period: Period, simulated: bool
) -> tuple[Checkpoint, dict[str, Any]]:
    """Take a new filter through `examples`, whose signals came on the bars at `bar_times`."""
    sieve = market.new_filter()
    opinions, lessons = replay(sieve, examples)
    model = model_summary(market, sieve, opinions.probability[lessons.row], lessons.label)
    seed = Checkpoint(
        model=market.model_id,
        simulated=simulated,
        start=1,
        labels=sieve.labels,
        last_signal=None,
        last_bar=int(max(bar_times[lessons.row], default=period.first)),
        weights=model["weights"],
        state=sieve.learner.state(),
        trained_on=period,
    )
    return seed, model
