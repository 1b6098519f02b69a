"""A seed: a model trained on a file, for `run` to start from."""

from bot.decision.history import Training, learn_history
from bot.learning.metrics import ModelScore, score_model
from bot.learning.weights_file import Checkpoint, Period
from bot.research.course import MarketData


def train_seed(history: MarketData, simulated: bool) -> tuple[Checkpoint, ModelScore]:
    """Learn every finished signal. The last bar is left out, as it may have been forming."""
    market, bars, training = history.market, history.bars[:-1], Training(history.market)
    signals, learner = learn_history(training, history.terms, bars), training.learner
    learned = [past for past in signals if past.label is not None]
    period = Period(int(bars["time"][0]), int(bars["time"][-1]))
    seed = Checkpoint(
        model=market.model_id,
        simulated=simulated,
        start=1,
        labels=training.labels,
        last_signal=None,
        last_bar=max((past.signal.bar_time for past in learned), default=period.first),
        weights=dict(zip(market.feature_names, learner.weights, strict=True)),
        state=learner.state(),
        trained_on=period,
    )
    wins = [(past.label or 0) > 0 for past in learned]
    return seed, score_model([past.opinion.probability for past in learned], wins)
