"""Shadow trades that stay open for long cost no more bars, and end as a backtest says."""

import pytest

from bot.decision.planning import Terms
from bot.research.market_data import MarketData, PastSignals
from tests.live.trades import own_signal, until_answered
from tests.world import EURUSD, QUICK_CROSS, feed, generated

BARS = generated(260, before=900)
NOTHING_IS_TRADED = {"min_labels": 10**6}
SLOW_EXITS = """
def entries(bars):
    rose, fell = bars.close > bars.high.shift(1), bars.close < bars.low.shift(1)
    return {
        "side": rose.astype(int) - fell,
        "trail_long": bars.low.rolling(25).min() - 0.01,
        "trail_short": bars.high.rolling(25).max() + 0.01,
        "exit_long": bars.time % (331 * 3600) == 0,
    }
"""


def bars_fetched(world, count):
    """Return how many bars the terminal is asked for, as `count` more close."""
    asked, fetch = [], world.terminal.copy_rates_from_pos
    world.terminal.copy_rates_from_pos = lambda *given: asked.append(given[-1]) or fetch(*given)
    world.next_bar(count)
    return sum(asked)


def test_old_shadow_trades_make_the_bot_ask_for_no_more_bars(make_world):
    fetched, pending = {}, {}
    for max_bars in (3, 5000):
        risk = {"stop_atr": 100, "target_atr": None, "max_bars": max_bars}
        world = make_world(feed(BARS), signal=QUICK_CROSS, gate=NOTHING_IS_TRADED, risk=risk)
        world.start().next_bar(2)
        fetched[max_bars] = bars_fetched(world, 10)
        pending[max_bars] = len(world.journal.shadowed_signals(world.model.start.model))

    assert pending[3] < 4 < 100 < pending[5000]
    assert fetched[5000] == pytest.approx(fetched[3], rel=0.02)


@pytest.mark.parametrize("exits", ["settings", "function"])
def test_their_labels_are_a_backtests_from_pretraining_and_across_restarts(
    make_world, tmp_path, exits
):
    risk = {"stop_atr": 15, "target_atr": None}
    if exits == "settings":
        signal = QUICK_CROSS
        risk |= {"trail_atr": 14, "break_even_atr": 8, "max_bars": 300}
    else:
        signal = own_signal(tmp_path, SLOW_EXITS)
    costs = {"commission_per_lot": 0, "swap_points": 4, "spread_points": 10}
    settings = {"signal": signal, "risk": risk, "costs": costs, "gate": NOTHING_IS_TRADED}
    world = make_world(feed(BARS, spread_points=10), **settings)
    until_answered(world.start())
    market, pretrained = world.model.market, world.model.labels
    for bars_down in (0, 40):
        world.next_bar(70)
        world.kill()
        world.next_bar(bars_down)
        until_answered(world.start())
    world.next_bar(70)

    closed = BARS[: world.exchange.feeds["EURUSD"].index]
    past = PastSignals(MarketData(market, Terms(EURUSD, 100_000, 0), closed), all_closed=True)
    ended = past.outcomes.is_labelled
    expected = dict(zip(past.signals.bar_time[ended], past.outcomes.r[ended], strict=True))
    labels = world.journal.labels(market.model_id)
    began = [world.journal.signal(each.signal).bar_time for each in labels]
    assert dict(zip(began, (each.r for each in labels), strict=True)) == pytest.approx(expected)
    ages = [each.exit_time - time for each, time in zip(labels, began, strict=True)][pretrained:]
    assert len(ages) > 20
    assert max(ages) > 250 * 3600
