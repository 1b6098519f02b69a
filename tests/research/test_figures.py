"""A backtest's figures, against sums worked by hand and against QuantStats."""

from dataclasses import replace

import numpy as np
import pytest

import tradesieve
from bot.config.settings import LimitSettings
from bot.evaluation.trades import AccountTrades, money_figures, splits
from bot.fills.ticks import Steps
from bot.market.timeframes import DAY, HOUR, iso
from bot.research.backtest.run import Backtest, trade_unfiltered
from bot.research.backtest.summary import account_figures, backtest_summary
from bot.research.backtest.timeline import AccountRules
from bot.research.market_data import PastSignals
from tests.research.markets import SPEC, history, saved, synthetic, with_gaps
from tests.world import BUY, HISTORY, scripted

COSTS = {"commission_per_lot": 7, "swap_points": 6, "slippage_points": 3}


def one_buy(stop_atr=20, **prices):
    """One lot is bought at 1.1001, and held through a bar that has these prices."""
    bars = scripted(sides=(BUY,))
    for name, price in prices.items():
        bars[name][HISTORY + 30] = price
    risk = {"percent": 50, "stop_atr": stop_atr, "target_atr": 20}
    return history(bars, replace(SPEC, volume_max=1.0), risk=risk)


def test_drawdown_and_the_worst_day_count_a_dip_that_no_open_shows():
    data = one_buy(low=1.0901)
    figures = account_figures(account := trade_unfiltered(PastSignals(data)))

    assert account.curve.equity.min() == pytest.approx(9990)
    assert figures["max_drawdown_percent"] == pytest.approx(10)
    assert figures["worst_day_percent"] == pytest.approx(100 * (9000 / 9990 - 1))
    assert figures["worst_day"] == iso(data.bars["time"][HISTORY + 30])[:10]


def test_no_price_beyond_the_stop_counts():
    account = trade_unfiltered(PastSignals(one_buy(stop_atr=5, low=1.05)))

    assert account.trades.exit_reason.tolist() == ["stop"]
    assert account.curve.worst.min() == pytest.approx(10_000 + account.trades.profit[0])
    assert account.trades.r[0] == pytest.approx(-1)


def test_no_price_counts_that_ticks_put_after_the_exit():
    data = one_buy(low=1.0901, high=1.2)
    bids = np.array([1.1, 1.0991, 1.2, 1.0901, 1.1])
    times = data.bars["time"][HISTORY + 30] + 60.0 * np.arange(5)
    ticks = Steps(times, *[bids] * 4, *[bids + 0.0001] * 3)
    on_bars, on_ticks = (
        trade_unfiltered(PastSignals(data._replace(steps=s))) for s in (None, ticks)
    )

    assert on_ticks.trades.exit_reason.tolist() == on_bars.trades.exit_reason.tolist() == ["target"]
    assert (on_bars.curve.worst.min(), on_ticks.curve.worst.min()) == pytest.approx((9000, 9900))


def test_a_gap_counts_against_the_day_that_it_opens():
    data = one_buy()
    first = np.flatnonzero(data.bars["time"] % DAY == 5 * HOUR)[-2]
    for name in ("open", "high", "low", "close"):
        data.bars[name][first:] = 1.095
    rules = AccountRules(limits=LimitSettings(reset_time="05:00"))
    figures = account_figures(trade_unfiltered(PastSignals(data), rules=rules))

    assert figures["worst_day_percent"] == pytest.approx(100 * (9490 / 9990 - 1))


