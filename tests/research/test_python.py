"""`import tradesieve`: the commands' results from DataFrames, mappings and any function."""

import inspect
import json
import re
import subprocess
import sys
import threading
from functools import partial
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import tradesieve
from bot.cli import app
from tests import processes
from tests.files.reports import report_rows, save
from tests.research.markets import advisor, saved, synthetic
from tradesieve import InputError, backtest, read_bars, walkforward

pytestmark = pytest.mark.usefixtures("brief_check")

REMEMBERED = {}
SCRIPT = """
import sys, tradesieve
assert not {"numpy", "pydantic", "typer"} & sys.modules.keys()
tradesieve.backtest(sys.argv[1])
assert not {"pandas", "bokeh", "jinja2", "typer"} & sys.modules.keys()

from bot.strategy import lookahead
lookahead.CUTS = 20
LAG = 30

def entries(bars):
    return bars.close.diff(LAG).gt(0).astype(int).diff().fillna(0)

given = {"strategy": entries, "vary": {"gate.margin": [0, 0.02]}, "train": 1}
apart, here = (tradesieve.walkforward(sys.argv[1], **given, workers=n).summary for n in (2, 1))
assert apart == here and here["markets"][0]["signals"] > 20
"""


def turns(bars, lag=30):
    return np.sign(bars.close.diff(lag)).diff().fillna(0).clip(-1, 1)


def remembers(bars):
    return bars.close > REMEMBERED.setdefault("mean", bars.close.mean())


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("bars"), synthetic(3000))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_manuals_examples_run_and_print_what_it_shows(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bot.research.parallel._cores", lambda: 1)
    bars = synthetic(6000)
    saved(tmp_path, bars), saved(tmp_path, bars, "XAUUSD_H1.csv")
    save(tmp_path / "ReportTester.html", report_rows(advisor(6000).books.deals))
    page = (processes.ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    examples, names = re.findall(r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?", page, re.S), {}

    assert len(examples) > 5
    for code, shown in examples:
        exec(code, names)
        printed = capsys.readouterr().out
        assert not shown or printed == shown
    listed = {
        name.partition("_")[0] if "feature" in name else name for name in names["result"].signals
    }
    for name in ("read_bars", "backtest", "walkforward", "audit"):
        parameters = inspect.signature(getattr(tradesieve, name)).parameters.values()
        listed |= {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert {name for name in listed if f"`{name}" not in page} == set()


def test_every_option_of_a_command_is_a_keyword():
    commands = {each.callback.__name__: each.callback for each in app.registered_commands}
    for name in ("backtest", "walkforward", "audit"):
        options = set(inspect.signature(commands[name]).parameters) - {"config", "as_json"}
        assert options < set(inspect.signature(getattr(tradesieve, name)).parameters)


def test_every_public_name_is_there():
    assert all(getattr(tradesieve, name) for name in tradesieve.__all__)
    assert processes.tradesieve("--version").stdout == f"tradesieve {tradesieve.__version__}\n"


@pytest.mark.parametrize(
    ("name", "keywords", "words"),
    [("backtest", {}, []), ("walkforward", {"train": 1, "tried": 2}, ["--train=1", "--tried=2"])],
)
def test_a_result_is_the_commands_and_nothing_is_printed_or_written(
    file, tmp_path, capfd, name, keywords, words
):
    result = getattr(tradesieve, name)(str(file), **keywords)

    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])
    assert result.summary == json.loads(processes.tradesieve(name, file, *words, "--json").stdout)
    assert f"{result}\n" == f"{result!r}\n" == processes.tradesieve(name, file, *words).stdout


def test_a_dataframe_gives_what_its_file_gives(file):
    bars, expected = read_bars(file), backtest(file).summary
    untouched = bars.copy()

    assert backtest(bars).summary == expected
    pd.testing.assert_frame_equal(bars, untouched)
    bars.attrs = {}
    assert backtest(bars, symbol="EURUSD").summary["signals"] == expected["signals"]
    markets = walkforward({"A": bars, "B": bars}, train=1, workers=1).summary["markets"]
    assert [(each["name"], each["symbol"]) for each in markets] == [("A_H1", "A"), ("B_H1", "B")]


def test_finer_bars_may_be_a_dataframe(file):
    fine = read_bars(file)
    prices = {"open": "first", "high": "max", "low": "min", "close": "last"}
    coarse = fine.resample("4h").agg(prices).dropna()

    notes = backtest(coarse, symbol="EURUSD", ticks=fine).summary["notes"]
    assert any(note.startswith("DataFrame decides fills in 750 of 750") for note in notes)


def test_a_mapping_gives_what_a_file_gives_and_no_file_is_read_by_chance(file, tmp_path):
    defaults, config = backtest(file).summary, tmp_path / "config" / "bot.yaml"
    config.parent.mkdir()
    config.write_text("{markets: [{symbol: X, timeframe: H1}], risk: {stop_atr: 2}}", "utf-8")
    mapping = {"risk": MappingProxyType({"stop_atr": np.int64(2)})}

    assert backtest(file).summary == defaults
    assert backtest(file, settings=mapping).summary == backtest(file, settings=config).summary
    assert backtest(file, settings=mapping).summary != defaults


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"settings": {"risk": {"stop": 2}}}, "risk.stop is not a setting (did you mean stop_atr?"),
        ({"settings": {"signal": {"fast": 30}}}, "settings: signal fast (30) should be less than"),
        ({"settings": "gone.yaml"}, "gone.yaml: no such settings file"),
        ({"settings": 5}, "a path or a mapping, not int"),
        ({"bars": np.zeros(3)}, "a path or a pandas DataFrame, not ndarray"),
        ({"bars": []}, "at least one market"),
        ({"strategy": 5}, "signal.function should be"),
        ({"date_order": "ymd"}, "give dmy or mdy"),
        ({"train": 0}, "train=0: give a whole number from 1"),
        ({"tried": -1}, "tried=-1"),
        ({"workers": 1.5}, "workers=1.5"),
        ({"validate": 0, "fresh": True}, "on the validation block"),
        ({"ticks": ["a.csv", "b.csv"]}, "once for each"),
        ({"vary": {"gate.margin": 0.02}}, "write it like {'gate.margin': [0, 0.02]}"),
    ],
)
def test_a_wrong_argument_is_named(file, keywords, message):
    with pytest.raises(InputError, match=re.escape(message)):
        walkforward(**{"bars": file, "train": 1} | keywords)


