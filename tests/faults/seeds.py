"""Which simulation a seed stands for, and how one is run."""

import multiprocessing
import tempfile
from pathlib import Path

from tests.faults.dry_run import DrySimulation
from tests.faults.expert.simulation import DryExpertSimulation, ExpertSimulation
from tests.faults.functions import quick_functions
from tests.faults.simulation import Simulation


def follows_a_program(seed):
    return seed % 4 == 2


def simulate(seed, keep=None, is_dry=False):
    """Raise `Broken` if a guarantee fails; else return counts of what happened."""
    kind, is_plain = DrySimulation if is_dry else Simulation, seed % 3 == 0
    if follows_a_program(seed):
        kind, is_plain = DryExpertSimulation if is_dry else ExpertSimulation, False
    with tempfile.TemporaryDirectory() as scratch:
        simulation = kind(seed, Path(keep or scratch).resolve(), is_plain)
        with simulation.watching(), quick_functions(in_child_processes=seed % 50 == 49):
            try:
                return simulation.run()
            finally:
                simulation.world.stop()


def attempt(seed, is_dry=False):
    multiprocessing.current_process().daemon = False  # some seeds run functions in children
    try:
        return simulate(seed, is_dry=is_dry)
    except Exception as failure:
        return f"seed {seed}: {type(failure).__name__}: {failure}"
