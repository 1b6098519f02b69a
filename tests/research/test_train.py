"""A seed from `train`, and what the service makes of it."""

import json
from dataclasses import replace

import pytest

from bot.learning.weights_file import load_checkpoint, save_checkpoint
from bot.market.timeframes import DAY, HOUR
from bot.research.train import train_seed
from bot.strategy.signals import Strategy
from tests.expert_advisor import FOLLOWS, PROGRAM
from tests.files.reports import report_rows, save
from tests.research.histories import account, grid, report, trade
from tests.research.markets import advisor, history, saved, synthetic, tradesieve
from tests.world import feed

BARS = synthetic(3000)


def seeded(make_world, file_bars, now=2500, terminal_bars=BARS, **settings):
    world = make_world(feed(terminal_bars), now=int(BARS["time"][now]), **settings)
    seed, _ = train_seed(history(file_bars), simulated=True)
    save_checkpoint(world.home.weights(seed.model), seed)
    world.start().wait(1, polls=8)
    return world, seed


def events(world, name):
    lines = world.home.bot_log.read_text(encoding="utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == name]


@pytest.mark.parametrize("hours_ahead", [-10, 0, 8])
def test_the_service_goes_on_from_a_seed_and_learns_no_signal_twice(make_world, hours_ahead):
    file = BARS[:1500].copy()
    file["time"] += hours_ahead * HOUR
    world, seed = seeded(make_world, file)
    learned, met = seed.last_bar - hours_ahead * HOUR, world.journal.signals(seed.model)
    later = [time for time in Strategy().find_signals(BARS[:2500]).bar_time if time > learned]
    assert {t for t in later if t > learned + 2 * DAY} <= {s.bar_time for s in met} <= set(later)
    assert world.model.start.learner == seed.state
    assert world.model.labels == seed.labels + len(world.journal.labels(seed.model)) > seed.labels
    assert world.sent == world.events() == []  # old signals are history, not trade events


def test_a_seed_is_imported_once_and_its_period_is_logged(make_world):
    world, _ = seeded(make_world, BARS[:1500])
    state = world.model.learner.state()
    world.restart()
    assert world.model.learner.state() == state
    (imported,) = events(world, "seed_imported")
    assert imported["trained_from"] == "2010-01-04T00:00:00"
    assert not events(world, "pretrained")


def test_a_seed_that_ends_just_now_holds_back_no_new_signal(make_world):
    def ends_within_a_day(bar):
        return train_seed(history(BARS[: bar + 1]), True)[0].last_bar > BARS["time"][bar] - DAY

    now = next(filter(ends_within_a_day, Strategy().find_signals(BARS, start=600).bar))
    world, seed = seeded(make_world, BARS[: now + 1], now)
    world.next_bar()
    assert [s.bar_time for s in world.journal.signals(seed.model)] == [BARS["time"][now]]
    assert len(world.sent) == 1


def test_a_seed_that_ends_long_before_the_terminals_history_still_counts(make_world):
    old = BARS[:1500].copy()
    old["time"] -= 3000 * DAY
    world, seed = seeded(make_world, old, model={"pretrain_bars": 1000})
    met = world.journal.signals(seed.model)
    assert met[0].bar_time > BARS["time"][2500] - 1001 * HOUR
    assert world.model.labels > seed.labels + 10


def test_a_seed_that_has_seen_the_terminals_future_is_set_aside(make_world):
    world, _ = seeded(make_world, BARS, now=1000)
    assert "later than the terminal's" in events(world, "weights_set_aside")[0]["message"]
    assert world.model.start.labels == 0


def test_a_seed_put_over_an_existing_model_changes_nothing(make_world):
    world = make_world(feed(BARS), now=int(BARS["time"][1000])).start()
    state, (seed, _) = world.model.learner.state(), train_seed(history(BARS), simulated=True)
    world.stop()
    save_checkpoint(world.home.weights(seed.model), seed)
    assert world.start().model.learner.state() == state


def test_the_command_writes_a_seed_that_no_backtest_reads(tmp_path):
    file = saved(tmp_path, BARS)
    before = tradesieve(tmp_path, "backtest", file, "--json").stdout
    for _ in range(2):
        result = json.loads(tradesieve(tmp_path, "train", file, "--json").stdout)
    seed, _ = load_checkpoint(tmp_path / result["file"])
    assert seed == train_seed(history(BARS), simulated=False)[0]
    assert seed.labels == json.loads(before)["model"]["labels"]
    assert tradesieve(tmp_path, "backtest", file, "--json").stdout == before


@pytest.mark.parametrize("lost", ["weights", "state"])
def test_the_command_never_replaces_a_model(make_world, tmp_path, lost):
    world = make_world(feed(BARS), now=int(BARS["time"][1000])).start()
    world.stop()
    for path in (world.home.path / lost).iterdir():
        path.unlink()
    before = {path: path.read_bytes() for path in (world.home.path / "weights").iterdir()}
    done = tradesieve(world.home.path, "train", saved(tmp_path, BARS))
    assert (done.returncode, "never replaces" in done.stderr) == (2, True)
    assert {path: path.read_bytes() for path in (world.home.path / "weights").iterdir()} == before


def write_settings(folder, signal=FOLLOWS):
    settings = {"markets": [{"symbol": "EURUSD", "timeframe": "H1"}], "signal": signal}
    (folder / "bot.yaml").write_text(json.dumps(settings), encoding="utf-8")


def test_the_service_goes_on_from_a_programs_trades_and_learns_only_later_ones(
    make_world, tmp_path
):
    world = make_world(feed(BARS), now=int(BARS["time"][0]), signal=FOLLOWS)
    market, folder = {"EURUSD": BARS}, tmp_path / "files"
    folder.mkdir()
    write_settings(folder)
    trades = report(folder, trade(world.books, market, count=30, every=40, magic=PROGRAM))
    trade(world.books, market, count=7, every=40, first=1600, magic=PROGRAM)
    done = tradesieve(folder, "train", trades, saved(folder, BARS), "-c", "bot.yaml", "--json")
    seed, _ = load_checkpoint(folder / json.loads(done.stdout)["file"])

    assert (seed.labels, seed.last_bar) == (30, BARS["time"][400 + 29 * 40 - 1])
    save_checkpoint(world.home.weights(seed.model), replace(seed, simulated=True))
    world.next_bar(2)
    world.start().wait(1, polls=8)
    assert (world.model.start.learner, world.model.labels) == (seed.state, 37)


@pytest.mark.parametrize(
    ("signal", "words", "cause"),
    [
        ({}, ["ea.csv", "EURUSD_H1.csv"], "kind: expert"),
        (FOLLOWS, ["EURUSD_H1.csv"], "train TRADES BARS"),
        (FOLLOWS, ["grid.csv", "EURUSD_H1.csv"], "as a grid does"),
        (FOLLOWS, ["guessed.csv", "EURUSD_H1.csv"], "are guessed"),
        (FOLLOWS, ["ea.csv", "EURUSD_H1.csv", "--shift", 3], "Drop --shift"),
        (FOLLOWS, ["ea.csv", "EURUSD_H1.csv", "--magic", 3], "no magic numbers"),
        (FOLLOWS, ["ea.csv", "EURUSD_H1_early.csv"], "bars of the trades' period"),
        (FOLLOWS, ["terminal", "EURUSD_H1.csv"], "by itself"),
        ({}, ["EURUSD_H1.csv", "--magic", 3], "give TRADES BARS"),
    ],
)
def test_trades_that_cannot_teach_this_market_are_refused(tmp_path, signal, words, cause):
    write_settings(tmp_path, signal)
    saved(tmp_path, BARS), saved(tmp_path, BARS[:390], "EURUSD_H1_early.csv")
    market = {"EURUSD": BARS}
    report(tmp_path, trade(account(market), market)), report(tmp_path, grid(BARS), "grid.csv")
    rows = report_rows(advisor(3000).books.deals)
    for number, row in enumerate(row for row in rows if row[4:5] == ["out"]):
        row[10] = str(number**2)
    save(tmp_path / "guessed.csv", rows)
    done = tradesieve(tmp_path, "train", *words, "-c", "bot.yaml")

    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "weights").exists()
