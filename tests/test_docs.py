"""The manual is complete, and its links and recipes work."""

import re
import shutil
import subprocess

import pytest
from pydantic import BaseModel
from typer.main import get_command

from bot.cli import app
from bot.config.settings import ChallengeSettings, Settings
from bot.decision.guards import MARKET_GUARDS
from bot.fills.exit_rules import REASONS
from tests.processes import ROOT, WINDOWS, tradesieve
from tests.research.markets import shared

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def as_yaml(default):
    return {None: "null", (): "[]"}.get(default, str(default).lower())


def test_the_settings_page_lists_every_key_with_its_default():
    expected = {"home": ".", "markets": ""}
    for section, field in Settings.model_fields.items():
        default = ChallengeSettings() if section == "challenge" else field.default
        if isinstance(default, BaseModel):
            expected |= {f"{section}.{key}": as_yaml(value) for key, value in default}

    rows = re.findall(
        r"^\| `([\w.]+)`[ †]*\| `?(.*?)`? ?\|", read("docs/settings.md"), re.MULTILINE
    )
    assert dict(rows) == expected


@pytest.fixture(scope="module")
def source():
    return "".join(read(path) for path in ROOT.glob("bot/**/*.py"))


def test_the_logs_page_names_every_event_and_reason(source):
    calls = r"(?:\.info|\.warning|\.trouble|Skip)\(|trade_event\([\s\w.,]*"
    named = [*re.findall(rf'(?:{calls})\s*"(\w+)"', source), *MARKET_GUARDS]

    assert len(named) > 40
    assert {name for name in named if f"`{name}`" not in read("docs/logs.md")} == set()


def test_the_logs_page_lists_nothing_that_the_bot_never_writes(source):
    first_column = " ".join(re.findall(r"^\| (`.*?) \|", read("docs/logs.md"), re.MULTILINE))
    listed = re.findall(r"`(\w+)`", first_column)

    assert len(listed) > 40
    assert set(listed) - {*re.findall(r'\b(\w+)["=]', source), *REASONS} == set()


def test_the_readme_links_to_every_page():
    assert {page.name for page in PAGES[2:] if f"(docs/{page.name})" not in read(README)} == set()


def test_the_readme_shows_what_its_backtest_prints(tmp_path):
    name, shown = re.search(r"\$ tradesieve backtest (\S+)\n(.*?)```", read(README), re.S).groups()
    printed = tradesieve("backtest", shared(f"bars/{name}"), cwd=tmp_path).stdout

    assert set(shown.splitlines()) - set(printed.splitlines()) == {"..."}


def test_the_readme_names_every_command():
    names = {command.callback.__name__ for command in app.registered_commands}

    assert {name for name in names if not re.search(rf"`{name}\b", read(README))} == set()


def test_the_manual_names_every_option():
    manual = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(map(read, PAGES))))
    commands = get_command(app).commands.values()
    options = [each.opts for c in commands for each in c.params if each.opts[0].startswith("-")]

    assert len(options) > 40
    assert [spellings for spellings in options if manual.isdisjoint(spellings)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_its_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.skipif(WINDOWS or not shutil.which("jq"), reason="needs jq and a POSIX shell")
def test_the_jq_recipes_run(world):
    world.next_signal()
    world.faults.algo_trading = False
    world.quote(world.position.stop)

    recipes = re.findall(r"^jq .*", read("docs/logs.md"), re.MULTILINE)
    outputs = [
        subprocess.check_output(r, shell=True, cwd=world.home.path, text=True) for r in recipes
    ]
    expected = ["1 accepted", '"profit": -49.5', '"buy"', "Algo Trading is off"]
    assert all(part in output for part, output in zip(expected, outputs, strict=True))


def test_the_code_in_the_manual_is_that_of_the_examples():
    examples = "".join(read(path) for path in ROOT.glob("examples/*.py"))
    pages = read("docs/exits.md") + read("docs/own-strategy.md")
    blocks = re.findall(r"```python\n(.*?def .*?)```", pages.replace("```python\nsys", ""), re.S)

    assert len(blocks) == 4
    assert [block for block in blocks if block not in examples] == []
