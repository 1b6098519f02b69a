"""Indicators and features against plain loops and hand arithmetic, and no peeking ahead."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.market import Market
from bot.decision.planning import Terms
from bot.market.bars import BAR
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay
from bot.strategy.indicators import atr, ema, rsi
from bot.strategy.signals import Signals, Strategy
from tests.world import BUY, EURUSD, SELL, generated, scripted


def plain_ema(values, period):
    means = [values[0]]
    for value in values[1:]:
        means.append(2 / (period + 1) * value + (1 - 2 / (period + 1)) * means[-1])
    return np.array(means)


def plain_rsi(close, period):
    changes = np.diff(close)
    gain, loss = changes[:period].clip(0).mean(), (-changes[:period]).clip(0).mean()
    for change in changes[period:]:
        gain = (gain * (period - 1) + max(change, 0)) / period
        loss = (loss * (period - 1) + max(-change, 0)) / period
    return 100 - 100 / (1 + gain / loss)


def plain_atr(bars, period):
    pairs = zip(bars[-period:], bars["close"][-period - 1 :], strict=False)
    return np.mean([max(bar["high"], last) - min(bar["low"], last) for bar, last in pairs])


def test_atr_is_the_plain_mean_of_true_range_with_gaps():
    rows = [(10, 11, 9, 10), (10, 12, 10, 11), (15, 16, 15, 15), (12, 13, 11, 12)]
    bars = np.array([(0, *row, 0, 0, 0) for row in rows], BAR)

    np.testing.assert_array_equal(atr(bars, 2), [np.nan, np.nan, (2 + 5) / 2, (5 + 4) / 2])


def test_rsi_is_wilders():
    # Mean gain and loss: 1 and 1/2, then (1 + 3) / 2 and (1/2 + 0) / 2.
    assert rsi(np.array([10.0, 12, 11, 14]), 2, np.array([2, 3])) == pytest.approx(
        [200 / 3, 800 / 9]
    )
    assert [rsi(close, 2, np.array([8])) for close in (np.arange(9.0), np.ones(9))] == [100, 50]


@pytest.mark.parametrize("period", [1, 2, 26, 200, 1000])
def test_ema_matches_its_recursion(period):
    close = generated(5000)["close"]

    assert ema(close, period) == pytest.approx(plain_ema(close, period), abs=1e-13)


@pytest.mark.parametrize("aligned", [False, True])
def test_signals_and_features_match_their_definitions(aligned):
    bars = generated()
    gap = plain_ema(bars["close"], 12) - plain_ema(bars["close"], 26)
    signals = Strategy(align_to_side=aligned).find_signals(bars)

    assert signals.bar.tolist() == [i for i in range(300, len(bars)) if gap[i - 1] * gap[i] < 0]
    for index, side, features in zip(signals.bar, signals.side, signals.features, strict=True):
        past, bar = bars[: index + 1], bars[index]
        size, sign = plain_atr(past, 14), side if aligned else 1
        assert side == (BUY if gap[index] > 0 else SELL)
        assert features == pytest.approx(
            [
                0.5 + sign * (plain_rsi(past["close"], 14) / 100 - 0.5),
                sign * (bar["close"] - plain_ema(past["close"], 26)[-1]) / size,
                size / plain_atr(past, 50),
                sign * (bar["close"] - bar["open"]) / (bar["high"] - bar["low"]),
                sign * (gap[index] - gap[index - 8 : index + 1].mean()) / size,
                bar["tick_volume"] / past["tick_volume"][-20:].mean(),
            ],
            abs=1e-9,
        )


@pytest.mark.parametrize(("index", "found"), [(299, []), (300, [300])])
def test_the_first_300_bars_give_no_signal(index, found):
    assert Strategy().find_signals(scripted()[401 - index :]).bar.tolist() == found


def test_no_range_and_no_volume_give_neutral_features():
    bars = scripted()[:402]
    bars["tick_volume"] = 0
    bars[-1] = (bars["time"][-1], 1.1, 1.1, 1.1, 1.1, 0, 0, 0)

    (features,) = Strategy().last_signal(bars).features
    assert (features[3], features[5]) == (0, 1)


def test_a_cross_with_a_zero_atr_is_no_signal():
    bars = scripted()
    bars["close"][330:390], bars["close"][390:] = 1.0, 1.004
    for price in ("open", "high", "low"):
        bars[price] = bars["close"]
    slow = Strategy(fast=25, slow=26)
    gap = ema(bars["close"], 25) - ema(bars["close"], 26)

    assert gap[404] < 0 < gap[-1]
    assert [index for index in slow.find_signals(bars).bar if index > 404] == []


@pytest.mark.parametrize("strategy", [Strategy(), Strategy(5, 60)])
def test_the_live_window_gives_the_signals_of_the_whole_series(strategy):
    bars = generated()
    whole = strategy.find_signals(bars)
    live = Signals.joined([strategy.last_signal(bars[: i + 1]) for i in range(len(bars))])

    assert live.bar_time.tolist() == whole.bar_time.tolist()
    assert live.features == pytest.approx(whole.features, abs=1e-8)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 4),
    cut=st.integers(0, 1900),
    kind=st.sampled_from(["bayes", "sgd"]),
    label=st.sampled_from(["profit", "cost_adjusted", "triple_barrier", "r_multiple"]),
)
def test_appending_bars_never_changes_an_earlier_decision(seed, cut, kind, label):
    market = Market(
        symbol="X",
        timeframe="H1",
        model={"kind": kind},
        label={"kind": label},
        gate={"min_labels": 3},
    )
    bars, terms = generated(seed=seed), Terms(EURUSD, 100_000, 7)

    def decisions(series):
        past = PastSignals(MarketData(market, terms, series), all_closed=True)
        opinions, _ = replay(market.new_filter(), past.examples)
        tables = (table[past.signals.bar < cut] for table in (past.signals, past.plans, opinions))
        return [vars(table) for table in tables]

    np.testing.assert_equal(decisions(bars[:cut]), decisions(bars))
