import json
import sys
from copy import copy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from bot.config.market import Market
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.files.deals.reading import read_history
from bot.files.deals.trades import group_deals
from bot.market.account import DealKind
from bot.market.timeframes import HOUR, Timeframe, iso
from bot.research.audit.clock_check import check_fills
from bot.research.audit.program import closed_at_the_end
from bot.research.audit.run import audit
from bot.research.audit.selection import choose, match_symbols, of_magic
from bot.sim.books import Fill
from bot.sim.exchange import Exchange
from bot.strategy.signals import Strategy
from tests.files.reports import report_rows, save, terminal_deals
from tests.research import markets, programs
from tests.research.markets import SPEC, real_file, saved, shared, synthetic, tradesieve
from tests.world import BUY, SELL, feed

BARS = 16_000


def advisor(length=BARS, **options):
    return markets.advisor(length, **options)


def trades_of(terminal):
    return list(_trades(terminal))


@cache
def _trades(terminal):
    return group_deals(terminal_deals(terminal.books), 1.0).trades


def bar_file(bars):
    return BarFile(bars, "EURUSD", Timeframe.H1, SPEC, True, 1.0, ())


def audited(trades, bars=None, shift=0, file=None, **rules):
    file = file or bar_file(synthetic(BARS) if bars is None else bars)
    signal = {"kind": "expert", "magic": markets.MAGIC}
    market = Market(symbol=file.symbol, timeframe=file.timeframe, signal=signal, **rules)
    deals = sorted((deal for trade in trades for deal in trade.fills), key=lambda deal: deal.time)
    return audit(market, trades, file, HistoryFile(deals, []), shift)


def left_open(trade):
    return Trade(trade.entry, *[trade.lots] * 3, trade.entry.price, fills=[trade.entry])


def moved(bars, seconds):
    bars = bars.copy()
    bars["time"] += seconds
    return bars


@pytest.mark.parametrize("model", ["bayes", "sgd"])
def test_a_planted_edge_is_found(model):
    result = audited(trades_of(advisor()), model={"kind": model}).study.result
    assert (result["verdict"], result["p_value"] < 0.001) == ("ready", True)
    assert result["history"]["kept_profit"] > max(result["history"]["judged_profit"], 0)
    assert result["filtered"]["mean_r"] > result["program"]["mean_r"]


@pytest.mark.parametrize("seed", range(3))
def test_no_edge_is_found_where_there_is_none(seed):
    trades = trades_of(advisor(seed=seed, edge=0.0))
    result = audited(trades, synthetic(BARS, seed, 0.0)).study.result
    assert (result["verdict"], result["p_value"] > 0.01) == ("not_ready", True)


def test_nothing_from_after_an_entry_moves_its_score_or_threshold():
    trades, bars = trades_of(advisor())[:500], synthetic(BARS).copy()
    now = trades[400].entry.time
    later = bars["time"] >= now
    bars["tick_volume"][later] *= 5
    bars["high"][later] += 0.01  # which also stops out every sell
    before, after = (
        [*zip(*map(found.signals.get, ("entry_time", "probability", "threshold")), strict=True)]
        for found in (audited(trades), audited(trades, bars))
    )
    known = sum(time <= iso(now) for time, _, _ in before)
    assert known > 250
    assert before[:known] == after[:known]
    assert before[known + 5] != after[known + 5]


def test_a_program_that_sits_through_dips_keeps_its_wins_and_its_copies_do_not():
    """A random walk reaches +1.5 before -4.5 three times in four, and before -1.5 half the time."""
    terminal = advisor(12_000, edge=0.0, stop=4.5, target=1.5)
    found = audited(trades_of(terminal), synthetic(12_000, 1, 0.0))
    table, result = pd.DataFrame(found.signals), found.study.result

    assert np.median(table.program_r[table.program_r > 0]) == pytest.approx(1, abs=0.05)
    assert np.median(table.program_r[table.program_r < 0]) == pytest.approx(-3, abs=0.05)
    assert np.median(table.r[table.r < 0]) == pytest.approx(-1, abs=0.05)
    assert result["program"]["win_rate"] == pytest.approx(0.75, abs=0.06)
    assert result["unfiltered"]["win_rate"] == pytest.approx(0.5, abs=0.06)
    assert result["copies"]["stopped_winners"] / len(table) == pytest.approx(0.25, abs=0.06)
    assert result["copies"]["stops"] == {
        "program": 0,
        "none": 0,
        "unknown": len(trades_of(terminal)),
    }


