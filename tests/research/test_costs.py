"""Research on a broker's terms, held against real bars, real ticks and sums worked by hand."""

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bars_against_ticks import TIMEFRAMES, compare
from bot.config.market import Market
from bot.config.settings import DEFAULTS
from bot.errors import InputError
from bot.evaluation.verdict import judge
from bot.files.bars import read_bars
from bot.files.export import export
from bot.files.spec import SpecFile, spec_path
from bot.files.ticks import read_ticks
from bot.fills.outcomes import Outcomes
from bot.market.account import AccountTerms
from bot.market.symbols import SwapUnit, SymbolSpec
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.research.backtest.run import trade_unfiltered
from bot.research.inputs import load_market
from bot.research.market_data import PastSignals
from bot.research.walkforward.protocol import Protocol, walk
from bot.research.walkforward.run import Job, shadow_cases
from bot.sim.feed import Feed, Listing
from tests.research.markets import MARKET, SPEC, history, real_file, shared, synthetic
from tests.world import BUY, HISTORY, scripted

H1_FILES = sorted(path.stem for path in MARKET.glob("bars/*_H1_*.csv")) or ["absent"]
GOLD = SymbolSpec("XAUUSD", 2, 0.01, 100.0, swap_long=-67.9, swap_unit=SwapUnit.BASE_CURRENCY)


def saved_history(folder, spec, price):
    """A file and its spec as `download` saves them, with one buy signal."""
    bars = scripted(price, atr=price / 200)
    for name in ("open", "high", "low", "close"):
        bars[name] = bars[name].round(spec.digits)
    export(path := folder / "bars.csv", bars, SpecFile(spec, spec.contract_size))
    return load_market(DEFAULTS, path, None, None)[1]


@pytest.mark.parametrize(
    ("spec", "price", "money"),
    [
        (GOLD, 4400, 67.90),
        (replace(GOLD, name="XAGUSD", digits=3, contract_size=5000.0, swap_long=-9), 50, 9.0),
        (replace(SPEC, swap_long=-6, swap_unit=SwapUnit.BASE_CURRENCY), 1.25, 6 * 1.25),
    ],
    ids=["gold", "silver", "a_true_pair"],
)
def test_f17_a_saved_spec_gives_the_brokers_swap(tmp_path, spec, price, money):
    plans = PastSignals(saved_history(tmp_path, spec, price)).plans

    assert plans.swap.item() * spec.contract_size == pytest.approx(money)


def test_f17_a_swap_that_cannot_be_right_is_refused_by_name(tmp_path):
    wrong = replace(GOLD, swap_long=-6790, swap_unit=SwapUnit.POINTS)

    with pytest.raises(InputError, match=r"A buy's swap on XAUUSD would be 1\.5%"):
        saved_history(tmp_path, wrong, 4400)


@pytest.mark.parametrize("key", [{"tick_spreads": {"timeframe": "H1"}}, {"leverage": 0}])
def test_a_broken_key_of_a_spec_file_is_named(tmp_path, key):
    saved_history(tmp_path, GOLD, 4400)
    spec = spec_path(tmp_path / "bars.csv")
    spec.write_text(json.dumps(json.loads(spec.read_bytes()) | key), encoding="utf-8")

    with pytest.raises(InputError, match=r"by_time|leverage"):
        read_bars(tmp_path / "bars.csv")


def midnight_and_noon(folder, name, spread_points, hour=0, side=1):
    hours = [(hour - 1) % 24, 11]
    rule = f"def entries(bars):\n    return {side} * (bars.time // 3600 % 24).isin({hours})\n"
    (folder / "rule.py").write_text(rule, encoding="utf-8")
    file = real_file(name)
    rules = {
        "signal": {"kind": "python", "function": f"{folder / 'rule.py'}:entries"},
        "features": {"extra": ["time_of_day"]},
        "risk": {"stop_atr": 1, "target_atr": 0.5},
        "costs": {"spread_points": spread_points},
    }
    job = Job(history(file.bars, file.spec, **rules), Protocol())
    cases = shadow_cases(job.data)
    trades, opinions = walk(job.data.market, cases, job.folds, fresh=False)[0].judged(cases)
    return cases.outcomes, judge(trades, opinions.kept, most_open=1), trades[opinions.kept]


