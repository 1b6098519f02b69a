"""Several markets on one account, as a user gives them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import tradesieve
from bot.config.settings import LimitSettings
from bot.errors import InputError
from bot.files.export import export
from bot.files.spec import SpecFile
from bot.market.account import AccountTerms
from bot.market.timeframes import HOUR
from bot.research.backtest.clocks import clock_notes
from bot.research.backtest.halts import limit_effects
from bot.research.backtest.run import trade_unfiltered
from bot.research.backtest.timeline import AccountRules
from bot.research.market_data import PastSignals
from tests.research import markets
from tests.research.markets import SPEC, history, real_file, synthetic, with_gaps
from tests.world import BUY, HISTORY, scripted

EVERY = {"gate": {"threshold": 0}, "signal": {"fast": 3, "slow": 7}}


def saved(folder, symbol, bars, account=None):
    spec = SpecFile(replace(SPEC, name=symbol), SPEC.contract_size, account=account)
    export(path := folder / f"{symbol}_H1.csv", bars, spec)
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bars")
    return [saved(folder, symbol, synthetic(2000, seed)) for seed, symbol in enumerate("ABC")]


def test_the_command_puts_all_markets_in_one_result_one_log_and_one_table(files, tmp_path):
    (tmp_path / "bot.yaml").write_text(
        json.dumps(EVERY | {"markets": [{"symbol": "A", "timeframe": "H1"}]})
    )
    outputs = ["--trades", "log.jsonl", "--signals", "table.csv", "--balance", "50000", "--limits"]
    done = markets.tradesieve(tmp_path, "backtest", *files, "-c", "bot.yaml", "--json", *outputs)
    summary = json.loads(done.stdout)
    run, lines = summary["filtered"], (tmp_path / "log.jsonl").read_text().splitlines()
    events, rows = [*map(json.loads, lines)], (tmp_path / "table.csv").read_text().splitlines()[1:]

    assert [market["symbol"] for market in summary["markets"]] == ["A", "B", "C"]
    assert (summary["bars"], summary["balance"], summary["limits"]["enforced"]) == (6000, 5e4, True)
    assert sum(event.get("profit") or 0 for event in events) == pytest.approx(run["net_profit"])
    opened = [event["position_id"] for event in events if event["event"] == "opened"]
    assert opened == [*range(1, run["trades"] + run["still_open"] + 1)]
    assert [e["timestamp"] for e in events] == sorted(e["timestamp"] for e in events)
    assert {row[0] for row in rows} == {"A", "B", "C"}
    assert (times := [row.split(",")[3] for row in rows]) == sorted(times)


def test_the_settings_order_decides_who_gets_the_last_of_the_risk(tmp_path):
    paths = [saved(tmp_path, symbol, synthetic(1000)) for symbol in "AB"]
    settings = EVERY | {"limits": {"open_risk_percent": 0.6, "drawdown_percent": None}}
    listed = {"markets": [{"symbol": symbol, "timeframe": "H1"} for symbol in "BA"]}
    by_file, by_list = (
        tradesieve.backtest(paths, settings=each, limits=True).signals.query("taken").symbol
        for each in (settings, settings | listed)
    )

    assert (set(by_file), set(by_list)) == ({"A"}, {"B"})


def held(symbol, low=None, length=None, **terms):
    """Two lots are bought at 1.1001, on 2,200.20 of margin."""
    bars = scripted(sides=(BUY,))
    bars["low"][HISTORY + 30] = low or bars["low"][HISTORY + 30]
    risk = {"percent": 50, "stop_atr": 20, "target_atr": 20}
    data = history(bars[:length], replace(SPEC, name=symbol, volume_max=2.0), risk=risk)
    return PastSignals(data._replace(account=AccountTerms(**terms)))


def test_losses_in_two_markets_bring_a_stop_out_that_neither_would_alone():
    """Equity falls to the margin of 4,400.40 once each has lost 2,799.80."""
    pasts = [held(symbol, low=1.085, stop_out_percent=100) for symbol in "AB"]
    trades = trade_unfiltered(*pasts).trades

    assert trade_unfiltered(pasts[0]).trades.exit_reason.tolist() == ["open"]
    assert trades.exit_reason.tolist() == ["stop_out", "open"]
    assert trades.profit[0] == pytest.approx(-2799.80)


def test_a_file_that_ends_early_frees_its_margin_and_keeps_its_last_value():
    early, late = held("A", length=HISTORY + 10, leverage=40), held("B", leverage=40)
    shifted = late.data.bars.copy()
    shifted["time"] += 14 * 24 * HOUR
    account = trade_unfiltered(early, PastSignals(late.data._replace(bars=shifted)))

    assert trade_unfiltered(early, late).markets[1].skips[0].reason == "not_enough_margin"
    assert account.trades.lots.tolist() == [2, 2]
    assert account.curve.equity[-1] == pytest.approx(10_000 - 2 * 20)  # the spread of each


def test_a_netting_account_holds_one_position_in_a_symbols_two_timeframes():
    first = held("A", netting=True)
    other = first.data._replace(market=first.data.market.changed(timeframe="M30"))

    assert trade_unfiltered(first, PastSignals(other)).markets[1].skips[0].reason == "symbol_in_use"


@pytest.mark.parametrize("seed", range(10))
def test_a_run_without_limits_names_the_halts_of_a_run_with_them(seed):
    random = np.random.default_rng(seed)
    risk = {"max_positions": int(random.integers(1, 3)), "max_bars": 10 if seed % 3 else None}
    rules = {"signal": {"fast": 3, "slow": 7}, "costs": {"commission_per_lot": 7}, "risk": risk}
    pasts = [
        PastSignals(
            history(with_gaps(synthetic(3000, n), seed), replace(SPEC, name=f"S{n}"), **rules)
        )
        for n in range(seed, seed + 1 + seed % 2)
    ]
    limits = LimitSettings(
        daily_loss_percent=random.uniform(2, 5),
        drawdown_percent=random.uniform(5, 20),
        close_positions=seed % 4 == 0,
    )
    free, bound = (trade_unfiltered(*pasts, rules=AccountRules(1e5, limits, on)) for on in (0, 1))

    assert limit_effects(free) == limit_effects(bound)
    assert limit_effects(free).halts == bound.halts != []


def test_the_text_says_when_the_limits_would_have_stopped_it(files):
    settings = EVERY | {"limits": {"drawdown_percent": 4}}
    free, bound = (tradesieve.backtest(files, settings=settings, limits=on) for on in (False, True))
    day = bound.summary["filtered"]["stopped_at"][:10]

    assert f"limit of 4% would have stopped the filtered run for good on {day}" in str(free)
    assert f"limit of 4% stopped the filtered run for good on {day}" in str(bound)
    assert bound.signals.query("taken").entry_time.max()[:10] <= day
    assert free.signals.query("taken").entry_time.max()[:10] > day


def test_a_ruined_account_is_said_to_be_so(tmp_path):
    bars = scripted(sides=(BUY,))
    for name in ("open", "high", "low", "close"):
        bars[name][HISTORY + 30 :] = 0.9
    settings = {"gate": {"threshold": 0}, "risk": {"percent": 50, "stop_atr": 20, "target_atr": 20}}
    result = tradesieve.backtest(saved(tmp_path, "A", bars), settings=settings | {"challenge": {}})

    assert result.summary["filtered"]["final_equity"] < 0 == result.equity.iloc[-1]
    assert "With the filter, the account lost all its 10,000 on " in str(result)
    assert "drawdown of" not in str(result)


def test_the_strictest_of_differing_account_terms_count(tmp_path):
    accounts = {"A": AccountTerms(netting=True), "B": AccountTerms(stop_out_percent=80)}
    paths = [saved(tmp_path, symbol, synthetic(1000), terms) for symbol, terms in accounts.items()]
    result = tradesieve.backtest(paths[::-1], settings=EVERY | {"risk": {"max_positions": 3}})

    assert "netting, with a stop-out at 80%" in str(result)
    assert all(market["skipped"]["symbol_in_use"] for market in result.summary["markets"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"symbol": "A"}, "both hold A H1"),
        ({"ticks": "ticks.csv"}, "once for each of the 3"),
        ({"limits": {"drawdown_percent": 5}}, "give True or False"),
        ({"settings": {"challenge": {"days": 0}}}, "challenge.days"),
        *(({"balance": bad}, "--balance") for bad in (0, -5, float("nan"), 1e99, "1000", True)),
    ],
)
def test_bad_input_is_refused_with_its_cause(files, options, cause):
    with pytest.raises(InputError, match=cause):
        tradesieve.backtest(files, **options)


def test_a_file_on_another_clock_is_noticed(files, tmp_path):
    bars = synthetic(2000, 5).copy()
    bars["time"] -= 7 * HOUR
    result = tradesieve.backtest([*files, saved(tmp_path, "D", bars)])

    assert "that of D H1 is about 7 h behind that of A H1" in result.summary["notes"][0]
    assert tradesieve.backtest(files).summary["notes"] == []


def test_real_indices_in_gmt_are_told_from_a_brokers_files():
    pairs = [real_file(f"{name}_H1_2012-2022") for name in ("AUDUSD", "USDJPY", "XAUUSD")]
    pairs.append(real_file("EURUSD_H1_2015-2022"))
    indices = [real_file(f"{name}_H1_2013-2023") for name in ("US500", "DE40")]
    (note,) = clock_notes(pairs + indices)

    assert clock_notes(pairs) == clock_notes(indices) == []
    assert "US500 H1 is about 3 h behind" in note
    assert "DE40 H1 is about 2 h behind" in note
