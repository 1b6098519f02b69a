import multiprocessing
import sys

import pytest
from hypothesis import settings

from bot.live.functions import processes
from tests.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if sys.platform == "linux":  # users' functions still run apart, but pandas is imported only once
    processes.START_METHOD = "forkserver"
    multiprocessing.set_forkserver_preload(["pandas", "pytest", processes.__name__])


@pytest.fixture
def make_world(tmp_path):
    """Build worlds, each in a home of its own, with the bot not yet started."""
    worlds = []

    def make(*feeds, **options):
        worlds.append(World(tmp_path / f"home{len(worlds)}", *feeds, **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.stop()


@pytest.fixture
def world(make_world):
    """A running bot on EURUSD H1, two bars before its one buy signal."""
    return make_world().start()
