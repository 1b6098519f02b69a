"""A seed: a model trained on a file, for `run` to start from."""

from typing import Any

from bot.learning.weights_file import Checkpoint, Period
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay
from bot.research.summary import model_summary


def train_seed(data: MarketData, simulated: bool) -> tuple[Checkpoint, dict[str, Any]]:
    """Learn every finished signal, and score the model. The last bar may have been forming."""
    market, bars, sieve = data.market, data.bars[:-1], data.market.new_filter()
    past = PastSignals(data._replace(bars=bars), all_closed=True)
    opinions, lessons = replay(sieve, past.examples)
    model = model_summary(market, sieve, opinions.probability[lessons.row], lessons.label)
    period = Period(int(bars["time"][0]), int(bars["time"][-1]))
    seed = Checkpoint(
        model=market.model_id,
        simulated=simulated,
        start=1,
        labels=sieve.labels,
        last_signal=None,
        last_bar=int(past.signals.bar_time[lessons.row].max(initial=period.first)),
        weights=model["weights"],
        state=sieve.learner.state(),
        trained_on=period,
    )
    return seed, model
