"""Deals repeated in a table with no deal numbers count once, and true twins twice (F41)."""

import pytest

from bot.errors import InputError
from bot.files.deals.reading import read_history
from bot.files.deals.trades import group_deals

HEADER = "Time,Symbol,Type,Direction,Volume,Price,Profit,Balance"
# Two identical trades that make 100 each, then one that loses 50.
ROWS = [
    "2024.03.04 10:00:00,EURUSD,buy,in,1,1.08000,0,1000",
    "2024.03.04 10:00:00,EURUSD,buy,in,1,1.08000,0,1000",
    "2024.03.04 11:00:00,EURUSD,sell,out,1,1.08100,100,1100",
    "2024.03.04 11:00:00,EURUSD,sell,out,1,1.08100,100,1200",
    "2024.03.04 12:00:00,EURUSD,buy,in,1,1.08200,0,1200",
    "2024.03.04 13:00:00,EURUSD,sell,out,1,1.08150,-50,1150",
]


def results(tmp_path, lines):
    (tmp_path / "deals.csv").write_text("\n".join(lines))
    deals = read_history(tmp_path / "deals.csv").deals
    return [trade.net for trade in group_deals(deals, 100_000).trades]


@pytest.mark.parametrize(
    "rows",
    [ROWS, ROWS + ROWS, ROWS[:5] + ROWS[2:], (ROWS + ROWS)[::-1], [*ROWS, HEADER, *ROWS[4:]]],
    ids=["once", "twice", "overlapping", "newest first", "with its header"],
)
def test_joined_tables_give_each_trade_once(tmp_path, rows):
    assert results(tmp_path, [HEADER, *rows]) == [100, 100, -50]


def test_a_repeat_that_could_be_a_twin_is_refused_with_both_lines(tmp_path):
    lines = [line.rpartition(",")[0] for line in [HEADER, *ROWS[4:], *ROWS[4:]]]

    with pytest.raises(InputError, match=r"line 4: .* same as at line 2, .* Deal column"):
        results(tmp_path, lines)
