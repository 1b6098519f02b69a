"""What an audit tells its user to do, for long histories, short ones and several symbols."""

import json
import shlex
import sys

import pandas as pd
import pytest

from bot.config.loading import load_settings
from bot.errors import InputError
from bot.sim.terminal import SimulatedTerminal
from tests.files.reports import report_rows, save
from tests.processes import WINDOWS
from tests.research.histories import account, bar_files, flat, grid, hold, report, trade
from tests.research.markets import advisor, saved, shared, synthetic, tradesieve
from tests.world import BUY, SELL
from tradesieve import audit, backtest, walkforward

ONE = {"EURUSD": flat()}
THREE = {"EURUSD": flat(1), "GBPUSD": flat(2), "AUDUSD": flat(3)}
SAMPLES = (
    "mt4_statement.htm",
    "mt4_tester.htm",
    "mql5_signal_positions.csv",
    "myfxbook_statement.csv",
    "tradingview_trades_EURUSD.csv",
)


def audit_of(folder, markets=ONE, settings=None, **program):
    books = trade(account(markets), markets, **program)
    return audit(report(folder, books), bar_files(folder, markets), settings=settings)


def loaded(folder, text):
    (folder / "follow.yaml").write_text(text, encoding="utf-8")
    return load_settings(folder / "follow.yaml")


@pytest.mark.skipif(WINDOWS, reason="splits the commands as a POSIX shell does")
def test_the_settings_and_commands_of_a_program_that_passed_work_as_printed(tmp_path):
    rows = report_rows(advisor(16_000).books.deals)
    rows = [["EURUSD #a: b" if cell == "EURUSD" else cell for cell in row] for row in rows]
    name = save(tmp_path / "-my $(ea)'s.csv", rows).name
    bars = saved(tmp_path, synthetic(16_000)).name
    (tmp_path / "bot.yaml").write_text(
        "markets: [{symbol: EURUSD, timeframe: H1}]\nrisk: {stop_atr: 2.5}\n"
        "features: {extra: [side]}\n",
        encoding="utf-8",
    )
    given = "audit", f"./{name}", bars, "-c", "bot.yaml"
    summary = json.loads(tradesieve(tmp_path, *given, "--json").stdout)
    commands, printed = summary["commands"], tradesieve(tmp_path, *given).stdout

    assert summary["follow"] == "filtered"
    assert printed.rstrip().endswith("\n".join(commands["live"]))
    assert summary["settings"] in printed
    with pytest.raises(InputError, match="magic"):
        loaded(tmp_path, summary["settings"])
    (market,) = loaded(tmp_path, summary["settings"].replace("FILL_IN", "77")).markets
    assert (market.symbol, market.signal.meaning) == ("EURUSD #a: b", ["expert", 77])
    assert (market.risk.stop_atr, market.feature_names[-1]) == (2.5, "side")
    assert market.risk.max_positions == summary["markets"][0]["history"]["most_positions"] > 1
    for key, home in (("dry_run", tmp_path / "dry-run"), ("live", tmp_path)):
        train, *others = map(shlex.split, commands[key])
        assert [words[1] for words in others] == ["doctor", "run"]
        assert {"--dry-run" in words for words in others} == {key == "dry_run"}
        assert tradesieve(tmp_path, *train[1:]).returncode == 0
        assert len(list((home / "weights").glob(f"*{market.model_id[-8:]}.json"))) == 1


def test_the_terminal_gives_the_magic_number_and_needs_no_training(tmp_path, monkeypatch):
    books = trade(account(ONE), ONE, right=0.8, magic=41)
    monkeypatch.setitem(sys.modules, "MetaTrader5", SimulatedTerminal(books))
    summary = audit("terminal", bar_files(tmp_path, ONE)).summary

    assert loaded(tmp_path, summary["settings"]).markets[0].signal.magic == 41
    assert [line.split()[1] for line in summary["commands"]["live"]] == ["doctor", "run"]


