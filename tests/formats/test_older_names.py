"""F37: models that are stored under a digest of their function's text are still found.

`own-strategy/` holds what the first release wrote for `RULES` on `BARS`: its journal, less the
bars, its weights file after 9 labels, and a seed from `train` with 21.
"""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

from bot.config.settings import Settings
from bot.live.state.status import bot_status
from tests.formats.homes import ask, load_database
from tests.live.test_functions import BARS, own_model, settled
from tests.processes import tradesieve
from tests.research.markets import saved
from tests.strategy.users import CROSS
from tests.world import feed

STORED = Path(__file__).parent / "own-strategy"
MODEL = "EURUSD_H1_v1-8c09e4fb"
MINE = "from helpers import entries, level  # the rule\n"
TIDIED = '"""My rule."""\n\nfrom helpers import (\n    entries,\n    level,\n)\n'
RULES = {
    "signal": {"kind": "python", "function": "mine.py:entries"},
    "features": {"extra": [{"function": "mine.py:level", "mirror": False}]},
    "model": {"pretrain_bars": 600},
}


@pytest.fixture
def stored_home(make_world, tmp_path, monkeypatch):
    """The functions run in this process, as a child of their own costs a second at each start."""
    monkeypatch.setattr("bot.live.functions.processes.calls_go_to", nullcontext)

    def make(*kept):
        monkeypatch.chdir(tmp_path)
        write(mine=MINE, helpers=CROSS)
        world = make_world(feed(BARS), now=int(BARS["time"][1219]), **RULES)
        for name in kept:
            if name == "journal":
                load_database(STORED / "dump.sql", world.home.journal)
            else:
                shutil.copy(STORED / f"{name}.json", world.home.weights(MODEL))
        return world

    return make


def write(**files):
    for name, text in files.items():
        Path(f"{name}.py").write_text(text, encoding="utf-8")


def model_after_a_start(world):
    world.restart()
    return own_model(settled(world))


def in_status(world):
    status = bot_status(world.journal, Settings.model_validate(world.settings), False, 0)
    return status["markets"][0]["model"]


@pytest.mark.parametrize(("kept", "labels"), [("journal", 9), ("weights", 9), ("seed", 21)])
def test_a_stored_model_is_found_and_stays_found_after_a_reformat(stored_home, kept, labels):
    world = stored_home(kept)
    for _ in range(2):
        model = model_after_a_start(world)
        assert model.start.model == model.market.model_id == in_status(world) == MODEL
        assert model.labels >= labels
        write(mine=TIDIED, helpers=f"# Shared.\n{CROSS}")

    assert world.logged("pretrained") == world.logged("weights_set_aside") == []


@pytest.mark.parametrize("lost", ["state", "weights"])
def test_it_stays_found_if_either_the_journal_or_the_weights_are_lost(stored_home, lost):
    world = stored_home("journal", "weights")
    model_after_a_start(world)
    world.stop()
    write(mine=TIDIED)
    for path in [*(world.home.path / lost).iterdir()]:
        path.unlink()

    assert model_after_a_start(world).start.model == MODEL


def test_an_edited_helper_starts_a_checked_model_and_undoing_it_brings_the_old_back(stored_home):
    world = stored_home("journal", "weights")
    model_after_a_start(world)
    write(helpers=CROSS.replace("np.sign(", "-np.sign("))

    assert model_after_a_start(world).start.model == in_status(world) != MODEL
    assert len(world.logged("functions_checked")) == len(world.logged("pretrained")) == 1
    write(helpers=CROSS)
    assert model_after_a_start(world).start.model == MODEL


def test_settings_that_pin_the_older_digest_still_run_their_model(stored_home):
    world = stored_home("journal")
    ((settings,),) = ask(world.home.journal, "SELECT settings FROM starts")
    pinned = json.loads(settings)["signal"]
    given = Settings.model_validate(world.settings | {"signal": pinned}, context={"folder": "."})
    world.settings["markets"] = given.markets

    assert "@" in pinned["function"]
    assert model_after_a_start(world).start.model == MODEL
    assert given.markets[0].strategy.find_signals(BARS)


def test_train_and_reset_know_the_stored_model(stored_home, tmp_path):
    world = stored_home("journal", "weights")
    (world.home.path / "NOT-LIVE.txt").write_text("simulated", encoding="utf-8")
    settings = world.settings | {"terminal": {"simulated": True}}
    Path("bot.yaml").write_text(json.dumps(settings), encoding="utf-8")

    trained = tradesieve("train", saved(tmp_path, BARS), "-c", "bot.yaml")
    assert "already has a model" in trained.stderr
    assert tradesieve("reset", "-c", "bot.yaml").returncode == 0
    assert list(world.home.path.glob(f"weights/{MODEL}.before-reset-*"))
