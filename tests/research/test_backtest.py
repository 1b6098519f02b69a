import json

import numpy as np
import pytest

from bot.market.timeframes import DAY
from bot.research.backtest.market_account import cents
from bot.research.backtest.run import Backtest, trade_unfiltered
from bot.research.backtest.summary import backtest_summary
from tests.research.markets import history, saved, synthetic, tradesieve, with_gaps
from tests.world import scripted


def test_unfiltered_is_the_filtered_run_with_a_threshold_of_zero():
    run = Backtest(history(with_gaps(synthetic(3000)), gate={"threshold": 0})).markets[0]
    unfiltered = trade_unfiltered(run.past).markets[0]
    assert (unfiltered.lots, unfiltered.profit) == (run.account.lots, run.account.profit)


@pytest.mark.parametrize("cost", ["commission_per_lot", "swap_points", "slippage_points"])
def test_each_cost_lowers_the_result_of_the_same_trades(cost):
    free, charged = (
        backtest_summary(Backtest(history(synthetic(3000), costs={cost: amount})))["unfiltered"]
        for amount in (0, 5)
    )
    assert free["trades"] == charged["trades"]
    assert free["total_r"] > charged["total_r"] + 0.5


def test_later_bars_change_no_earlier_decision():
    def decided(count):
        run = Backtest(history(synthetic(3000)[:count], gate={"min_labels": 10})).markets[0]
        columns = run.past.signals.bar, run.opinions.probability, run.opinions.threshold
        rows = enumerate(zip(*columns, run.account.lots, strict=True))
        skips = run.skips()
        return [(*decision, skips.get(row)) for row, decision in rows]

    early = decided(2000)
    assert len(early) > 30
    assert decided(3000)[: len(early)] == early


def test_cents_are_rounded_as_the_broker_rounds_them():
    amounts = (np.random.RandomState(0).randint(-(10**7), 10**7, 5000) / 1000).tolist()
    assert [cents(amount) for amount in amounts] == [round(amount, 2) for amount in amounts]


def test_the_command_gives_json_and_the_trade_events_and_touches_nothing_else(tmp_path):
    file = saved(tmp_path, synthetic(6000))
    for _ in range(2):
        done = tradesieve(tmp_path, "backtest", file, "--json", "--trades", "events.jsonl")
        result = json.loads(done.stdout)
    lines = (tmp_path / "events.jsonl").read_text(encoding="utf-8").splitlines()
    closed = [event["r"] for event in map(json.loads, lines) if event.get("source") == "deals"]
    assert sum(closed) == pytest.approx(result["filtered"]["total_r"])
    assert 0 < len(closed) == result["filtered"]["trades"] < result["unfiltered"]["trades"]
    labelled = [event for event in map(json.loads, lines) if event["event"] == "labelled"]
    assert min(event["learning_rate"] for event in labelled) > 0
    assert result["model"]["log_loss"] < result["model"]["base_rate_log_loss"]
    assert len(list(tmp_path.iterdir())) == 3


def test_trades_never_replaces_a_file_that_no_backtest_wrote(tmp_path):
    file = saved(tmp_path, synthetic(3000))
    before = file.read_bytes()
    assert tradesieve(tmp_path, "backtest", file, "--trades", file).returncode == 2
    assert file.read_bytes() == before


def test_trades_never_replaces_a_backtests_file_that_a_bot_has_added_to(tmp_path):
    log = tmp_path / "trades.jsonl"
    log.write_bytes(lines := b'{"backtest": true}\n{"event": "opened"}\n')
    done = tradesieve(tmp_path, "backtest", saved(tmp_path, synthetic(3000)), "--trades", log)
    assert (done.returncode, log.read_bytes()) == (2, lines)


def test_too_few_bars_are_refused(tmp_path):
    short = tradesieve(tmp_path, "backtest", saved(tmp_path, synthetic(3000)[:200]))
    assert (short.returncode, "too few" in short.stderr) == (2, True)


def notes_on(folder, command, markets, *words):
    (folder / "bot.yaml").write_text(f"markets: {markets}", encoding="utf-8")
    file = saved(folder, synthetic(4500))
    return tradesieve(folder, command, file, "-c", "bot.yaml", *words).stdout


@pytest.mark.parametrize("command", ["backtest", "walkforward"])
def test_a_markets_own_settings_are_never_passed_over_in_silence(tmp_path, command):
    own = "[{symbol: EURUSD.a, timeframe: H1, costs: {slippage_points: 5}}]"
    assert "settings of EURUSD.a H1 are not used" in notes_on(tmp_path, command, own)
    assert "does not list" not in notes_on(tmp_path, command, own, "--symbol", "EURUSD.a")
    assert "does not list" not in notes_on(tmp_path, command, "[{symbol: X, timeframe: H1}]")


def test_a_spread_that_widens_at_midnight_is_given_in_points(tmp_path):
    bars = scripted(length=800)
    bars["spread"][bars["time"] % DAY == 0] = 40
    done = tradesieve(tmp_path, "backtest", saved(tmp_path, bars))

    assert "usually 10 points, and 40 on average at 00:00, estimated" in done.stdout


def test_a_file_name_too_long_for_a_symbol_gets_a_short_error(tmp_path):
    file = saved(tmp_path, synthetic(3000)).rename(tmp_path / f"{'hourly-bars-' * 3}.csv")
    done = tradesieve(tmp_path, "backtest", file)
    assert (done.returncode, done.stderr.count("\n"), "--symbol" in done.stderr) == (2, 1, True)
    assert tradesieve(tmp_path, "backtest", file, "--symbol", "EURUSD").returncode == 0
