"""F37: a user's own modules are part of the rule, and comments and layout are not."""

import pickle
import shutil

import pytest

from bot.config.market import Market
from bot.errors import InputError
from bot.strategy.columns import UNNAMED
from bot.strategy.lookahead import check
from bot.strategy.source import code_digest
from tests.world import generated

BARS = generated()
RULE = "\ndef entries(bars):\n    return [SIDE] * len(bars)\n"
UP = "import os, sys\nfrom pathlib import Path\n{}\nfrom helpers import SIDE"

# Each ends in the file that sets SIDE.
LAYOUTS = {
    "module": ("from helpers import SIDE", {}, "helpers.py"),
    "through_another": ("from a import *", {"a.py": "import a, b\nSIDE = b.SIDE"}, "b.py"),
    "package": ("from lib import SIDE", {}, "lib/__init__.py"),
    "plain_folder": ("import lib.deep.b\nSIDE = lib.deep.b.SIDE", {}, "lib/deep/b.py"),
    "relative": (
        "from lib.deep.a import SIDE",
        {"lib/__init__.py": "", "lib/deep/a.py": "from .. import b\nSIDE = b.SIDE"},
        "lib/b.py",
    ),
    "star": (
        "from lib import *\nSIDE = b.SIDE",
        {"lib/__init__.py": "__all__ = ['b']"},
        "lib/b.py",
    ),
    "in_a_function": ("def f():\n    import b\n    return b\nSIDE = f().SIDE", {}, "b.py"),
    "by_name": ("import importlib\nSIDE = importlib.import_module('b').SIDE", {}, "b.py"),
    "pathlib": (
        UP.format("ROOT = Path(__file__).resolve().parents[1]\nsys.path.append(str(ROOT / 'c'))"),
        {},
        "../c/helpers.py",
    ),
    "os_path": (
        UP.format("sys.path.insert(0, os.path.join(os.path.dirname(__file__), '..'))"),
        {},
        "../helpers.py",
    ),
}


@pytest.fixture(autouse=True)
def own_sys_path(monkeypatch):
    monkeypatch.syspath_prepend("nowhere")


def market_in(folder, files, pin=""):
    for name, text in files.items():
        (path := (folder / "code" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    signal = {"kind": "python", "function": f"code/mine.py:entries{pin}"}
    given = {"symbol": "EURUSD", "timeframe": "H1", "signal": signal}
    return Market.model_validate(given, context={"folder": folder})


def laid_out(folder, layout, helper):
    start, others, last = LAYOUTS[layout]
    return market_in(folder, {"mine.py": start + RULE, **others, last: helper})


def side(market):
    return market.strategy.entries(BARS)[UNNAMED][0]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edited_module_is_a_new_model_and_each_model_runs_its_own_text(tmp_path, layout):
    buys, sells = (laid_out(tmp_path, layout, f"SIDE = {n}") for n in (1, -1))
    tidied = laid_out(tmp_path, layout, '"""Buy."""\n\nSIDE=(1)  # always\n')
    shutil.rmtree(tmp_path / "code")

    assert tidied.model_id == buys.model_id != sells.model_id
    assert [side(pickle.loads(pickle.dumps(each))) for each in (buys, sells)] == [1, -1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_folders_module_or_package_never_stands_in_for_anothers(tmp_path, layout):
    buys, sells = (laid_out(tmp_path / str(n), layout, f"SIDE = {n}") for n in (1, -1))

    assert [side(buys), side(sells), side(buys)] == [1, -1, 1]


def test_nor_does_one_that_is_named_at_run_time(tmp_path):
    rule = "SIDE = __import__('h' + 'elpers').SIDE" + RULE
    markets = [
        market_in(tmp_path / str(n), {"mine.py": rule, "helpers.py": f"SIDE = {n}"})
        for n in (1, -1)
    ]

    assert [side(market) for market in markets] == [1, -1]


def test_libraries_and_files_that_are_not_imported_do_not_count(tmp_path):
    rule = "import json, numpy, lib.a\nSIDE = numpy.sign(json.loads('5'))" + RULE
    before = market_in(tmp_path, {"mine.py": rule, "lib/a.py": "x = 1"})
    others = dict.fromkeys(("json.py", "numpy.py", "other.py", "lib/other.py"), "1 / 0")
    after = market_in(tmp_path, others)

    assert (after.model_id, side(after)) == (before.model_id, 1)


def test_history_remembered_in_a_module_is_caught_by_the_check(tmp_path):
    rule = """import memory
def entries(bars):
    return bars.close > memory.KEPT.setdefault("mean", bars.close.mean())
"""
    market = market_in(tmp_path, {"mine.py": rule, "memory.py": "KEPT = {}"})

    with pytest.raises(InputError, match="is refused"):
        check(market.strategy.entries, BARS)


def test_a_pin_covers_the_modules(tmp_path):
    pin = "@" + laid_out(tmp_path, "module", "SIDE = 1").signal.function.digest
    assert side(market_in(tmp_path, {"helpers.py": "SIDE = 1  # buy"}, pin)) == 1

    with pytest.raises(InputError, match="or a module that it imports has changed"):
        side(market_in(tmp_path, {"helpers.py": "SIDE = -1"}, pin))


def test_different_code_has_different_digests():
    sources = ["x = 1", "x = 1.0", "x = True", "x = '1'", "x = b'1'", "x = None", "x = 0", "x = ("]
    sources += ["if a:\n b\nc", "if a:\n b\n c", "if a:\n b\nelse:\n c", "a - b", "b - a"]
    sources += ["a[1:]", "a[:1]", "x = '# a'", "x = '# b'", "x = " + "+".join("a" * 900)]

    assert len({code_digest(source.encode(), {}) for source in sources}) == len(sources)


def test_a_digest_is_the_same_on_every_python():
    """Stored models are found by it. This one was also worked out on Python 3.12 to 3.14."""
    source = """
class Rule:
    def f(self, a, /, *, b: int = 2, **c):
        return f"{a!r:>{b}} é {c}" u"x", {**c, 1: ...}, lambda: [n for n in a if n]
"""
    assert code_digest(source.encode(), {"helpers": b"from . import x as y"}) == "69a1c9c750f9"
