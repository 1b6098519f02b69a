import json
import socket
from copy import deepcopy
from itertools import pairwise

import pandas as pd
import pytest

from bot.config.loading import load_settings
from bot.config.market import Market
from bot.errors import InputError
from bot.market.timeframes import iso
from bot.research.backtest.run import Backtest
from bot.research.walkforward.protocol import Protocol, walk
from bot.research.walkforward.run import Job, shadow_cases, walk_forward
from bot.research.walkforward.variants import as_yaml, variants
from bot.sim.generated import MONDAY_2010
from tests.processes import WINE
from tests.research.markets import history, saved, synthetic, tradesieve

BARS = 12_000


def test_folds_roll_by_calendar_months_and_their_forward_blocks_never_overlap():
    last = MONDAY_2010 + 400 * 86_400
    folds = Protocol(train=6, validate=1, forward=2).folds(MONDAY_2010, last)
    assert [iso(time)[:10] for time in folds[0]] == [
        "2010-02-01",
        "2010-08-01",
        "2010-09-01",
        "2010-11-01",
    ]
    assert all(one.end == two.forward for one, two in pairwise(folds))
    assert (len(folds), folds[-1].end) == (3, last + 1)


@pytest.mark.parametrize("label", ["profit", "triple_barrier"])
def test_by_default_it_judges_the_trades_that_the_backtest_makes(label):
    risk = {"trading_hours": ["04:00-20:00"]}
    past = history(synthetic(BARS), label={"kind": label}, risk=risk, gate={"min_labels": 30})
    job, table = Job(past, Protocol()), pd.DataFrame(Backtest(past).signals())
    forward = table[table.entry_time >= iso(job.folds[0].forward)]
    made, judged = forward[forward.taken], walk_forward(job).filtered
    cases = shadow_cases(past)
    outcomes, opinions = walk(past.market, cases, job.folds, fresh=False)[0].judged(cases)
    scores = dict(zip(outcomes.entry_time, opinions.probability, strict=True))

    assert len(made) > 50
    assert list(map(iso, judged.entry_time)) == made.entry_time.tolist()
    assert judged.r == pytest.approx(made.r.to_numpy(), abs=1e-3)
    assert [scores[time] for time in judged.entry_time] == pytest.approx(
        made.probability.tolist(), abs=1e-12
    )


def decisions(job, cases, folds, fresh):
    outcomes, opinions = walk(job.data.market, cases, folds, fresh)[0].judged(cases)
    return list(zip(outcomes.entry_time, opinions.probability, opinions.threshold, strict=True))


@pytest.mark.parametrize("fresh", [False, True])
def test_no_result_bears_on_a_decision_made_before_it_was_known(fresh):
    job = Job(history(synthetic(BARS)), Protocol())
    cases, moment = shadow_cases(job.data), job.folds[8].forward + 5 * 86_400
    turned = deepcopy(cases)
    later = cases.outcomes.held_until >= moment
    turned.outcomes.r[later] = turned.examples.r[later] = -cases.outcomes.r[later]
    turned.examples.label[later] = 1 - cases.examples.label[later]
    one, two = (decisions(job, given, job.folds, fresh) for given in (cases, turned))
    before = sum(entry <= moment for entry, *_ in one)
    assert before > 50
    assert one[:before] == two[:before]
    assert one != two


def test_a_fresh_fold_knows_nothing_from_before_its_training_block():
    job = Job(history(synthetic(BARS)), Protocol())
    cases, fold = shadow_cases(job.data), job.folds[10]
    recent = cases[cases.outcomes.entry_time >= fold.train]
    assert decisions(job, cases, [fold], True) == decisions(job, recent, [fold], True) != []
    assert decisions(job, cases, [fold], False) != decisions(job, recent, [fold], False)
    assert len(set(walk(job.data.market, cases, job.folds, True)[0].offsets)) > 1


def test_ablation_points_at_the_features_that_carry_the_edge():
    rows = walk_forward(Job(history(synthetic(BARS)), Protocol())).result["ablation"]
    worst = sorted(rows, key=lambda row: -row["log_loss"])[:2]
    assert {row["without"] for row in worst} == {"body", "volume_ratio"}