def test_a_copy_with_the_programs_own_stop_makes_what_the_program_made():
    terminal = advisor(12_000, edge=0.0, stop=4.5, target=1.5)
    atr = iter(Strategy().find_signals(synthetic(12_000, 1, 0.0)).atr)
    deals = [
        replace(deal, stop=round(deal.price - deal.side * 4.5 * next(atr), 5))
        if deal.kind is DealKind.ENTRY
        else deal
        for deal in terminal_deals(terminal.books)
    ]
    found = audited(group_deals(deals, 1.0).trades, synthetic(12_000, 1, 0.0))
    table, result = pd.DataFrame(found.signals), found.study.result

    assert np.median(table.r[table.r > 0]) == pytest.approx(1 / 3, abs=0.02)
    assert table.r.tolist() == pytest.approx(table.program_r.tolist(), abs=0.001)
    assert result["copies"]["stopped_winners"] == 0
    assert result["strategy"]["mean_r"] == pytest.approx(3 * result["copies"]["mean_r"], abs=0.01)


def test_every_trade_is_accounted_for():
    trades = trades_of(advisor())[:400]
    trades[-1] = left_open(trades[-1])
    result = audited(trades, synthetic(BARS)[2000:]).study.result
    history = result["history"]

    early = sum(trade.entry.time <= synthetic(BARS)["time"][2300] for trade in trades)
    assert (history["trades"], history["still_open"], history["without_bars"]) == (399, 1, early)
    assert history["only_learned"] >= 100
    assert result["signals"] == 399 - early - history["only_learned"]


def test_a_position_left_open_is_valued_when_the_whole_history_ends():
    """The symbol's own last fill is that position's entry, at which it has lost nothing."""
    stuck = programs.position(programs.BUY, (0, 100))
    later = programs.position(programs.BUY, (1, 5), (3.5, 5), symbol="Y")
    found = programs.history(stuck, later)
    trades = [t for t in group_deals(found.deals, 10.0).trades if t.entry.symbol == "X"]
    file = programs.bar_file((100, 100, 90, 90), (90, 90, 80, 80), (80, 80, 70, 70), (70,) * 4)
    (valued,) = closed_at_the_end(trades, replace(file, lot_value=10), found.deals[-1].time, 0)

    assert (valued.net, valued.exit.time) == (-300, programs.START + 3 * HOUR - 1)


def test_extra_features_are_used():
    result = audited(trades_of(advisor())[:300], features={"extra": ["side"], "drop": ["rsi"]})
    names = [row["without"] for row in result.study.result["ablation"]]
    assert ("side" in names, "rsi" in names) == (True, False)


@pytest.mark.parametrize("hours", [-7, -2, -1, 1, 3, 5.5])
def test_bars_on_another_clock_are_refused_with_the_shift_that_fits(hours):
    trades, bars = trades_of(advisor())[:200], moved(synthetic(BARS), int(hours * HOUR))
    with pytest.raises(InputError, match=f"--shift={hours}\\."):
        audited(trades, bars)
    shifted, plain = audited(trades, bars, hours), audited(trades)
    assert np.array_equal(shifted.signals["probability"], plain.signals["probability"])


@pytest.mark.parametrize("shift", [0, -2])
def test_a_clock_without_summer_time_is_named(shift):
    bars = synthetic(BARS)
    month = bars["time"].astype("M8[s]").astype("M8[M]").astype(int) % 12
    bars = moved(bars, -HOUR * (2 + ((month > 2) & (month < 10))))
    with pytest.raises(InputError, match="-3 h in some months and -2 in others"):
        audited(trades_of(advisor()), bars[np.append(True, np.diff(bars["time"]) > 0)], shift)


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_clock_that_changed_part_way_is_refused_with_the_period(hours):
    bars = synthetic(BARS).copy()
    bars["time"][slice(None, 3000) if hours < 0 else slice(-3000, None)] += hours * HOUR
    with pytest.raises(InputError, match=rf"From 20.* by \{hours:+} h, so one clock changed"):
        audited(trades_of(advisor()), bars)


