"""The commands with a user's code, and the examples."""

import json
import runpy
import shutil

import numpy as np
import pytest

from bot.config.loading import load_settings
from bot.decision.planning import Terms
from bot.market.timeframes import Timeframe
from bot.research.market_data import MarketData
from bot.sim.generated import Edge, generate, weekday_times
from tests.processes import ROOT
from tests.research.markets import SPEC, saved, synthetic, tradesieve
from tests.research.test_parity import EAGER, compare
from tradesieve import InputError, backtest

pytestmark = pytest.mark.usefixtures("brief_check")

EXAMPLES = ["breakout", "pullback"]
MARKETS = "markets: [{symbol: EURUSD, timeframe: H1}]\n"
FLOW = """
def flow(bars):
    print("this must not reach --json")
    return bars.real_volume
"""


def answer(folder, *arguments):
    done = tradesieve(folder, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def hidden_edge(tmp_path):
    """A synthetic edge in `real_volume` alone, which is in millions and no built-in reads."""
    edge = Edge(before={"volume_ratio": 1.0})
    bars = generate(weekday_times(Timeframe.H1, 0, 16_000), 1, edge)
    bars["real_volume"] = bars["tick_volume"] * 1000
    bars["tick_volume"] = np.random.RandomState(1).permutation(bars["tick_volume"])
    (tmp_path / "flow.py").write_text(FLOW, encoding="utf-8")
    extra = "features: {extra: [{function: flow.py:flow, mirror: false}]}"
    (tmp_path / "with.yaml").write_text(MARKETS + extra, encoding="utf-8")
    (tmp_path / "without.yaml").write_text(MARKETS, encoding="utf-8")
    return "walkforward", saved(tmp_path, bars), "-c", "with.yaml", "-c", "without.yaml"


def test_an_edge_in_a_users_feature_is_ready_with_it_and_not_without(tmp_path, hidden_edge):
    with_it, without = answer(tmp_path, *hidden_edge, "--workers", 2)["markets"]

    assert (with_it["verdict"], without["verdict"]) == ("ready", "not_ready")
    assert without["p_value_alone"] > 0.01
    assert max(with_it["ablation"], key=lambda row: row["log_loss"])["without"] == "flow"


@pytest.mark.slow
def test_a_dask_worker_gives_the_same_result(tmp_path, hidden_edge):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        remote = answer(tmp_path, *hidden_edge, "--scheduler", cluster.scheduler_address)

    assert remote == answer(tmp_path, *hidden_edge, "--workers", 1)


@pytest.mark.parametrize("command", ["backtest", "train", "walkforward", "demo"])
def test_no_command_runs_a_function_that_looks_ahead(tmp_path, command):
    source = "def entries(bars):\n    return bars.close.shift(-1) > bars.close\n"
    (tmp_path / "peek.py").write_text(source, encoding="utf-8")
    signal = "signal: {kind: python, function: peek.py:entries}"
    (tmp_path / "bot.yaml").write_text(MARKETS + signal, encoding="utf-8")
    file = [] if command == "demo" else [saved(tmp_path, synthetic(1500))]
    months = ["--train", 1, "--validate", 0] * (command == "walkforward")
    done = tradesieve(tmp_path, command, *file, *months, "-c", "bot.yaml")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("peek.py:entries is refused: it looks ahead")


MISTAKES = {
    "wrong_side": ("'stop': bars.close + 0.01", "the bar of 2010-01-21 10:00.\nThat is the wrong"),
    "unknown": ("'stop_los': bars.low", "an unknown column, 'stop_los'"),
    "endless": ("'stop': bars.low", "no way to end but its stop, on the bar of 2010-01-21 10:00"),
}
WALK = ["walkforward", "--train", 1, "--validate", 0]


def with_mistake(folder, name):
    side = "'side': bars.time // 3600 % 24 == 10"
    source = f"def entries(bars):\n    return {{{side}, {MISTAKES[name][0]}}}\n"
    (folder / "mine.py").write_text(source, encoding="utf-8")
    rules = "signal: {kind: python, function: mine.py:entries}\nrisk: {target_atr: null}"
    (folder / "bot.yaml").write_text(MARKETS + rules, encoding="utf-8")
    return saved(folder, synthetic(1500)), "-c", "bot.yaml"


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize(
    "command",
    [
        ["backtest"],
        ["train"],
        ["demo"],
        WALK,
        [*WALK, "--vary", "risk.stop_atr=1,2", "--workers", 2],
    ],
    ids=["backtest", "train", "demo", "walkforward", "workers"],
)
def test_every_command_names_a_mistake_in_the_columns(tmp_path, command, name):
    done = tradesieve(tmp_path, *command, *with_mistake(tmp_path, name))

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("mine.py:entries returned ")
    assert MISTAKES[name][1] in done.stderr


@pytest.mark.parametrize("name", MISTAKES)
def test_python_raises_the_same_mistake_as_an_input_error(tmp_path, name):
    file, *_ = with_mistake(tmp_path, name)
    entries = runpy.run_path(str(tmp_path / "mine.py"))["entries"]

    with pytest.raises(InputError, match=MISTAKES[name][1]):
        backtest(file, settings={"risk": {"target_atr": None}}, strategy=entries)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_gets_a_verdict_and_a_seed(tmp_path, name):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    given = saved(tmp_path, synthetic(6000)), "-c", f"examples/{name}.yaml"

    (study,) = answer(tmp_path, "walkforward", *given)["markets"]
    assert study["unfiltered"]["trades"] > 30
    assert answer(tmp_path, "train", *given)["model"]["labels"] > 200


@pytest.mark.parametrize(
    ("name", "rules", "length"),
    [
        ("breakout", {}, 800),
        ("pullback", {}, 1650),
        ("pullback", {"label": {"kind": "r_multiple"}}, 1650),
    ],
)
def test_the_service_and_the_backtest_decide_an_example_alike(tmp_path, name, rules, length):
    market = load_settings(ROOT / "examples" / f"{name}.yaml").markets[0]
    market = market.model_validate(market.model_dump() | rules | {"gate": EAGER | {"margin": -0.1}})

    compare(MarketData(market, Terms(SPEC, SPEC.contract_size, 0.0), synthetic(length)), tmp_path)


def test_the_docs_show_an_example_as_it_is():
    page = (ROOT / "docs" / "own-strategy.md").read_text(encoding="utf-8")

    for name in ("breakout.py", "breakout.yaml"):
        assert (ROOT / "examples" / name).read_text(encoding="utf-8") in page