def test_the_printed_yaml_is_a_settings_file_for_the_market_judged(tmp_path):
    rules = {"model": {"kind": "sgd"}, "risk": {"trading_hours": ["08:00-20:00"]}}
    market = Market(symbol="#US: 30", timeframe="M5", label={"kind": "triple_barrier"}, **rules)
    (tmp_path / "judged.yaml").write_text(as_yaml(market), encoding="utf-8")
    assert load_settings(tmp_path / "judged.yaml").markets[0].model_dump() == market.model_dump()


def test_varying_a_kind_leaves_the_other_kinds_keys_behind():
    market = Market(symbol="X", timeframe="H1", model={"kind": "sgd", "l2": 0.1})
    found = variants(market, ["model.kind=sgd,bayes", "signal.fast=5,8"])
    assert [(m.model.kind, m.signal.fast) for _, m in found] == [
        (kind, fast) for kind in ("sgd", "bayes") for fast in (5, 8)
    ]
    assert found[0][1].model.l2 == 0.1


@pytest.mark.parametrize(
    ("varied", "cause"),
    [
        ("margin=1", "write it like"),
        ("gate.margin", "write it like"),
        ("gate.margin=[", "write it like"),
        ("gate.marg=0", "gate.marg is not a setting"),
        ("gate.margin=0,7", "less than or equal to 1"),
    ],
)
def test_a_wrong_variation_is_refused_with_its_cause(varied, cause):
    with pytest.raises(InputError, match=cause):
        variants(Market(symbol="X", timeframe="H1"), [varied])


def test_the_command_prints_the_verdict_and_writes_a_page_on_which_names_stay_text(tmp_path):
    file = saved(tmp_path, synthetic(BARS))
    done = tradesieve(tmp_path, "walkforward", file, "--symbol", "<b>X", "--out", "r.html")
    assert "EURUSD_H1: READY" in done.stdout
    assert "threshold: break_even" in done.stdout
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;X" in page
    assert "<b>X" not in page
    assert page.count(" data-chart=") == 2
    for text in (done.stdout, page):
        assert text.index("The strategy on") < text.index("The filter on")
    assert done.stdout.splitlines()[-1].startswith("Recommendation: The filter's choices beat luck")


def test_a_market_that_is_still_warming_up_is_not_ready(tmp_path):
    file = saved(tmp_path, synthetic(BARS)[:1500])
    options = ("--train", 1, "--validate", 0, "--json", "--out", "r.html")
    (result,) = json.loads(tradesieve(tmp_path, "walkforward", file, *options).stdout)["markets"]
    assert (result["verdict"], result["signals"], result["p_value"]) == ("not_ready", 0, 1)
    assert (tmp_path / "r.html").exists()


def test_bars_that_end_before_the_first_forward_month_are_refused(tmp_path):
    done = tradesieve(tmp_path, "walkforward", saved(tmp_path, synthetic(BARS)[:3000]))
    assert (done.returncode, done.stdout) == (2, "")
    assert "7 full months" in done.stderr


@pytest.mark.skipif(WINE, reason="Dask waits for the clock to repeat a reading; Wine's never does")
def test_one_process_all_cores_and_a_cluster_give_the_same_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    bars = synthetic(BARS)
    files = [saved(tmp_path, bars[:6000], "A_H1.csv"), saved(tmp_path, bars[6000:], "B_H1.csv")]
    words = ["walkforward", *files, "--vary", "model.kind=bayes,sgd", "--tried", 3, "--json"]
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        ways = (["--workers", 1], ["--workers", 2], ["--scheduler", cluster.scheduler_address])
        alone, cores, dask = (tradesieve(tmp_path, *words, *way).stdout for way in ways)
        assert cluster.scheduler.n_tasks == 4
    assert alone == cores == dask
    assert [market["tried"] for market in json.loads(alone)["markets"]] == [4 + 3] * 4


@pytest.mark.parametrize("scheme", ["foo", pytest.param("tcp", marks=pytest.mark.slow)])
def test_a_scheduler_that_does_not_answer_gets_two_lines(tmp_path, scheme):
    pytest.importorskip("distributed")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{unused.getsockname()[1]}"
        file = saved(tmp_path, synthetic(BARS))
        done = tradesieve(tmp_path, "walkforward", file, "--scheduler", address)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 2), done.stderr
