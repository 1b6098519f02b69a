from dataclasses import replace

import pytest

from bot.research.ablation import ablations
from bot.research.market_data import PastSignals
from bot.research.replay import replay
from tests.research.markets import history, synthetic


@pytest.mark.parametrize("label", ["profit", "r_multiple"])
def test_copies_that_learn_in_step_score_as_filters_that_never_saw_the_feature(label):
    data = history(synthetic(2500), signal={"fast": 2, "slow": 5}, label={"kind": label})
    examples = PastSignals(data).examples

    for hidden, together in enumerate(ablations(data.market, examples), -1):
        features = examples.features.copy()
        if hidden >= 0:
            features[:, hidden] = data.market.neutral[hidden]
        alone, _ = replay(data.market.new_filter(), replace(examples, features=features))
        assert together.probability == pytest.approx(alone.probability, abs=1e-12)
    assert hidden == 5
