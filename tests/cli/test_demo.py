"""`tradesieve demo` and `tradesieve init`, as a new user meets them."""

import hashlib
import json

import pytest

from bot.config.loading import load_settings
from bot.config.settings import DEFAULTS
from bot.ops.home import Home
from tests.processes import ROOT, tradesieve
from tests.world import read_log

EURUSD_BARS = ROOT.parent / "shared" / "market" / "bars" / "EURUSD_H1_2015-2022.csv"
EVERY_EVENT = {"event", "timestamp", "signal_id", "symbol", "timeframe", "bar_time", "side"}
FIELDS = {
    "signal": "features probability threshold taken reason",
    "opened": "position_id lots price stop target",
    "labelled": "features probability taken source position_id label profit r learning_rate labels",
}
needs_real_bars = pytest.mark.skipif(not EURUSD_BARS.exists(), reason="no real bars at hand")


def decisions_digest(home):
    decisions = [
        (e["bar_time"], e["side"], e["reason"]) for e in read_log(home.trade_log, "signal")
    ]
    return hashlib.sha256(json.dumps(decisions).encode()).hexdigest()[:12]


def test_the_demo_learns_its_planted_edge_and_decides_alike_on_every_machine(tmp_path):
    result = json.loads(tradesieve("demo", "--json", cwd=tmp_path).stdout)
    home = Home(tmp_path / "demo-output")

    assert result["synthetic"]
    assert result["model"]["auc"] > 0.55
    assert result["model"]["log_loss"] < result["model"]["base_rate_log_loss"]
    assert result["model"]["weights"]["volume_ratio"] > 0 > result["model"]["weights"]["body"]
    for event in read_log(home.trade_log):
        assert event.keys() >= EVERY_EVENT | set(FIELDS[event["event"]].split())
    assert decisions_digest(home) == "a4b6407254dd"
    page = (tmp_path / result["report"]).read_text(encoding="utf-8")
    assert "The filter is helping:" in page
    assert "Synthetic prices" in page
    assert f"<dd>{result['filtered']['total_r']:+.1f} R</dd>" in page


@needs_real_bars
def test_a_second_demo_replaces_the_first_and_says_what_it_assumed(tmp_path):
    part = tmp_path / "EURUSD.csv"
    part.write_bytes(b"".join(EURUSD_BARS.read_bytes().splitlines(keepends=True)[:501]))
    first, second = (tradesieve("demo", part, cwd=tmp_path) for _ in range(2))

    assert (first.returncode, first.stdout) == (0, second.stdout)
    assert "500 bars" in first.stdout
    assert "No commission or swap is charged" in first.stdout


@pytest.mark.slow
@needs_real_bars
def test_the_demo_trades_seven_years_of_real_bars_and_its_small_page_claims_no_help(tmp_path):
    result = json.loads(tradesieve("demo", EURUSD_BARS, "--json", "--out", tmp_path).stdout)

    home = Home(tmp_path)
    opened = {event["position_id"] for event in read_log(home.trade_log, "opened")}
    labelled = {e["position_id"] for e in read_log(home.trade_log, "labelled") if e["taken"]}
    assert (result["bars"], result["synthetic"]) == (45_779, False)
    assert len(opened) == result["filtered"]["trades"] == 67  # as the README's backtest
    assert labelled == opened
    assert home.weights(DEFAULTS.markets[0].model_id).exists()
    page = (tmp_path / "report.html").read_bytes()
    assert b"no evidence that the filter is helping" in page
    assert len(page) < 5_000_000


def test_a_demo_will_not_write_into_a_live_home(tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "EURUSD.json").write_text("months of learning", encoding="utf-8")
    result = tradesieve("demo", "--edge", 0, "--out", tmp_path)

    assert result.returncode == 2
    assert "files of a live run" in result.stderr
    assert [path.name for path in tmp_path.rglob("*.*")] == ["EURUSD.json"]


@pytest.mark.parametrize("name", ["config/bot.yaml", "mine.yaml"])
def test_init_writes_the_defaults_once_with_the_home_beside_it(tmp_path, name):
    first, second = (tradesieve("init", "-c", name, cwd=tmp_path) for _ in range(2))

    written = load_settings(tmp_path / name).model_dump()
    assert (first.returncode, second.returncode) == (0, 2)
    assert written == DEFAULTS.model_dump() | {"home": str(tmp_path.resolve())}


def test_settings_that_follow_an_expert_advisor_are_told_what_to_run_instead(tmp_path):
    settings = "signal: {kind: expert, magic: 7}\nmarkets: [{symbol: EURUSD, timeframe: H1}]"
    (tmp_path / "bot.yaml").write_text(settings, encoding="utf-8")
    done = tradesieve("demo", "-c", "bot.yaml", cwd=tmp_path)

    assert (done.returncode, "terminal.simulated: true" in done.stderr) == (2, True)
    assert not (tmp_path / "demo-output").exists()
