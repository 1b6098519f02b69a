"""Users' functions: what is trusted, what is refused, and the built-in extras."""

import re

import numpy as np
import pandas as pd
import pytest

from bot.config.market import Market
from bot.market.timeframes import Timeframe, iso
from bot.sim.generated import Edge, generate, weekday_times
from bot.strategy import lookahead
from bot.strategy.columns import UNNAMED
from bot.strategy.functions import FunctionError
from bot.strategy.lookahead import check, trials
from tests.strategy.users import market_with
from tests.world import SELL, generated

BARS = generated(4600)
EXTRAS = ["time_of_day", "spread_regime", "higher_trend", "side"]


@pytest.fixture
def function(tmp_path):
    return lambda *given, **options: market_with(tmp_path, *given, **options).strategy.functions[0]


@pytest.mark.parametrize(
    ("role", "expression"),
    [
        ("feature", "bars.close.shift(-1)"),
        ("feature", "bars.close.rolling(5, center=True, min_periods=1).mean()"),
        ("feature", "bars.close - bars.close.mean()"),
        ("feature", "bars.close.shift(-1).ffill() * 1e-9"),
        ("feature", "bars.close.groupby(bars.time // 86400).transform('last')"),
        ("signal", "np.sign(bars.close.shift(-1) - bars.close)"),
        ("signal", "bars.high == bars.high.rolling(41, center=True).max()"),
        ("signal", "np.sign(bars.close - bars.close.mean())"),
        ("signal", "(bars.close > bars.open) & ~(bars.close.shift(-3) < bars.close * 0.996)"),
    ],
)
def test_a_function_that_looks_ahead_is_refused(function, role, expression):
    with pytest.raises(FunctionError, match=r"looks ahead\. The bar of 20\d\d-"):
        check(function(expression, role), BARS)


@pytest.mark.parametrize("otherwise", ["0", "nan"])
def test_a_peek_that_shows_on_one_bar_is_found_and_named(function, otherwise):
    time = BARS["time"][3333]
    peek = f"(bars.time == {time}) & (bars.close.shift(-1) > 0)"
    rare = function(f"np.where({peek}, 1, np.float64('{otherwise}'))", "signal")

    with pytest.raises(
        FunctionError, match=f"The bar of {iso(time)[:16].replace('T', ' ')} gets {otherwise}"
    ):
        check(rare, BARS)


def test_a_function_that_remembers_the_whole_history_is_refused(function):
    fitted_once = function("bars.close - globals().setdefault('mean', bars.close.mean())")

    with pytest.raises(FunctionError, match="state kept between calls"):
        check(fitted_once, BARS)


@pytest.mark.parametrize(
    ("expression", "enough"),
    [
        ("bars.close.ewm(span=200).mean()", 2400),
        ("bars.close.rolling(302).mean()", 301),
        ("bars.tick_volume.cumsum()", None),
        ("bars.index % 2", None),
    ],
)
def test_a_function_that_outlasts_its_warm_up_is_refused(function, expression, enough, monkeypatch):
    with pytest.raises(FunctionError, match=r"depends on where its window starts.*\nRaise its"):
        check(function(expression), BARS)
    if enough:
        monkeypatch.setattr(lookahead, "CUTS", 100)
        check(function(expression, warm_up=enough), BARS)


@pytest.mark.parametrize(("files", "pieces"), [(2, 250), (50, 100)])
def test_files_checked_together_share_the_pieces_but_each_keeps_a_hundred(function, files, pieces):
    assert sum(1 for _ in trials(function("bars.low*0"), BARS, files)) == 1 + pieces


@pytest.mark.parametrize("expression", ["(bars.tick_volume * 1e6).rolling(20).var()", "bars.low*0"])
def test_an_honest_function_passes_500_cuts_or_more_in_any_units(function, expression):
    assert sum(1 for _ in trials(function(expression), BARS)) > 500


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("bars.Close", "failed at line 3 with AttributeError"),
        ("bars.close +", "SyntaxError: invalid syntax (mine.py, line 3)"),
        ("__import__('sys').exit(3)", "with SystemExit: 3"),
        ("None", "returned one NoneType for 5,000 bars"),
        ("bars.close.diff().dropna()", "returned shape (4999,) for 5,000 bars"),
        ("bars[['open', 'close']]", "returned an unknown column, 'open'"),
        ("['buy'] * len(bars)", "not numbers"),
        ("bars.close * 0 + 2", "returned 2, on the bar of 2009-12-10 08:00.\nA signal is +1, -1"),
        ("bars.close / 0", "returns only NaN"),
        ("np.random.randint(2, size=len(bars))", "run twice on the same bars"),
        ("bars.close * 0 * bars.close[1000]", "It must work on any bars"),
    ],
)
def test_a_broken_function_is_refused_with_its_cause(function, expression, message):
    with pytest.raises(FunctionError, match=re.escape(message)):
        check(function(expression, "signal"), BARS)


