"""Settings that name a user's code, and the model that they name."""

import re
import shutil

import pytest

from bot.config.loading import load_settings
from bot.config.market import Market
from bot.errors import InputError
from bot.research.walkforward.variants import as_yaml, variants
from tests.strategy.users import CROSS
from tests.world import generated

RULES = """signal: {kind: python, function: 'code\\mine.py:entries', params: {fast: 10}}
features: {extra: [side, {function: code/mine.py:level, mirror: false}]}
"""


def loaded(folder, rules=RULES, source=None):
    (folder / "code").mkdir(parents=True, exist_ok=True)
    (folder / "code" / "mine.py").write_bytes(source or CROSS.encode())
    text = "markets: [{symbol: EURUSD, timeframe: H1}]\n" + rules
    (folder / "bot.yaml").write_text(text, encoding="utf-8")
    return load_settings(folder / "bot.yaml").markets[0]


def test_line_endings_and_another_folder_keep_the_model(tmp_path):
    ours = loaded(tmp_path / "a")
    theirs = loaded(tmp_path / "b", source=CROSS.replace("\n", "\r\n").encode("utf-8-sig"))

    assert ours.model_id == theirs.model_id
    assert ours.model_dump(mode="json") == theirs.model_dump(mode="json")
    found = [each.strategy.find_signals(generated()).features.tolist() for each in (ours, theirs)]
    assert found[0] == found[1] != []


def test_code_and_parameters_each_start_a_new_model(tmp_path):
    changes = [
        ("fast: 10", "fast: 11"),
        ("params", "warm_up: 400, params"),
        ("false", "true"),
        ("false", "false, params: {a: 1}"),
        ("false", "false, neutral: 1"),
        ("side, ", ""),
        ("extra", "drop: [rsi], extra"),
    ]
    markets = [loaded(tmp_path, RULES.replace(*change)) for change in changes]
    markets += [loaded(tmp_path), loaded(tmp_path, source=CROSS.replace("26", "27").encode())]

    assert len({market.model_id for market in markets}) == len(markets)


def test_stored_settings_name_their_model_and_learn_without_the_file(tmp_path):
    market = loaded(tmp_path)
    shutil.rmtree(tmp_path / "code")
    stored = Market.model_validate(market.model_dump(mode="json"))

    assert (stored.model_id, stored.feature_names) == (market.model_id, market.feature_names)
    assert stored.new_learner().state() == market.new_learner().state()


def test_reading_the_settings_runs_no_code(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w').close()".encode()

    assert loaded(tmp_path, source=source).model_id
    assert not (tmp_path / "ran").exists()


def test_a_verdicts_settings_hold_only_for_the_code_that_was_judged(tmp_path):
    _, (_, market) = variants(loaded(tmp_path), ["signal.params.fast=5,8"], tmp_path)
    judged = tmp_path / "judged.yaml"
    judged.write_text(as_yaml(market), encoding="utf-8")
    assert market.signal.params == {"fast": 8}
    assert load_settings(judged).markets[0].model_id == market.model_id

    loaded(tmp_path, source=CROSS.replace("26", "27").encode())
    with pytest.raises(InputError, match="has changed since"):
        load_settings(judged).markets[0].strategy.find_signals(generated())


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("signal: {kind: python}", "line 2: signal needs a function"),
        ("signal: {function: a.py:f}", "applies only with 'kind: python'"),
        ("signal: {kind: python, function: a.py}", "such as my_strategy.py:entries"),
        ("signal: {kind: python, function: a.py:f, params: {a: 2020-01-01}}", "quote a date"),
        ("features: {extra: [hour]}", "extra[0] should be one of time_of_day"),
        ("features: {extra: [{function: a.py:f}]}", "needs 'mirror: true' if"),
        ("features: {extra: [{function: a.py:f, miror: true}]}", "did you mean mirror?"),
        ("features: {extra: [{function: a.py:rsi, mirror: true}]}", "has rsi twice"),
        ("features: {drop: [adx]}", "should list some of rsi"),
        ("features: {drop: [rsi, ema_distance, atr_ratio, body, macd, volume_ratio]}", "keep at"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, rules, message):
    with pytest.raises(InputError, match=re.escape(message)):
        loaded(tmp_path, rules)
