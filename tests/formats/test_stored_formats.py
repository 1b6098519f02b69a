"""Files that a release stored still open, whole. Each folder here holds one format's, unedited.

They are the home that `lived_in` leaves, on synthetic bars, with the journal dumped as SQL.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.world import feed, generated

FORMATS = sorted(path.parent for path in Path(__file__).parent.glob("*/journal.sql"))


def lived_in(make_world):
    """A stopped bot with a position open, and a model of each kind."""
    markets = [{"symbol": "EURUSD", "timeframe": "H1", "model": {"kind": "sgd"}}]
    world = make_world(feed(generated()), markets=markets, limits={}).start()
    world.next_bar(60)
    world.restart(markets=[{"symbol": "EURUSD", "timeframe": "H1"}])
    world.next_bar(100)
    world.next_signal()
    world.stop()
    return world


@pytest.mark.parametrize("with_weights", [True, False])
@pytest.mark.parametrize("kind", ["bayes", "sgd"])
@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_home_goes_on_where_it_stopped(make_world, stored, kind, with_weights):
    world = lived_in(make_world)
    for path in [*world.home.path.glob("*/*")]:
        path.unlink()
    with closing(sqlite3.connect(world.home.journal)) as journal:
        journal.executescript((stored / "journal.sql").read_text(encoding="utf-8"))
    for weights in stored.glob("*.json") if with_weights else ():
        shutil.copy(weights, world.home.weights(weights.stem))
    position = world.position.id
    world.restart(model={"kind": kind})

    saved = json.loads((stored / f"{world.model.start.model}.json").read_bytes())
    replayed = world.journal.labels(world.model.start.model)
    assert len(replayed) == world.model.labels >= saved["labels"] > 0
    if kind == "bayes":
        assert world.model.weights == pytest.approx(saved["weights"], abs=1e-9)
    assert world.logged("pretrained") == world.logged("weights_set_aside") == []
    world.books.close(world.position)
    world.wait(1, polls=2)
    assert world.events("labelled")[-1]["position_id"] == position