def test_a_winner_that_the_filter_cannot_improve_is_said_to_need_none(tmp_path):
    summary = audit_of(tmp_path, right=0.8).summary
    (result,) = summary["markets"]

    assert (result["copies"]["verdict"], result["verdict"]) == ("profitable", "not_ready")
    assert "the filter adds nothing proven. So you can run the" in summary["recommendation"]
    assert "set costs.slippage_points" in summary["recommendation"]
    settings = loaded(tmp_path, summary["settings"].replace("FILL_IN", "1"))
    assert settings.markets[0].gate.threshold == 0


def test_a_loser_gets_the_reason_and_no_settings(tmp_path):
    result = audit_of(tmp_path, right=0.2)

    assert result.summary["markets"][0]["copies"]["verdict"] == "losing"
    assert result.summary["settings"] is result.summary["markets"][0]["settings"] is None
    assert str(result).splitlines()[-1].startswith("Recommendation: Do not follow")


def test_a_winner_whose_copies_are_stopped_out_is_not_followed(tmp_path):
    bars = flat().copy()
    bars["low"][401::10] -= 0.01  # in the middle of each trade
    bars["high"][401::10] += 0.01
    summary = audit_of(tmp_path, {"EURUSD": bars}, right=1.0).summary
    (result,) = summary["markets"]

    assert result["program"]["win_rate"] > 0.9
    assert (result["unfiltered"]["win_rate"], result["copies"]["stopped_winners"] > 225) == (
        0,
        True,
    )
    assert (summary["follow"], "risk.stop_atr" in summary["recommendation"]) == ("no", True)


def test_a_loser_that_only_the_copies_stop_saves_is_never_to_be_run_alone(tmp_path):
    bars = flat().copy()
    for at in range(403, 2900, 100):  # each tenth trade meets a crash, and leaves at its low
        bars["low"][at - 1] = bars["close"][at - 1] = bars["open"][at - 1] - 0.05
        bars["low"][at] = bars["open"][at] = bars["close"][at - 1]
    markets = {"EURUSD": bars}
    books = account(markets)
    for at in range(400, 2900, 10):
        side = BUY if at % 100 == 0 or bars["open"][at + 3] > bars["open"][at] else SELL
        hold(books, side, *bars["time"][[at, at + 3]])
    summary = audit(report(tmp_path, books), bar_files(tmp_path, markets)).summary
    advice, lost = summary["recommendation"], 1e6 - books.balance

    assert summary["follow"] == "every_trade"
    assert "without this bot" not in advice
    assert f"The program itself lost {lost:,.2f}." in advice


def test_advice_on_a_part_of_the_history_says_so(tmp_path):
    trades = report(tmp_path, trade(account(ONE), ONE, right=0.8))
    result = audit(trades, bar_files(tmp_path, {"EURUSD": flat()[505:]}))
    history = result.summary["markets"][0]["history"]

    assert (history["without_bars"], history["in_warm_up"]) == (41, 30)
    assert "Of 250 closed trades, this leaves out 11 outside the bars and 30 in the" in str(result)
    assert "the 209 trades that could be measured" in str(result)
    assert "leaves out 11 trades outside the bars" in result.summary["recommendation"]


def test_a_basket_of_a_program_and_a_hand_says_so(tmp_path, monkeypatch):
    books, files = account(THREE), bar_files(tmp_path, THREE)
    trade(books, {"EURUSD": THREE["EURUSD"]}, count=5, magic=41)
    trade(books, {"GBPUSD": THREE["GBPUSD"]}, count=5, first=500)
    monkeypatch.setitem(sys.modules, "MetaTrader5", SimulatedTerminal(books))
    text = str(audit("terminal", files[:2]))

    assert "different magic numbers (EURUSD 41, GBPUSD 0)" in text
    assert "GBPUSD_H1: These trades have magic number 0" in text


def test_a_reports_own_drawdown_is_the_baskets_and_no_symbols(tmp_path):
    rows = report_rows(trade(account(THREE), THREE, count=5).deals)
    trades = save(tmp_path / "ea.csv", [["Equity Drawdown Maximal:", "50.00 (5.00%)"], *rows])
    summary = audit(trades, bar_files(tmp_path, THREE)).summary
    results = [summary["basket"], *summary["markets"]]

    assert ["itself states" in str(each["hidden_risk"]) for each in results] == [True] + [False] * 3