def test_any_callable_trades_as_the_same_function_in_a_file_does(file, tmp_path):
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()  # which cannot be copied

        def __call__(self, bars):
            return turns(bars, lag)

    lag = 10
    (tmp_path / "mine.py").write_text(f"import numpy as np\n{inspect.getsource(turns)}", "utf-8")
    signal = {"kind": "python", "function": "mine.py:turns", "params": {"lag": lag}}
    expected = backtest(file, settings={"signal": signal}).summary

    for strategy in (lambda bars: turns(bars, lag), partial(turns, lag=lag), Locked()):
        assert backtest(file, strategy=strategy).summary == expected
    assert backtest(file, strategy=lambda bars: turns(bars)).summary != expected
    study = walkforward([file, file], strategy=Locked(), train=1, workers=2)
    assert [each["signals"] > 50 for each in study.summary["markets"]] == [True, True]


def test_a_strategy_replaces_each_markets_signal_and_takes_its_params(file):
    own = {"symbol": "EURUSD", "timeframe": "H1", "signal": {"kind": "ema_cross", "fast": 5}}
    settings = {"markets": [own], "signal": {"params": {"lag": np.int64(10)}}}
    result = backtest(file, settings=settings, strategy=turns)

    assert result.summary == backtest(file, strategy=partial(turns, lag=10)).summary
    assert own["signal"] == {"kind": "ema_cross", "fast": 5}


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (lambda bars: bars.close.shift(-1) > bars.close, "<lambda> is refused: it looks ahead"),
        (remembers, "remembers is refused: run twice"),
        (partial(turns, lag="a"), f"turns failed at line {turns.__code__.co_firstlineno + 1} "),
    ],
)
def test_a_callable_meets_the_check_that_a_file_meets(file, strategy, message):
    with pytest.raises(InputError, match=message):
        backtest(file, strategy=strategy)


def test_settings_with_no_markets_give_no_note_on_markets(file):
    extra = {"features": {"extra": [{"function": turns, "mirror": True}]}}
    notes = backtest(file, symbol="XAUUSD", settings=extra, strategy=turns).summary["notes"]

    assert notes == backtest(file, symbol="XAUUSD").summary["notes"]


def test_two_lambdas_are_each_checked(file):
    honest, peeking = (lambda bars, lag=lag: turns(bars, lag) for lag in (5, -5))

    with pytest.raises(InputError, match="looks ahead"):
        walkforward(file, strategy=honest, vary={"signal.function": [honest, peeking]}, train=1)


def test_a_script_needs_no_main_guard_and_loads_only_what_it_uses(file, tmp_path, monkeypatch):
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(processes.ROOT))
    command = [sys.executable, "script.py", file]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("held", [lambda series: series, lambda series: series.to_dict()])
def test_a_function_that_looks_up_a_table_of_its_own_is_said_to_be_unchecked(file, held):
    bars = read_bars(file)
    ahead = held(np.sign(bars.close.shift(-5) - bars.close).fillna(0))

    def looks_up(given):
        return pd.to_datetime(given.time, unit="s").map(ahead)

    notes = (backtest(bars, strategy=each).summary["notes"] for each in (looks_up, turns))
    assert [any("outside its bars" in note for note in each) for each in notes] == [True, False]


def test_a_column_that_the_function_is_not_given_is_explained(file):
    with pytest.raises(InputError, match="only the columns time, open"):
        backtest(read_bars(file).assign(signal=1), strategy=lambda bars: bars.signal)


def test_a_setting_outside_its_section_is_shown_where_it_goes(file):
    with pytest.raises(InputError, match="warm_up is not a setting: put it under signal"):
        backtest(file, settings={"warm_up": 2400})


def test_a_run_with_no_signals_gives_a_table_that_can_be_queried(file):
    signals = backtest(file, strategy=lambda bars: bars.close * 0).signals

    assert signals[signals.kept].r.tolist() == []


def test_each_market_of_a_study_keeps_a_name_and_symbol_of_its_own(file):
    bars, options = read_bars(file), {"train": 1, "workers": 1}

    markets = walkforward([bars, bars[100:]], **options).summary["markets"]
    assert [market["name"] for market in markets] == ["EURUSD_H1", "EURUSD_H1 (2)"]
    with pytest.raises(InputError, match="different symbols"):
        walkforward([bars, read_bars(file, symbol="GBPUSD")], symbol="EURUSD", **options)
