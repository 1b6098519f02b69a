"""What the explorer is given agrees with what each command says, and with the bars."""

import numpy as np
import pytest

import tradesieve
from bot.config.market import Market
from bot.learning.online_filter import Candidate
from bot.market.timeframes import iso
from bot.research.drivers import ExplainingFilter
from tests.files.reports import report_rows, save
from tests.report.pages import charts, markets, markup
from tests.research.markets import advisor, saved, synthetic

BARS = synthetic(8000)
QUICK = {"signal": {"fast": 3, "slow": 8}}
TRAILING = QUICK | {"risk": {"target_atr": None, "trail_atr": 2.0}}


def page_of(command, folder, *arguments, **options):
    result = command(*arguments, out=folder / "page.html", **options)
    return result, (folder / "page.html").read_text(encoding="utf-8")


def walked(folder, settings, **options):
    file = saved(folder, BARS)
    return page_of(tradesieve.walkforward, folder, file, settings=settings, workers=1, **options)


def assert_agrees_with_the_verdict(result, page):
    (market,), (said,) = markets(page), result.summary["markets"]
    signals = market["signals"]
    equity = next(chart for chart in charts(page) if chart["falls_label"] == "drawdown, R")
    runs = {
        "the program alone": "program",
        "every trade copied": "unfiltered",
        "the filtered copy": "filtered",
    }
    fates, margin = signals["fate"], signals["score"] - signals["threshold"]
    kept, refused = np.isin(fates, ["taken", "passed, not traded"]), fates == "refused"
    assert (kept.sum(), (kept | refused).sum()) == (said["kept"], said["signals"])
    assert margin[kept].min() >= 0 >= margin[refused].max()
    assert signals["r"][fates == "taken"].sum() == pytest.approx(
        said["filtered"]["total_r"], abs=0.01
    )
    for line, fall in zip(equity["lines"], equity["falls"], strict=True):
        run = said[runs.get(line["label"], line["label"])]
        assert line["y"][-1] == pytest.approx(run["total_r"], abs=0.001)
        assert -fall["y"].min() == pytest.approx(run["drawdown_r"], abs=0.001)


@pytest.mark.parametrize(("settings", "fresh"), [(QUICK, False), (TRAILING, True)])
def test_a_walk_forward_shows_the_very_decisions_that_it_judged(tmp_path, settings, fresh):
    assert_agrees_with_the_verdict(*walked(tmp_path, settings, fresh=fresh))


def test_every_bar_and_signal_is_there_and_each_stop_trails_its_best_price(tmp_path):
    (market,) = markets(walked(tmp_path, TRAILING)[1])
    signals, moves, times = market["signals"], market["moves"], BARS["time"]
    crosses = Market(symbol="X", timeframe="H1", **QUICK).strategy.find_signals(BARS[:-1])
    assert signals["bar_time"].tolist() == crosses.bar_time.tolist()
    assert all((market["bars"][name] == BARS[name]).all() for name in ("time", "high", "close"))

    buys = np.flatnonzero((signals["side"] > 0) & (signals["exit_reason"] == "trailing stop"))
    assert len(buys) > 100
    for row in buys:
        own = moves["row"] == row
        entered, left = times.searchsorted([signals["entry_time"][row], signals["exit_time"][row]])
        best = [BARS["high"][entered:bar].max() for bar in times.searchsorted(moves["time"][own])]
        assert moves["stop"][own] == pytest.approx(best - 2 * crosses.atr[row], abs=1.1e-5)
        assert (np.diff([signals["stop"][row], *moves["stop"][own]]) > 0).all()
        assert moves["time"][own].max(initial=0) <= times[left]


def test_of_several_settings_only_the_best_can_be_explored(tmp_path):
    result, page = walked(tmp_path, {}, vary={"risk.stop_atr": [1, 2]})
    (market,) = markets(page)
    assert f"The filter on {market['name']}:" in str(result)
    assert "the best settings only" in markup(page)


