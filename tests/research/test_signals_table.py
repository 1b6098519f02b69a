"""`result.signals`, `result.equity` and `--signals`."""

import csv
import json
import pickle

import pandas as pd
import pytest

from bot.market.timeframes import iso
from tests.files.reports import report_rows, save
from tests.research.markets import advisor, saved, synthetic, tradesieve
from tradesieve import audit, backtest

BARS = synthetic(6000)
EAGER = {"gate": {"min_labels": 30}}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("bars"), BARS)


@pytest.fixture(scope="module")
def report(file):
    return save(file.with_name("ea.csv"), report_rows(advisor(6000).books.deals))


def test_the_table_agrees_with_the_trade_events_and_the_summary(file, tmp_path):
    result = backtest(file, settings=EAGER, trades=tmp_path / "events.jsonl")
    table, summary = result.signals, result.summary
    events = map(json.loads, (tmp_path / "events.jsonl").read_text("utf-8").splitlines())
    labelled = pd.DataFrame([event for event in events if event["event"] == "labelled"])
    shared = ["bar_time", "symbol", "side", "r", "taken", "probability"]

    pd.testing.assert_frame_equal(
        table[shared], labelled.sort_values("bar_time", ignore_index=True)[shared]
    )
    assert table.r[table.taken].sum() == pytest.approx(summary["filtered"]["total_r"])
    assert (
        0 < table.taken.sum() == (table.taken & table.kept).sum() <= table.kept.sum() < len(table)
    )
    assert (table.kept == (table.expected_r >= 0))[40:].all()
    assert set(table.exit_reason[table.r > 0]) == {"target"}
    sells, opens = (
        table[table.side == "sell"],
        dict(zip(map(iso, BARS["time"]), BARS["open"], strict=True)),
    )
    assert sells.entry_price.tolist() == [opens[time] for time in sells.entry_time]


def test_equity_has_a_value_for_each_day_with_bars_and_ends_as_the_summary_does(file):
    result = pickle.loads(pickle.dumps(backtest(file, settings=EAGER)))
    days = pd.to_datetime(BARS["time"], unit="s").normalize().unique()

    assert result.equity.index.equals(days)
    assert result.equity.iloc[[0, -1]].tolist() == [1e4, result.summary["filtered"]["final_equity"]]


def test_an_audits_table_has_every_closed_trade(report, file):
    result = audit(report, file, settings=EAGER)
    (market,) = result.summary["markets"]

    assert len(result.signals) == market["history"]["trades"]
    assert result.signals.taken.sum() == market["kept"] > 0


@pytest.mark.parametrize("command", ["backtest", "audit"])
def test_the_file_is_the_table_and_replaces_only_an_earlier_one(tmp_path, file, report, command):
    inputs, function = ([file], backtest) if command == "backtest" else ([report, file], audit)
    (tmp_path / "notes.csv").write_text("symbol,side\n", encoding="utf-8")
    others = {path: path.read_bytes() for path in (*file.parent.iterdir(), tmp_path / "notes.csv")}
    for name in (*others, tmp_path):
        done = tradesieve(tmp_path, command, *inputs, "--signals", name)
        assert (done.returncode, "is not a signals table" in done.stderr) == (2, True)
    table = function(*inputs, signals=tmp_path / "s.csv", symbol="eurusd").signals

    assert tradesieve(tmp_path, command, *inputs, "--signals", "s.csv").returncode == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "s.csv"), table.assign(symbol="EURUSD"))
    assert {path: path.read_bytes() for path in others} == others


def test_two_outputs_cannot_share_a_name(file, tmp_path):
    done = tradesieve(tmp_path, "backtest", file, "--signals", "x", "--trades", tmp_path / "x")

    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


@pytest.mark.parametrize(
    ("symbol", "cell"), [("=1+1", "'=1+1"), ("@A;-B", "'@A;'-B"), ('A-B,"é"', 'A-B,"é"')]
)
def test_a_symbol_stays_text_and_a_loss_stays_a_number(file, tmp_path, symbol, cell):
    result = backtest(file, symbol=symbol, signals=tmp_path / "s.csv")
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text("utf-8").splitlines()))

    assert ({row["symbol"] for row in rows}, set(result.signals.symbol)) == ({cell}, {symbol})
    assert min(float(row["r"]) for row in rows) < 0


def test_bars_with_no_signal_give_a_table_with_no_rows(tmp_path):
    flat = BARS[:400].copy()
    flat["open"] = flat["high"] = flat["low"] = flat["close"] = 1.1
    result = backtest(saved(tmp_path, flat), signals=tmp_path / "s.csv")

    assert "0 signals" in str(result)
    assert result.signals.query("kept").empty
    assert list(pd.read_csv(tmp_path / "s.csv")) == list(result.signals)
    assert set(result.equity) == {1e4}
