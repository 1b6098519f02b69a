"""The shared samples of trade histories give the values that are listed beside them."""

import json

import pytest

from bot.files.deals.reading import read_history
from bot.files.sheets import read_sheets
from bot.market.account import DealKind
from tests.files.histories import at, read, trades_of
from tests.files.reports import save
from tests.research.markets import shared

SAMPLES = [
    "mt4_statement.htm",
    "mt4_tester.htm",
    "mql5_signal_positions.csv",
    "myfxbook_statement.csv",
    "tradingview_trades_EURUSD.csv",
]


@pytest.mark.parametrize("saved_as", [None, ".csv", ".xlsx"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_gives_its_count_and_its_profit_to_the_cent(tmp_path, name, saved_as):
    path, right = shared(f"samples/{name}"), json.loads(shared("samples/expected.json").read_text())
    if saved_as:
        path = save(tmp_path / f"copy{saved_as}", [cells for _, cells in next(read_sheets(path))])
    history = read_history(path, symbol="EURUSD")
    closed = [trade for trade in trades_of(history) if trade.exit]
    first, right = closed[0].entry, right[name]

    assert len(closed) == right["closed_trades"]
    assert round(sum(trade.net for trade in closed), 2) == right["net_profit"]
    assert (first.time, first.price) == (at(right["first_open_time"]), right["first_price"])
    assert (first.side.name.lower(), first.symbol) == (right["first_side"], "EURUSD")
    assert not [note for note in history.notes if "missing" in note]
    assert [t.gain for t in closed] == pytest.approx([t.move * 100_000 for t in closed], abs=0.006)


@pytest.mark.parametrize("name", SAMPLES[:4])
def test_a_sample_starts_with_its_deposit_and_pays_seven_a_lot(name):
    deposit, *deals = read_history(shared(f"samples/{name}")).deals
    exits = [deal for deal in deals if deal.kind is DealKind.EXIT]

    assert (deposit.kind, deposit.net) == (DealKind.TRANSFER, 5000)
    assert [deal.commission for deal in exits] == pytest.approx([7 * deal.lots for deal in exits])


@pytest.mark.parametrize(
    ("name", "lost", "sign"),
    [
        ("mt4_statement.htm", (">7300150<",), "states a net profit of -456.62"),
        ("mt4_statement.htm", (">7300150<",), "The total at line"),
        ("mt4_tester.htm", ("03.14 12:18", "03.14 22:02"), "balance does not follow"),
        ("tradingview_trades_EURUSD.csv", ("54708.50",), "cumulative profit does not follow"),
        ("tradingview_trades_EURUSD.csv", ("54630.00",), "cumulative profit does not follow"),
    ],
)
def test_a_lost_trade_shows_against_the_files_own_sums(tmp_path, name, lost, sign):
    lines = shared(f"samples/{name}").read_text().splitlines()
    text = "\n".join(line for line in lines if not any(mark in line for mark in lost))

    assert sign in " ".join(read(tmp_path, text, name, symbol="EURUSD").notes)