def test_real_brokers_that_change_to_summer_time_in_other_weeks_are_told_apart():
    own, other = real_file("EURUSD_H1_2021-2026"), real_file("EURUSD_H1_2015-2022")
    deal = trades_of(advisor())[0].entry
    fills = [replace(deal, time=t, price=p) for t, p in own.bars[["time", "open"]].tolist()]
    with pytest.raises(InputError, match="From 2022-03-14 to 2022-03-25"):
        check_fills(fills, other)
    assert check_fills([fill for fill in fills if iso(fill.time) > "2022-04"], other).share > 0.95


def test_closing_by_an_opposite_position_is_no_edge():
    """The profit is booked on the later position, whose features have seen the move."""
    bars = synthetic(12_000, 1, 0.0)
    exchange = Exchange([feed(bars, SPEC)], int(bars["time"][0]))
    books = exchange.open_account(1e6)
    for index in range(400, len(bars) - 20, 20):
        for at, side in ((index, BUY), (index + 8, SELL)):
            exchange.wait(int(bars["time"][at]) - exchange.now)
            books.trade(Fill("EURUSD", side, 1.0, float(bars["open"][at])))
        books.close_by(*reversed(books.positions.values()))
    result = audited(group_deals(terminal_deals(books), 1.0).trades, bars).study.result

    assert (result["verdict"], result["p_value"] > 0.01) == ("not_ready", True)
    assert result["history"]["fills_that_fit"] == 1
    assert result["history"]["net_profit"] == round(books.balance - 1e6, 2)


def test_trades_whose_exits_were_guessed_are_never_ready():
    noise = np.random.RandomState(0)
    deals = [
        replace(deal, position_id=0, price_gain=deal.price_gain * noise.lognormal())
        for deal in terminal_deals(advisor().books)
    ]
    result = audited(group_deals(deals, 1.0).trades).study.result

    assert (result["verdict"], result["p_value"] < 0.01) == ("not_ready", True)
    assert "are guessed" in result["reasons"][-1]


def test_bars_of_another_market_or_scale_are_refused():
    trades, points = trades_of(advisor()), synthetic(BARS).copy()
    for name in ("open", "high", "low", "close"):
        points[name] *= 1e5
    for bars, cause in (
        (synthetic(BARS, seed=2, edge=0.0), "No shift"),
        (points, "multiplied by 100000"),
    ):
        with pytest.raises(InputError, match=cause):
            audited(trades, bars)


def test_one_symbol_and_one_magic_number_are_chosen():
    history = group_deals(terminal_deals(advisor().books)[:40], 1.0)
    first, second = history.trades[:2]
    gold = copy(first)
    gold.entry, second.entry = (
        replace(first.entry, symbol="XAUUSD.std"),
        replace(second.entry, magic=0),
    )
    history.trades.append(gold)
    history.notes["XAUUSD.std"] = []

    def chosen(symbol, magic):
        trades = of_magic(history, magic)
        (name,) = match_symbols(trades, [symbol], insist=False)
        return choose(history, trades, name, symbol).trades

    assert chosen("xauusd", None) == [gold]
    assert chosen("EURUSD", 0) == [second]
    for symbol, magic, cause in (
        ("EURUSD", None, "--magic"),
        ("EURUSD", 5, "has 77"),
        ("GOLD", 77, "--symbol"),
    ):
        with pytest.raises(InputError, match=cause):
            chosen(symbol, magic)