def test_streaks_hours_and_splits_of_five_trades():
    hours = np.array([0, 1, 2, 24 * 31, 24 * 31 + 1]) * HOUR
    ends = hours + np.array([9, 2, 2, 1, 1]) * HOUR  # the first is the third to close
    trades = AccountTrades.of(
        entry_time=hours,
        exit_time=ends,
        held_until=ends,
        r=[-1, 2, 1, -1, np.nan],
        profit=[-50, 100, 40, -60, np.nan],
        side=[1, 1, -1, -1, 1],
        market=[0, 1, 0, 0, 0],
        exit_reason=["stop", "target", "rule", "stop", "open"],
        commission=3.5,
    )
    found, groups = money_figures(trades), splits(trades, ["A", "B"], ["1970-01", "1970-02"])

    assert (found.longest_winning_streak, found.longest_losing_streak) == (2, 2)
    assert (found.mean_win, found.mean_loss, found.net_profit) == (70, -55, 30)
    assert (found.largest_win, found.largest_loss, found.costs["total"]) == (100, -60, 14)
    assert (found.mean_hours_held, found.longest_hours_held) == (3.5, 9)
    assert {by: {k: g["profit"] for k, g in group.items()} for by, group in groups.items()} == {
        "month": {"1970-01": 90, "1970-02": -60},
        "side": {"buy": 50, "sell": -20},
        "market": {"A": -70, "B": 100},
        "hour": {"00": -110, "01": 100, "02": 40},
        "exit_reason": {"rule": 40, "stop": -110, "target": 100},
    }


def test_the_costs_are_what_a_trade_loses_if_the_price_stands_still():
    bars = scripted(sides=(BUY,))
    risk = {"stop_atr": 20, "target_atr": 20, "max_bars": 30}
    run = backtest_summary(Backtest(history(bars, risk=risk, costs=COSTS), rules=AccountRules(1e6)))
    account = run["unfiltered"]

    assert account["trades"] == 1
    assert min(account["costs"].values()) > 0
    assert account["net_profit"] == pytest.approx(-account["costs"]["total"], abs=0.02)
    assert account["costs"]["spread"] / account["costs"]["slippage"] == pytest.approx(10 / 6)


@pytest.mark.slow
def test_the_figures_are_those_that_quantstats_gives(tmp_path):
    stats = pytest.importorskip("quantstats").stats
    files = {
        s: saved(tmp_path, with_gaps(synthetic(15_000, n), n), f"{s}.csv")
        for n, s in enumerate("AB")
    }
    result = tradesieve.backtest(files, settings={"costs": COSTS, "gate": {"margin": -0.15}})
    ours, equity = result.summary["filtered"], result.equity
    returns = equity.pct_change().dropna()
    a_year = len(returns) * 365.25 / (equity.index[-1] - equity.index[0]).days
    drawdowns = stats.drawdown_details(stats.to_drawdown_series(equity))
    months = stats.monthly_returns(returns, eoy=False).to_numpy().ravel()
    table = result.signals.query("taken").sort_values("exit_time", kind="stable")
    r = table.r.reset_index(drop=True) / 100  # or it would be taken for prices

    assert ours["trades"] > 100
    assert ours["sharpe"] == pytest.approx(stats.sharpe(equity))
    assert ours["sortino"] == pytest.approx(stats.sortino(equity))
    assert ours["annual_return_percent"] == pytest.approx(100 * stats.cagr(returns, periods=a_year))
    assert ours["return_percent"] == pytest.approx(100 * stats.comp(returns))
    assert ours["longest_drawdown_days"] == drawdowns.days.max()
    by_month = [month["return_percent"] for month in ours["splits"]["month"].values()]
    assert by_month == pytest.approx(100 * months[: len(by_month)])
    assert ours["win_rate"] == pytest.approx(stats.win_rate(r))
    assert ours["profit_factor"] == pytest.approx(stats.profit_factor(r))
    assert ours["longest_winning_streak"] == stats.consecutive_wins(r)
    assert ours["longest_losing_streak"] == stats.consecutive_losses(r)
    # QuantStats sees one equity a day, and these count the worst price in between.
    assert 1 < ours["max_drawdown_percent"] / (-100 * stats.max_drawdown(equity)) < 1.25
    assert 1 <= ours["worst_day_percent"] / (100 * stats.worst(returns)) < 1.5
