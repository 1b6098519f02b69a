"""The journal's own forms hold every setting, and every column of a plan."""

import json
from dataclasses import fields, replace

import numpy as np
import pytest

from bot.config.market import Market, Rules
from bot.config.strategy import ExtraSettings
from bot.fills.plans import Plans
from bot.journal.records import as_plans, plan_records
from bot.journal.stored_settings import EXTRA_FEATURE, SETTINGS, from_stored, to_stored

OWN = {"function": "mine.py:rule@0123456789ab", "params": {"a.b": [1]}, "warm_up": 7}


def test_no_setting_is_forgotten():
    """If this fails, add the setting to `stored_settings.py`, and a step to `migrations.py`."""
    paths = {*Market.model_fields} - {*Rules.model_fields}
    for section, field in Rules.model_fields.items():
        paths |= {f"{section}.{key}" for key in field.annotation.model_fields}

    assert sorted(SETTINGS.values()) == sorted(paths)
    assert sorted(EXTRA_FEATURE.values()) == sorted(ExtraSettings.model_fields)


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"signal": {"kind": "python", **OWN}, "label": {"kind": "cost_adjusted", "cost_r": 0.2}},
        {"features": {"drop": ["rsi"], "extra": ["side", {**OWN, "mirror": True, "name": "x"}]}},
        {"model": {"kind": "sgd", "l2": 0.1}, "label": {"kind": "triple_barrier", "max_bars": 9}},
        {"risk": {"trading_hours": ["8:00-20:00"]}, "gate": {"threshold": 1e-5}},
        {"risk": {"target_atr": None, "max_bars": 5, "flat_hours": ["Fri 21:00-Mon 1:00"]}},
    ],
)
def test_settings_come_back_as_they_were(rules):
    market = Market(symbol="EURUSD.a", timeframe="H4", **rules)
    back = from_stored(json.loads(json.dumps(to_stored(market))))

    assert (back.model_dump(), back.model_id) == (market.model_dump(), market.model_id)


@pytest.mark.parametrize("rows", [[0, 1], [1], []])
def test_every_column_of_a_plan_comes_back(rows):
    """If this fails, add the column to `PlanRecord`, and a step to `migrations.py`."""
    full = Plans.of(**{field.name: value for value, field in enumerate(fields(Plans), 1)})
    full = replace(full, is_breakout=np.array([True]))
    bare = Plans.of(side=-1, to_stop=1.5, to_target=2.5, tick_size=0.01, digits=2)
    plans = Plans.joined([full, bare])[rows]
    back = as_plans(plan_records(plans))

    np.testing.assert_equal(vars(back), vars(plans))
    assert [column.dtype.kind for column in vars(back).values()] == [
        column.dtype.kind for column in vars(bare).values()
    ]
