import math
import os

import pytest

from bot.research.parallel import parallel_map


def with_process(item):
    return item, os.getpid()


def test_other_processes_do_the_work_and_results_keep_their_order(capsys):
    items, processes = zip(*parallel_map(with_process, range(50), "", workers=2), strict=True)
    assert items == tuple(range(50))
    assert os.getpid() not in processes
    assert capsys.readouterr() == ("", "")


def test_one_item_or_none_starts_no_process():
    assert parallel_map(with_process, [7], "") == [(7, os.getpid())]
    assert parallel_map(with_process, [], "") == []


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ValueError, match=r"domain|nonnegative"):
        parallel_map(math.sqrt, [1, -1, 4], "", workers=2)