def test_the_json_keeps_the_keys_of_earlier_releases(tmp_path):
    (result,) = audit_of(tmp_path).summary["markets"]
    keys = (
        "verdict reasons p_value p_value_alone lift lift_interval mean_r_interval filtered "
        "unfiltered model folds across_folds threshold_sweep cost_stress ablation reliability "
        "notes settings"
    )
    history = (
        "trades net_profit all_deals_profit still_open without_bars only_learned overlapping "
        "judged_profit kept_profit fills_that_fit"
    )

    assert {*keys.split()} <= result.keys()
    assert {*history.split()} <= result["history"].keys()


def test_a_grid_is_never_followed(tmp_path):
    result = audit(report(tmp_path, grid(flat(0))), bar_files(tmp_path, {"EURUSD": flat(0)}))
    (market,) = result.summary["markets"]

    assert (market["verdict"], "grid" in market["reasons"][0]) == ("not_ready", True)
    assert result.summary["settings"] is None
    assert not {"PROFITABLE", "markets:", "tradesieve"} & set(str(result).split())


def test_the_real_grid_shows_its_drawdown_before_any_table():
    trades = shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx")
    result = audit(trades, shared("bars/XAUUSD_H1_2021-2026.csv"))
    (market,), text = result.summary["markets"], str(result)

    assert market["history"]["equity_drawdown_percent"] == pytest.approx(35.7, abs=1.5)
    assert text.index("fell 35") < text.index("the program alone")
    assert (market["strategy"]["verdict"], result.summary["follow"]) == ("unproven", "no")


@pytest.mark.parametrize(
    ("settings", "ignored"),
    [
        ({"label": {"kind": "triple_barrier"}}, "label.kind: triple_barrier"),
        ({"label": {"kind": "cost_adjusted"}}, "label.kind: cost_adjusted"),
        ({"risk": {"trail_atr": 1, "target_atr": None}}, "risk.target_atr, risk.trail_atr"),
        ({"signal": {"kind": "python", "function": "gone.py:entries"}}, "signal.function"),
    ],
)
def test_settings_that_a_copy_cannot_use_change_nothing_and_are_named(tmp_path, settings, ignored):
    plain, other = (audit_of(tmp_path, settings=each) for each in (None, settings))

    pd.testing.assert_frame_equal(plain.signals, other.signals)
    assert f"ignored: {ignored}." in str(other)
    assert "ignored" not in str(plain)


@pytest.mark.parametrize(
    ("count", "bars", "covered", "reason"),
    [
        (1, slice(None), 1, "Too few trades: 1 could be copied."),
        (60, slice(None), 60, "Too few trades: 60 could be copied."),
        (5, slice(1000, None), 0, "The bars cover no closed trade"),
        (5, slice(350, 500), 0, "300 bars before"),
    ],
)
def test_a_short_history_gets_its_summary_and_the_reason(tmp_path, count, bars, covered, reason):
    books = trade(account(ONE), ONE, count=count)
    given = "audit", report(tmp_path, books), saved(tmp_path, flat()[bars])
    text = tradesieve(tmp_path, *given, "--out", "a.html", "--signals", "s.csv")
    (result,) = json.loads(tradesieve(tmp_path, *given, "--json").stdout)["markets"]

    assert (text.returncode, result["verdict"]) == (0, "not_ready")
    assert result["history"]["trades"] == count
    assert result["history"]["net_profit"] == round(books.balance - 1e6, 2)
    assert all(part in text.stdout for part in ("NOT READY", "Hidden risk", reason))
    assert reason in (tmp_path / "a.html").read_text(encoding="utf-8")
    assert len(pd.read_csv(tmp_path / "s.csv")) == covered


def test_a_history_with_only_an_open_position_gets_its_summary(tmp_path):
    books = trade(account(ONE), ONE, count=1)
    trades = save(tmp_path / "ea.csv", report_rows(books.deals[:-1]))
    result = audit(trades, bar_files(tmp_path, ONE), out=tmp_path / "a.html")
    history = result.summary["markets"][0]["history"]

    assert (history["trades"], history["still_open"], len(result.signals)) == (0, 1, 0)


