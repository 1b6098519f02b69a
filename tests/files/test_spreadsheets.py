"""A trader's own spreadsheet, typed in the ways that people type one."""

import pytest

from bot.errors import InputError
from tests.files.histories import read, results

SHEET = """\
Open time;Close time;Symbol;Type;Lots;Open price;Close price;Profit
2024-03-13 09:00;2024-03-13 20:00;EURUSD;buy;0.2;1.092;1.095;58.60
2024-03-14 10:00;2024-03-14 12:00;EURUSD;sell;0.1;1.094;1.095;-10.70
2024-03-15 10:00;2024-03-15 12:00;EURUSD;sell;1;1.089;1.088;93.00
2024-03-18 10:00;2024-03-18 12:00;EURUSD;buy;1;1.089;1.0885;-57.00
"""
RESULTS = [(0.2, 58.6), (0.1, -10.7), (1, 93), (1, -57)]
FULL_WIDTH = {code: code + 0xFEE0 for code in b"0123456789.-:"}


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(
    "loss",
    ["10.70-", "10.70 €-", "\N{EN DASH}10.70", "(10.70 USD)", "USD -10.70", "-R$ 10.70", "-₹10.70"],
)
def test_a_loss_is_read_however_it_is_written(tmp_path, loss, mark):
    assert results(read(tmp_path, SHEET.replace("-10.70", loss).replace(".", mark))) == RESULTS


@pytest.mark.parametrize("loss", ["--10.70", "-10.70-", "(-10.70)", "-10.70%"])
def test_a_loss_with_two_signs_or_in_percent_is_refused(tmp_path, loss):
    with pytest.raises(InputError, match=r"line 3: profit is .*not a number"):
        read(tmp_path, SHEET.replace("-10.70", loss))


def test_full_width_digits_are_read_as_plain_ones(tmp_path):
    assert read(tmp_path, SHEET.translate(FULL_WIDTH)) == read(tmp_path, SHEET)
