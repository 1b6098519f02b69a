"""Keeps users' functions cheap, and a run the same on any machine."""

from contextlib import contextmanager, nullcontext
from math import inf

import pytest

from bot.live import runner
from bot.live.functions import lookahead_check, processes
from bot.strategy import functions, lookahead


@contextmanager
def quick_functions(in_child_processes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lookahead, "CUTS", 4)
        for module in (runner, lookahead_check):  # these two go by the real clock
            patch.setattr(module, "SECONDS_PER_POLL", inf)
        if not in_child_processes:
            patch.setattr(processes, "calls_go_to", nullcontext)
            patch.setattr(functions, "_frame", lambda bars: bars)
        yield
