import numpy as np
import pytest

from bot.errors import InputError
from bot.files.export import export
from bot.files.spec import SpecFile, load_spec, parse_spec
from bot.files.ticks import TICK, read_ticks
from bot.market.symbols import SymbolSpec

HEADER = "<DATE>\t<TIME>\t<BID>\t<ASK>"
ROWS = [
    "2024.02.13\t11:00:00.050\t1.07001\t",
    "2024.02.13\t11:00:00.260\t\t1.07012",
    "2024.02.13\t11:00:00.260\t1.07003\t",
    "2024.02.13\t11:00:01.5\t0\t1.07015",
]
TICKS = [
    (1707822000260, 1.07001, 1.07012),
    (1707822000260, 1.07003, 1.07012),
    (1707822001500, 1.07003, 1.07015),
]


def save(folder, lines):
    (folder / "ticks.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "ticks.csv"


@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1]], ids=["oldest_first", "newest_first"])
def test_an_unchanged_side_is_carried_forward_in_time(tmp_path, rows):
    notes = []

    assert read_ticks(save(tmp_path, [HEADER, *rows]), notes=notes).tolist() == TICKS
    assert "before both sides are known" in notes[0]


def test_swapped_sides_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2: ask 1\.1 is below bid 1\.2"):
        read_ticks(save(tmp_path, ["time,bid,ask", "1707822000,1.2,1.1"]))


def test_bars_with_no_header_are_not_taken_for_ticks(tmp_path):
    with pytest.raises(InputError, match="which columns are bid and ask"):
        read_ticks(save(tmp_path, ["2024.02.13,11:00,1.1,1.3,1.0,1.2,50"]))


def test_written_ticks_come_back_with_their_spec(tmp_path):
    spec, path = SymbolSpec("EURUSD", 5, 1e-5, 100_000), tmp_path / "ticks.csv"
    export(path, np.array(TICKS, TICK), SpecFile(spec, 100_000))

    assert read_ticks(path).tolist() == TICKS
    assert parse_spec(load_spec(path), "") == (spec, 100_000, False, None, None)
