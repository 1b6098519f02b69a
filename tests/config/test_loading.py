"""Settings as people type and save them."""

from importlib.resources import files

import pytest

from bot.config.loading import load_settings
from bot.errors import InputError
from tests.processes import ROOT

MARKETS = "markets:\n  - {symbol: EURUSD, timeframe: H1}\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "bot.yaml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "bot.yaml")

    return loaded


def test_a_key_missing_from_the_only_market_is_named(load):
    with pytest.raises(InputError, match=r"line 2: markets\[0\].timeframe is required"):
        load("markets:\n  - {symbol: A}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "risk:\n  percnt: 1",
            "line 4: risk.percnt is not a setting (did you mean percent?). Allowed",
        ),
        ("risk:\n  percent: 0,5", "line 4: risk.percent should be a valid number"),
        ("risk:\n  percent: 0", "line 4: risk.percent should be greater than 0"),
        ("risk:\n  percent: .nan", "line 4: risk.percent should be a finite number"),
        ("risk:\n  percent: true", "line 4: risk.percent cannot be true or false"),
        ("risk: 1", "line 3: risk should be a set of 'key: value' settings"),
        ("risk: {trading_hours: [8-20]}", "risk.trading_hours[0] should be two times of day"),
        (
            "gate: {threshold: 55}",
            "gate.threshold should be break_even or a probability from 0 to 1",
        ),
        ("model: {kind: tree}", "model.kind should be 'bayes' or 'sgd'"),
        ("model: {l2: 0.1}", "model.l2 applies only with 'kind: sgd'"),
        ("signal: {fast: 30}", "line 3: signal fast (30) should be less than slow (26)"),
        ("limits: {reset_zone: Mars}", "limits.reset_zone should be 'server' or a time zone"),
        ("  - symbol: A\n    timeframe: H5", "line 4: markets[1].timeframe should be 'M1', 'M2'"),
        ("  - {symbol: A}", "line 3: markets[1].timeframe is required"),
        ("  - {symbol: A, tf: H1}", "line 3: markets[1], at column 17, has a key that is not"),
        (
            "  - {symbol: A, timeframe: H1, risk: {x: 1}}",
            "line 3: markets[1].risk, at column 39, has a key that is not a setting",
        ),
        ("  - {symbol: EURUSD, timeframe: h1}", "markets lists EURUSD H1 twice"),
        ("gate: {}\ngate: {}", "line 4: not valid YAML: a key is given twice; keep one"),
        ("risk:\n\tpercent: 1", "indent with spaces"),
        ('terminal: {path: "C:\\MT5\\x.exe"}', "put a Windows path in 'single quotes'"),
        ('terminal: {path: "C:\\terminal64.exe"}', "put a Windows path in 'single quotes'"),
    ],
)
def test_a_mistake_is_named_with_its_file_line_key_and_what_is_allowed(load, text, message):
    with pytest.raises(InputError) as error:
        load(MARKETS + text)

    assert "bot.yaml, line " in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "terminal: {password: hunter2}",
        "terminal: {login: hunter2}",
        "terminal: {password: hunter2, password: hunter2}",
        "terminal:\n  password: *hunter2",
        "terminal:\n  password: !hunter2 x",
        "terminal:\n  password: hunter2: x",
    ],
)
def test_an_error_never_repeats_what_may_be_a_password(load, text):
    with pytest.raises(InputError) as error:
        load(MARKETS + text)

    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "text", ["", "just words", "markets:", "markets: []", "#" * 300_000], ids=len
)
def test_a_file_with_no_markets_is_refused(load, text):
    with pytest.raises(InputError, match=r"bot\.yaml"):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_reads_the_same_however_notepad_saved_it(load, encoding):
    text = f"# Größe\n{MARKETS}risk:\n  percent: 1\n"

    assert load(text.replace("\n", "\r\n"), encoding) == load(text)


def test_letter_case_quotes_and_empty_sections_do_not_matter(load):
    loose = MARKETS.replace("H1", "h1") + "risk:\nmodel: {kind: Bayes}\ngate: {margin: '0'}"

    assert load(loose).model_dump() == load(MARKETS).model_dump()


def test_spaces_pasted_from_a_web_page_are_spaces(load):
    assert load(MARKETS.replace(" ", "\N{NO-BREAK SPACE}")) == load(MARKETS)


def test_a_market_overrides_key_by_key(load):
    own = "  - {symbol: XAUUSD, timeframe: H4, risk: {stop_atr: 2}, model: {kind: bayes}}\n"
    shared = "risk: {percent: 1}\nmodel: {kind: sgd, l2: 0, pretrain_bars: 5}"
    euro, gold = load(MARKETS + own + shared).markets

    assert (euro.risk.percent, euro.risk.stop_atr, euro.model.l2) == (1, 1.5, 0)
    assert (gold.risk.percent, gold.risk.stop_atr, gold.model.pretrain_bars) == (1, 2, 5)


def test_a_symbol_cannot_steer_the_name_of_its_weights_file(load):
    (market,) = load("markets: [{symbol: '../BTC/USD:*', timeframe: H1}]").markets

    assert market.model_id.startswith("..%2FBTC%2FUSD%3A%2A_H1_v1-")


def test_the_shipped_configs_say_what_they_should():
    template = files("bot.config").joinpath("template.yaml").read_text(encoding="utf-8")
    classic = load_settings(ROOT / "config" / "classic.yaml")
    (market,) = classic.markets

    assert (ROOT / "config" / "bot.yaml").read_text(encoding="utf-8") == template
    assert (market.model.kind, market.gate.threshold, market.features.align_to_side) == (
        "sgd",
        0.55,
        False,
    )
    assert classic.home_path == ROOT.resolve()
