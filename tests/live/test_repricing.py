"""A journal whose trades were charged the wrong costs is put right, once.

`overcharged.sql` is the journal that version 0.1.0 wrote in the life that `lived` gives, on
synthetic gold. It multiplied the swap by the price.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bot.market.symbols import SymbolSpec
from bot.market.timeframes import Timeframe
from tests.report.homes import report_on
from tests.world import EURUSD, feed, generated

STORED = Path(__file__).parents[1] / "formats" / "gold" / "overcharged.sql"
GOLD = SymbolSpec("XAUUSD", 2, 0.01, 100.0, swap_long=-67.9, swap_short=-20.0)
SETTINGS = {
    "gate": {"threshold": 1},
    "signal": {"fast": 3, "slow": 7},
    "model": {"kind": "sgd"},
    "label": {"kind": "r_multiple"},
}


@pytest.fixture
def lived(make_world):
    """A bot that was pre-trained, then reset, and then given another learning rate."""
    bars = generated(before=520).copy()
    for name in ("open", "high", "low", "close"):
        bars[name] = (bars[name] * 4000).round(2)
    gold = feed(bars, GOLD, swap_mode=2, currency_base="USD", currency_profit="USD")
    world = make_world(gold, **SETTINGS).start()
    world.next_bar(20)
    world.ask("reset", world.model.start.model)
    world.next_bar(60)
    world.restart(model={"kind": "sgd", "learning_rate": 0.1})
    world.next_bar(60)
    return world


def as_stored(world, *statements):
    world.stop()
    for path in [*world.home.path.glob("*/*")]:
        path.unlink()
    with closing(sqlite3.connect(world.home.journal)) as journal:
        journal.executescript(";".join([STORED.read_text(encoding="utf-8"), *statements]))
    return world


def results(world, model):
    return [label.r for label in world.journal.labels(model)]


def test_the_model_becomes_the_one_that_the_right_costs_would_have_taught(lived):
    name, weights, labels = lived.model.start.model, lived.model.weights, lived.model.labels
    right = results(lived, name)
    as_stored(lived).start()

    assert results(lived, name) == pytest.approx(right)
    assert (lived.model.weights, lived.model.labels) == (pytest.approx(weights), labels)
    assert 0 < labels < len(right)  # the reset stands
    old = json.loads(lived.home.weights(f"{name}.before-repricing-3").read_bytes())
    assert (old["labels"], old["weights"] == pytest.approx(weights, abs=1e-3)) == (labels, False)
    with closing(sqlite3.connect(lived.home.path / "state/journal.before-upgrade-1.db")) as kept:
        count, worst = kept.execute("SELECT count(*), min(r) FROM labels").fetchone()
    assert (count, worst < -50, min(right) > -2) == (len(right), True, True)


def test_it_is_said_once_and_the_old_weights_never_come_back(lived):
    name, weights = lived.model.start.model, lived.model.weights
    as_stored(lived).start().stop()
    lived.home.weights(f"{name}.before-repricing-3").replace(lived.home.weights(name))
    lived.start()

    assert len(lived.logged("model_repriced")) == 1
    assert lived.model.weights == pytest.approx(weights)


def test_a_trade_whose_bars_are_gone_keeps_its_label_with_the_right_swap(lived):
    name = lived.model.start.model
    right = results(lived, name)

    assert results(as_stored(lived, "DELETE FROM bars").start(), name) == pytest.approx(
        right, abs=0.1
    )


def test_a_model_that_other_settings_have_replaced_is_put_right_too(lived):
    name = lived.model.start.model
    right = results(lived, name)
    assert not report_on(as_stored(lived)).sections[0].model.is_priced
    lived.restart(signal={"fast": 4, "slow": 9})

    assert results(lived, name) == pytest.approx(right)
    assert all(section.model.is_priced for section in report_on(lived).sections)


def test_costs_that_were_right_at_the_time_stay_whatever_they_are_today(make_world):
    world = make_world(feed(generated(before=900), replace(EURUSD, swap_long=-12)), **SETTINGS)
    before = results(world.start(), world.model.start.model)
    world.journal.query("DELETE FROM notes WHERE key LIKE 'priced %'")
    world.exchange.feeds["EURUSD"].listing.spec = replace(EURUSD, swap_long=3)
    world.restart(costs={"spread_points": 30})

    assert (results(world, world.model.start.model), world.logged("model_repriced")) == (before, [])


@pytest.mark.parametrize(
    ("timeframe", "opens"),
    [
        (Timeframe.W1, np.datetime64("2010-01-03") + 7 * np.arange(-400, 40)),
        (Timeframe.MN1, np.datetime64("2010-01") + np.arange(-400, 40)),
    ],
)
def test_labels_of_long_bars_are_learned_again_in_their_first_order(make_world, timeframe, opens):
    bars = generated(length=40, before=400).copy()
    bars["time"] = opens.astype("M8[s]").astype(int)
    world = make_world(feed(bars, timeframe=timeframe), **SETTINGS).start()
    world.next_bar(30)
    name, weights = world.model.start.model, world.model.weights
    order = [label.signal for label in world.journal.labels(name)]
    world.journal.query("UPDATE labels SET r = r + 1")
    world.journal.query("DELETE FROM notes WHERE key LIKE 'priced %'")
    world.restart()

    assert world.logged("model_repriced")[0]["changed"] == len(order) > 10
    assert [label.signal for label in world.journal.labels(name)] == order
    assert world.model.weights == pytest.approx(weights)