def test_a_tie_that_rounding_decides_is_named_and_its_fix_passes(function):
    coarse = BARS.copy()
    coarse["close"] = coarse["close"].round(3)

    with pytest.raises(FunctionError, match="Rounding error decides a tie"):
        check(function("bars.close > bars.close.rolling(10).mean()", "signal"), coarse)
    check(function("(bars.close - bars.close.rolling(10).mean()).round(10) > 0", "signal"), coarse)


def test_too_few_bars_for_500_cuts_is_no_pass(function):
    with pytest.raises(FunctionError, match="It needs 801"):
        check(function("bars.close"), BARS[:800])


def test_a_function_can_neither_change_the_bars_nor_print(function, capsys):
    bars = BARS.copy()
    values = function("print('hi') or bars.update(bars * 0) or bars.close")(bars)[UNNAMED]

    assert not values.any()
    assert (bars == BARS).all()
    assert capsys.readouterr().out == ""


def test_one_volume_less_another_can_be_negative(function):
    assert function("bars.real_volume - bars.tick_volume")(BARS)[UNNAMED].max() < 0


def test_a_sell_mirrors_a_feature_about_its_neutral_value_if_asked(tmp_path):
    for mirror in (False, True):
        market = market_with(tmp_path, "bars.close", mirror=mirror, neutral=1)
        (features,) = market.strategy.describe(BARS, [10, 400], [SELL, SELL]).features
        assert features[6] == (2 - BARS["close"][400] if mirror else BARS["close"][400])


def test_the_extras_match_their_definitions_and_dropped_features_are_gone():
    market = Market(symbol="X", timeframe="H1", features={"extra": EXTRAS, "drop": ["rsi", "macd"]})
    plain = Market(symbol="X", timeframe="H1").strategy.find_signals(BARS)
    close = pd.Series(BARS["close"], pd.to_datetime(BARS["time"], unit="s"))
    higher = close.resample("4h").last().dropna()
    signals = market.strategy.find_signals(BARS)

    assert signals.bar.tolist() == plain.bar.tolist()
    for row, (index, side) in enumerate(zip(signals.bar, signals.side, strict=True)):
        time, spreads = close.index[index], BARS["spread"][index - 99 : index + 1] + 1
        closed = higher[higher.index < time.floor("4h")].iloc[-20:]
        assert signals.features[row] == pytest.approx(
            [
                *plain.features[row, [1, 2, 3, 5]],
                np.sin(time.hour * np.pi / 12),
                np.cos(time.hour * np.pi / 12),
                np.log(spreads[-1] / spreads.mean()),
                side * (closed.iloc[-1] - closed.mean()) / closed.std(ddof=0),
                side,
            ],
            abs=1e-9,
        )


@pytest.mark.parametrize("timeframe", Timeframe)
def test_the_extras_are_the_same_in_the_live_window_on_every_timeframe(timeframe):
    rules = {"signal": {"fast": 2, "slow": 5}, "features": {"extra": EXTRAS}}
    strategy = Market(symbol="X", timeframe=timeframe, **rules).strategy
    bars = generate(weekday_times(Timeframe.H1, 0, 800), 1, Edge(0))
    bars["time"] = np.arange(800) * timeframe.seconds  # no weekends: the fullest higher bars
    whole = strategy.find_signals(bars)

    assert len(whole) > 20
    for index, features in zip(whole.bar[::4], whole.features[::4], strict=True):
        assert strategy.last_signal(bars[: index + 1]).features[0] == pytest.approx(features)
        shortest = strategy.last_signal(bars[index - strategy.warm_up : index + 1])
        assert shortest.features[0, 6:] == pytest.approx(features[6:], abs=1e-12)