def test_thin_evidence_is_offered_only_a_dry_run(tmp_path):
    summary = audit_of(tmp_path, count=12).summary

    assert (summary["follow"], summary["commands"]["live"]) == ("dry_run", [])
    assert all(line.endswith("--dry-run") for line in summary["commands"]["dry_run"])


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_gives_its_count_and_profit(tmp_path, name):
    expected = json.loads(shared("samples/expected.json").read_text(encoding="utf-8"))[name]
    given = shared(f"samples/{name}"), shared("bars/EURUSD_H1_2021-2026.csv")
    found = audit(*given, out=tmp_path / "a.html", signals=tmp_path / "s.csv")
    (result,) = found.summary["markets"]

    copies = len(found.signals) + result["history"]["stop_within_spread"]
    assert result["history"]["trades"] == copies == expected["closed_trades"]
    assert result["history"]["net_profit"] == expected["net_profit"]
    assert (result["verdict"], "Too few" in result["reasons"][-1]) == ("not_ready", True)
    assert "- symbol: EURUSD\n" in found.summary["settings"]
    assert "cannot follow one that trades in MT4, cTrader or TradingView" in str(found)


def test_several_symbols_are_judged_as_a_basket_and_those_with_no_bars_are_named(tmp_path):
    books = trade(account(THREE), THREE, right=0.8)
    trades, files = report(tmp_path, books), bar_files(tmp_path, THREE)[:2]
    given = "audit", trades, *files, "--json", "--out", "a.html", "--signals", "s.csv"
    summary = json.loads(tradesieve(tmp_path, *given).stdout)
    alone = [audit(trades, file).summary["markets"][0] for file in files]
    made = {
        symbol: round(sum(d.profit + d.swap for d in books.deals if d.symbol == symbol), 2)
        for symbol in THREE
    }
    basket = summary["basket"]

    assert (basket["strategy"]["trades"], basket["copies"]["verdict"]) == (500, "profitable")
    assert basket["history"]["net_profit"] == pytest.approx(made["EURUSD"] + made["GBPUSD"])
    for run in ("program", "unfiltered", "filtered"):
        assert basket[run]["total_r"] == pytest.approx(sum(each[run]["total_r"] for each in alone))
    assert summary["other_symbols"] == [
        {"symbol": "AUDUSD", "trades": 250, "net_profit": made["AUDUSD"]}
    ]
    assert f"AUDUSD (250 trades, {made['AUDUSD']:+,.2f})" in str(audit(trades, files))
    markets = loaded(tmp_path, summary["settings"].replace("FILL_IN", "1")).markets
    assert [market.symbol for market in markets] == ["EURUSD", "GBPUSD"]
    assert pd.read_csv(tmp_path / "s.csv").symbol.value_counts().tolist() == [250, 250]


def test_bars_with_no_trades_are_noted_and_two_files_of_a_symbol_are_refused(tmp_path):
    trades, files = report(tmp_path, trade(account(ONE), ONE, count=5)), bar_files(tmp_path, THREE)
    result = audit(trades, files[:2])

    assert ("basket" in result.summary, "no trades on GBPUSD" in str(result)) == (False, True)
    with pytest.raises(InputError, match="Two bar files are of EURUSD"):
        audit(trades, [files[0], files[0]])


@pytest.mark.parametrize("command", [backtest, walkforward])
def test_bars_alone_cannot_test_a_followed_program(tmp_path, command):
    with pytest.raises(InputError, match="tradesieve audit TRADES BARS"):
        command(saved(tmp_path, flat(1, 8000)), settings={"signal": {"kind": "expert", "magic": 1}})


def test_a_history_that_has_lost_a_row_is_not_enough_to_risk_money_on(tmp_path):
    rows = report_rows(advisor(16_000).books.deals)
    losses = [at for at, row in enumerate(rows) if "out" in row and row[10].startswith("-")]
    del rows[losses[-1]]
    found = audit(save(tmp_path / "report.csv", rows), saved(tmp_path, synthetic(16_000)))

    assert found.summary["follow"] == "dry_run"
    assert "does not agree with the file's own sums" in str(found).splitlines()[2]