@pytest.mark.parametrize("spread_points", [None, 8])
def test_f18_the_midnight_dip_is_no_edge(tmp_path, spread_points):
    trades, verdict, _ = midnight_and_noon(tmp_path, "EURGBP_H1_2012-2022", spread_points)

    assert verdict.verdict == "not_ready"
    assert trades.r[trades.entry_time % DAY == 0].mean() < 0
    noon = trades.is_undecided[trades.entry_time % DAY > 0]
    assert np.mean(noon) == pytest.approx(0.10, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("trade", [(None, 0, 1), (2, 0, 1), (None, 1, 1), (None, 23, -1)], ids=str)
@pytest.mark.parametrize("name", H1_FILES)
def test_f18_the_midnight_dip_is_no_edge_on_any_market(tmp_path, name, trade):
    """A filter may be ready on what it does at noon, but not on a profit made at night."""
    _, verdict, kept = midnight_and_noon(tmp_path, name, *trade)

    at_night = abs(kept.entry_time % DAY - 12 * HOUR) > 6 * HOUR
    assert verdict.verdict == "not_ready" or kept.r[at_night].sum() <= 0


def test_f18_a_buy_as_gold_reopens_is_doubted_although_its_bars_show_no_dip(tmp_path):
    trades, verdict, _ = midnight_and_noon(tmp_path, "XAUUSD_H1_2012-2022", None)

    assert (verdict.verdict, "around the rollover" in verdict.reasons[0]) == ("not_ready", True)
    assert trades.widening_r[trades.entry_time % DAY == 12 * HOUR].mean() < 0.001


def test_f18_picking_the_nights_that_are_charged_the_least_spread_is_no_skill(tmp_path):
    trades, *_ = midnight_and_noon(tmp_path, "EURUSD_H1_2015-2022", None, hour=1)
    is_night = trades.entry_time % DAY == HOUR
    is_cheap = trades.spread_r < np.quantile(trades.spread_r[is_night], 0.25)
    verdict = judge(trades, is_night & is_cheap, most_open=1)

    assert (verdict.verdict, "around the rollover" in verdict.reasons[0]) == ("not_ready", True)


def test_f18_avoiding_trades_that_the_bars_cannot_decide_is_no_skill():
    """Both kinds win 3 in 4, but a third of the vetoed wins share a bar with the stop."""
    times, kept = np.arange(2400), np.arange(2400) % 2 == 0
    r, is_undecided = np.where(times // 2 % 4, 0.5, -1.0), times % 8 == 3
    r[is_undecided] = -1.0
    trades = Outcomes.of(entry_time=times, exit_time=times, held_until=times, r=r)

    lucky = np.where(is_undecided, 0.5, np.nan)
    verdict = judge(replace(trades, is_undecided=is_undecided, r_if_lucky=lucky), kept)
    assert (verdict.verdict, verdict.undecided_share) == ("not_ready", 1 / 8)
    assert judge(trades, kept).verdict == "ready"


def test_f19_a_raw_spread_feed_is_charged_its_own_spread():
    minutes = read_bars(shared("bars/EURUSD_M1_2025-2025.parquet")).bars
    feed = Feed(Listing(SPEC), Timeframe.M1, minutes)
    feed.seek(int(minutes["time"][-1]) + HOUR)
    past = history(feed.rates(Timeframe.M5, 10**6, feed.index))
    past = past._replace(market=Market(symbol="EURUSD", timeframe="M5"))

    results = trade_unfiltered(PastSignals(past)).trades.r
    assert np.mean(np.greater(results, 0)) == pytest.approx(0.353, abs=0.025)  # not 0.275


@pytest.mark.parametrize("name", ["EURUSD_H1_2021-2026", "XAUUSD_H1_2012-2022"])
def test_f20_break_even_expects_the_nights_that_real_trades_are_held(name):
    file = real_file(name)
    free, charged = (
        PastSignals(history(file.bars, file.spec, costs={"swap_points": points}))
        for points in (0, 10)
    )
    night, plans = 10 * file.spec.point, charged.plans
    paid = (free.outcomes.r - charged.outcomes.r) * plans.to_stop / night
    asked = (plans.break_even - 0.375) * (plans.to_stop + plans.to_target) / night
    assert asked.mean() == pytest.approx(np.nanmean(paid), rel=0.2)


@pytest.mark.parametrize("timeframe", TIMEFRAMES)
def test_bars_agree_with_their_ticks_at_rollover_and_away_from_it(timeframe):
    ticks = read_ticks(shared("ticks/EURUSD_ticks_2025-09.parquet"), None, None, [])

    for row in compare(ticks, timeframe).values():
        for way in ("estimated", "measured"):
            assert row.on_bars[way] == pytest.approx(row.on_ticks, abs=2 * row.error)


def test_a_netting_account_holds_one_position_whatever_max_positions_says():
    past = history(synthetic(1500), signal={"fast": 2, "slow": 5}, risk={"max_positions": 3})
    account = trade_unfiltered(
        PastSignals(past._replace(account=AccountTerms(netting=True)))
    ).markets[0]
    trades = account.trades()

    assert [skip.reason for skip in account.skips.values()].count("symbol_in_use") > 10
    assert (trades.held_until[:-1] <= trades.entry_time[1:]).all()


def test_the_broker_closes_a_position_when_equity_falls_to_the_stop_out_level():
    """4 lots at 1.1001 need 4,400.40 of margin, and 10,000 falls to that in 1,399.9 points."""
    bars = scripted(sides=(BUY, BUY.opposite, BUY))
    bars["low"][HISTORY + 30] = 1.08
    spec = replace(SPEC, volume_max=2.0, sides=(BUY,))
    risk = {"percent": 50, "stop_atr": 20, "target_atr": 20, "max_positions": 2}
    past = history(bars, spec, risk=risk)._replace(account=AccountTerms(stop_out_percent=100))

    account = trade_unfiltered(PastSignals(past)).markets[0]
    trades = account.trades()
    assert (account.lots, trades.exit_reason.tolist()) == ([2, 0, 2], ["stop_out", "stop"])
    assert trades.exit_price[0] == pytest.approx(1.1001 - 0.013999)
    assert account.profit[0] == pytest.approx(-2799.80)