@pytest.mark.parametrize(
    "model", [{"model": {"kind": "sgd"}}, {"label": {"kind": "cost_adjusted"}}]
)
def test_an_audit_shows_the_copies_and_the_decisions_that_it_judged(tmp_path, model):
    deals = advisor(8000).books.deals
    report = save(tmp_path / "deals.html", report_rows(deals))
    result, page = page_of(
        tradesieve.audit, tmp_path, report, saved(tmp_path, BARS), settings=model
    )
    signals, table = markets(page)[0]["signals"], result.signals

    assert_agrees_with_the_verdict(result, page)
    assert set(signals["entry_price"]) <= {round(deal.price, 5) for deal in deals}
    ended = signals["exit_reason"] != "open"
    assert (signals["fate"][ended] == "taken").tolist() == table["taken"].tolist()
    stopped = signals["exit_reason"] == "stop"
    assert np.median(np.abs(signals["stop"] - signals["exit_price"])[stopped]) < 2e-5
    assert signals["worst_r"][ended] == pytest.approx(table["worst_r"], abs=1e-3)
    if "label" in model:
        assert signals["score"][ended] == pytest.approx(table["expected_r"], abs=1e-5)


def test_a_features_effect_is_its_weight_times_its_distance_from_its_earlier_mean():
    rules = {"model": {"kind": "sgd"}, "label": {"kind": "r_multiple"}}
    sieve = ExplainingFilter(Market(symbol="X", timeframe="H1", **rules))
    features = np.random.RandomState(0).rand(20, 6)
    for row in features.tolist():
        weights, signal = np.array(sieve.learner.weights), Candidate(row, break_even=0.375)
        sieve.learn(signal, row[0], row[0], sieve.score(signal).probability)
    assert sieve.effects[-1] == pytest.approx(weights * (features[-1] - features[:-1].mean(axis=0)))


def test_a_backtests_page_has_its_accounts_figures_and_changes_none_of_them(tmp_path):
    files = [saved(tmp_path, synthetic(3000, seed), f"{seed}.csv") for seed in (1, 2)]
    bars = dict(zip(("EURUSD", "GBPUSD"), map(tradesieve.read_bars, files), strict=True))
    rules = TRAILING | {"limits": {"drawdown_percent": 3}, "challenge": {"target_percent": 10}}
    result, page = page_of(tradesieve.backtest, tmp_path, bars, settings=rules, limits=True)
    summary, (equity,) = result.summary, charts(page)

    assert summary == tradesieve.backtest(bars, settings=rules, limits=True).summary
    for line, fall in zip(equity["lines"], equity["falls"], strict=True):
        run = summary[line["label"]]
        assert line["y"][-1] == pytest.approx(run["final_equity"], abs=0.01)
        assert -fall["y"].min() == pytest.approx(run["max_drawdown_percent"], abs=0.001)
        assert f"{run['sharpe']:.2f}" in markup(page)
    assert iso(equity["moments"][0][1]) == summary["unfiltered"]["stopped_at"]
    assert markup(page).index("10,000 became") < markup(page).index("Would it pass?")

    for market in markets(page):
        own = result.signals[result.signals["symbol"] == market["name"].split()[0]]
        shown = {
            name: c[~np.isnan(market["signals"]["r"])] for name, c in market["signals"].items()
        }
        assert (shown["fate"] == "taken").tolist() == own["taken"].tolist()
        assert (
            np.isin(shown["fate"], ["taken", "passed, not traded"]).tolist() == own["kept"].tolist()
        )
        for name, column in {"score": "expected_r", "r": "r", "exit_price": "exit_price"}.items():
            assert shown[name] == pytest.approx(own[column].to_numpy(), abs=1e-5)
    profit = sum(np.nansum(market["signals"]["profit"]) for market in markets(page))
    assert profit == pytest.approx(summary["filtered"]["net_profit"])