def test_the_terminal_and_its_saved_report_give_one_verdict(tmp_path, monkeypatch):
    terminal, bars = advisor(), saved(tmp_path, synthetic(BARS))
    report = save(tmp_path / "a&b.html", report_rows(terminal.books.deals))
    monkeypatch.setitem(sys.modules, "MetaTrader5", terminal)
    direct = tradesieve(tmp_path, "audit", "terminal", bars, "--magic", 77, "--json")
    from_file = tradesieve(tmp_path, "audit", report, bars, "--json", "--out", "audit.html")

    (one,), (two,) = (json.loads(run.stdout)["markets"] for run in (direct, from_file))
    assert one["verdict"] == two["verdict"] == "ready"
    assert one["strategy"]["total_r"] == pytest.approx(two["strategy"]["total_r"])
    # Only the terminal gives the first stops.
    assert one["copies"]["stops"]["program"] == two["copies"]["stops"]["unknown"] > 500
    assert two["history"]["all_deals_profit"] == round(terminal.books.balance - 1e6, 2)
    page = (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("a&amp;b", "READY", "1.5 ATR", " data-chart="))
    refused = tradesieve(tmp_path, "audit", report, bars, "--out", report)
    assert (refused.returncode, "is the report to be read" in refused.stderr) == (2, True)


def test_a_report_whose_profits_were_shuffled_shows_no_edge(tmp_path):
    rows = report_rows(advisor().books.deals)
    exits = [row for row in rows if row[4:5] == ["out"]]
    for row, profit in zip(
        exits, np.random.RandomState(0).permutation([r[10] for r in exits]), strict=True
    ):
        row[10] = profit
    run = tradesieve(
        tmp_path, "audit", save(tmp_path / "ea.csv", rows), saved(tmp_path, synthetic(BARS))
    )
    assert run.returncode == 0
    assert all(part in run.stdout for part in ("ea: NOT READY", "Profits do not follow"))
    assert "Do not follow" in run.stdout


def test_a_feature_that_looks_ahead_is_refused(tmp_path):
    code = "def peek(bars):\n    return bars['close'].shift(-1) - bars['close']\n"
    (tmp_path / "mine.py").write_text(code, encoding="utf-8")
    (tmp_path / "bot.yaml").write_text(
        "markets: [{symbol: EURUSD, timeframe: H1}]\n"
        "features: {extra: [{function: 'mine.py:peek', mirror: true, warm_up: 1}]}\n",
        encoding="utf-8",
    )
    report = save(tmp_path / "ea.csv", report_rows(advisor().books.deals))
    run = tradesieve(tmp_path, "audit", report, saved(tmp_path, synthetic(BARS)), "-c", "bot.yaml")
    assert (run.returncode, "looks ahead" in run.stderr) == (2, True), run.stderr


@pytest.mark.usefixtures("brief_check")
def test_the_settings_own_signal_plays_no_part(tmp_path):
    (tmp_path / "mine.py").write_text("def level(bars): return bars.close", encoding="utf-8")
    (tmp_path / "bot.yaml").write_text(
        "markets: [{symbol: EURUSD, timeframe: H1}]\n"
        "signal: {kind: python, function: 'gone.py:entries', warm_up: 5000}\n"
        "features: {extra: [{function: 'mine.py:level', mirror: false}]}\n",
        encoding="utf-8",
    )
    report = save(tmp_path / "ea.csv", report_rows(advisor().books.deals[:600]))
    bars = saved(tmp_path, synthetic(BARS))
    run = tradesieve(tmp_path, "audit", report, bars, "-c", "bot.yaml", "--json")

    (result,) = json.loads(run.stdout)["markets"]
    assert (result["history"]["without_bars"], result["ablation"][-1]["without"]) == (0, "level")


def test_a_real_report_fits_another_brokers_bars_only_on_its_own_clock():
    trades = group_deals(
        read_history(shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx")).deals, 1
    ).trades
    file = real_file("XAUUSD_H1_2021-2026")
    assert audited(trades, file=file).study.result["history"]["fills_that_fit"] > 0.95
    with pytest.raises(InputError, match="Drop --shift"):
        audited(trades, file=file, shift=1)


def test_a_simulated_home_with_no_account_is_refused(tmp_path):
    settings = "markets: [{symbol: EURUSD, timeframe: H1}]\nterminal: {simulated: true}\n"
    (tmp_path / "bot.yaml").write_text(settings, encoding="utf-8")
    bars = saved(tmp_path, synthetic(BARS))
    run = tradesieve(tmp_path, "audit", "terminal", bars, "-c", "bot.yaml")
    assert (run.returncode, "no trades yet" in run.stderr) == (2, True)
