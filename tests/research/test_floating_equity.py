"""Equity with its floating losses, against sums by hand and a real report's own figures."""

import json
from dataclasses import replace

import numpy as np
import pytest

from bot.config.market import Market
from bot.files.deals.history_file import StatedDrawdown
from bot.files.deals.reading import read_history
from bot.files.deals.trades import group_deals
from bot.market.account import DealKind
from bot.research.audit.risk import account_risk, hidden_risk
from bot.research.inputs import read_bar_file
from tests.research.markets import shared
from tests.research.programs import BUY, QUIET, SELL, bar_file, deal, history, position, risk_of

DIP = [(100, 100, 95, 95), (95, 95, 80, 90), (90, 102, 90, 102), (102, 102, 102, 102)]
WINNER = position(BUY, (0, 100), (3, 102))


def fall(risk):
    json.dumps(risk.figures, allow_nan=False)
    return risk.figures["equity_drawdown"], risk.figures["equity_drawdown_percent"]


def said(risk):
    return " ".join(risk.lines)


def test_a_winner_that_sat_through_a_dip_shows_it():
    risk = risk_of(history(WINNER), bar_file(*DIP))
    assert fall(risk) == (200, 20)
    assert risk.worst_r == pytest.approx([-200 / 30])
    assert risk.figures["equity_drawdown_time"].startswith("2024-03-05T01:")
    assert "fell 20.0% (200.00) from its peak, to a low on 2024-03-05" in said(risk)
    assert "The typical winner was 6.7 R behind first" in said(risk)
    assert "The bars cover all the trades" in said(risk)


def test_the_fall_counts_from_a_peak_that_only_floated():
    bars = bar_file((100, 125, 100, 125), (125, 125, 100, 100), QUIET)
    risk = risk_of(history(position(BUY, (0, 100), (2, 101))), bars)
    assert (fall(risk), risk.worst_r) == ((250, 20), [0])


def test_a_sell_is_valued_at_the_ask():
    bars = bar_file((100, 110, 100, 105), (105, 105, 98, 98), (98, 98, 98, 98), spread=0.5)
    risk = risk_of(history(position(SELL, (0, 100), (2, 98.5))), bars)
    assert fall(risk) == (105, 10.5)


def test_after_a_partial_close_only_the_rest_floats():
    trade = position(BUY, (0, 100), (1, 95, 1.5), (3, 102, 0.5), lots=2)
    risk = risk_of(history(trade), bar_file(*DIP))
    assert fall(risk) == (1.5 * 50 + 0.5 * 200, 17.5)
    assert risk.worst_r == pytest.approx([-175 / 60])


def test_a_netting_position_floats_with_all_its_lots_and_counts_in_r_of_the_first():
    added = [deal(DealKind.ENTRY, 0, BUY, 1, 100), deal(DealKind.ENTRY, 1, BUY, 2, 95)]
    risk = risk_of(history([*added, deal(DealKind.EXIT, 3, SELL, 3, 102, 160)]), bar_file(*DIP))
    assert fall(risk) == (200 + 300, 50)
    assert risk.worst_r == pytest.approx([-500 / 30])
    assert (risk.figures["most_lots"], risk.figures["most_positions"]) == (3, 1)


def test_a_reversals_loss_is_booked_once():
    deals = [
        deal(DealKind.ENTRY, 0, BUY, 1, 100),
        deal(DealKind.REVERSAL, 1, SELL, 2, 95, -50),
        deal(DealKind.EXIT, 2, BUY, 1, 90, 50),
    ]
    risk = risk_of(history(deals), bar_file((100, 100, 95, 95), (95, 95, 90, 90), DIP[2]))
    assert fall(risk) == (50, 5)
    assert risk.worst_r[1] == 0


def test_commission_counts_at_once_and_swap_builds_up():
    entry, out = position(BUY, (0, 100), (4, 110))
    trade = [replace(entry, net=-7, commission=7), replace(out, net=100 - 40)]
    bars = bar_file(*[(100, 100, 100, 100)] * 3, (110, 110, 110, 110), (110, 110, 110, 110))
    assert fall(risk_of(history(trade), bars))[0] == pytest.approx(7 + 30, abs=0.01)


def test_a_position_left_open_floats_until_the_history_ends():
    found = history(position(BUY, (0, 100)), position(BUY, (0, 100), (1, 95)))
    risk = risk_of(found, bar_file(*DIP))
    assert fall(risk) == (100, 10)
    assert risk.worst_r == pytest.approx([-50 / 30] * 2)


@pytest.mark.parametrize(
    ("candle", "trade", "behind"),
    [
        ((91, 101, 90, 101), position(BUY, (0.95, 100), (1, 101)), 0),
        ((100, 101, 90, 91), position(BUY, (0, 100), (0.05, 101)), 0),
        ((100, 101, 90, 101), position(BUY, (0.05, 100), (1, 101)), 100),
        ((100, 101, 90, 101), position(BUY, (0, 100), (0.95, 101)), 100),
        ((100, 101, 90, 99), position(BUY, (0, 100), (0.95, 97), reason="stop"), 30),
        ((100, 101, 90, 99), position(BUY, (0, 100), (0.95, 97), last_stop=97), 30),
        ((100, 110, 99, 101), position(SELL, (0, 100), (0.95, 103), reason="stop"), 30),
        ((100, 103, 90, 101), position(BUY, (0, 100), (0.95, 101), reason="stop"), 100),
    ],
    ids=[
        "low_before_a_late_entry",
        "low_after_an_early_exit",
        "low_after_an_early_entry",
        "low_before_a_late_exit",
        "low_beyond_the_stop",
        "low_beyond_a_stop_known_by_its_price",
        "high_beyond_a_sells_stop",
        "low_before_a_stop_moved_into_profit",
    ],
)
def test_a_bars_extreme_counts_only_if_it_likely_came_during_the_trade(candle, trade, behind):
    risk = risk_of(history(trade), bar_file(candle, (101, 101, 101, 101)))
    assert risk.worst_r == pytest.approx([-behind / 30])


def test_a_stop_rules_out_the_low_even_before_another_trades_fill():
    stopped = position(BUY, (0, 100), (0.95, 97), reason="stop")
    risk = risk_of(history(stopped, position(SELL, (0.9, 98))), bar_file((100, 100, 90, 99)))
    assert risk.worst_r[0] == pytest.approx(-1)


def test_a_high_beyond_the_target_makes_no_peak():
    trade = position(BUY, (0, 100), (0.95, 103), reason="target")
    assert fall(risk_of(history(trade), bar_file((100, 120, 100, 103)))) == (0, 0)


def test_it_says_how_deep_the_fall_could_have_been_within_a_bar():
    trade = position(BUY, (0.9, 100), (0.95, 101))
    risk = risk_of(history(trade), bar_file((91, 101, 90, 101)))
    assert fall(risk) == (0, 0)
    assert "could have been 10.0% (100.00)" in said(risk)
    assert "Most trades lasted less than a bar" in said(risk)


def test_a_withdrawal_is_no_loss():
    found = history(position(BUY, (0, 100), (2, 100)), money=[(-1, 1000), (1, -900)])
    assert fall(risk_of(found, bar_file(*[(100, 100, 100, 100)] * 3))) == (0, 0)


def test_a_deposit_does_not_make_up_for_a_loss():
    """It loses 5% of 1,000, is topped up to 1,500, and loses 10% of that."""
    found = history(WINNER, money=[(-1, 1000), (1, 550)])
    assert fall(risk_of(found, bar_file(*DIP))) == (200, pytest.approx(100 * (1 - 0.95 * 0.9)))


def test_a_cost_just_after_a_deposit_counts_against_the_new_balance():
    entry, out = position(BUY, (1.02, 100), (2, 100))
    trades = position(BUY, (0, 100), (0.5, 100)), [replace(entry, net=-10, commission=10), out]
    found = history(*trades, money=[(-1, 1), (1.01, 999)])
    assert fall(risk_of(found, bar_file(*[(100, 100, 100, 100)] * 3))) == (10, 1)


def test_with_no_starting_balance_the_fall_is_in_money_only():
    risk = risk_of(history(WINNER, money=[(2, 500)]), bar_file(*DIP))
    assert fall(risk) == (200, None)
    assert "no starting balance" in said(risk)


def test_a_fall_cannot_pass_the_whole_account():
    risk = risk_of(history(WINNER, money=[(-1, 150)]), bar_file(*DIP))
    assert fall(risk) == (200, 100)
    assert "That is the whole account" in said(risk)


def test_trades_before_the_bars_count_in_the_balance_only():
    risk = risk_of(history(position(BUY, (-500, 100), (-400, 200)), WINNER), bar_file(*DIP))
    assert fall(risk) == (200, 10)
    assert np.isnan(risk.worst_r).tolist() == [True, False]
    assert "cover only 2024-03-04 to 2024-03-05, so this leaves out 1 trade from" in said(risk)


@pytest.mark.parametrize("hour", [-500, 500])
def test_with_bars_of_another_period_only_the_lots_are_known(hour):
    risk = risk_of(history(position(BUY, (hour, 100), (hour + 1, 99), lots=0.3)))
    assert (fall(risk), risk.figures["most_lots"]) == ((None, None), 0.3)
    assert "floating losses are unknown" in said(risk)
    assert fall(account_risk([risk], history(WINNER))) == (None, None)


def test_the_shift_moves_the_trades_onto_the_bars():
    found = history(position(BUY, (-2, 100), (1, 102)))
    assert fall(risk_of(found, bar_file(*DIP), shift=2)) == (200, 20)


def test_lots_closed_as_others_open_are_not_counted_together():
    spans = [(0, 2, 1.0), (1, 3, 0.5), (2, 3, 1.2), (3, 3, 0.1)]
    found = history(*(position(BUY, (a, 100), (b, 100), lots=lots) for a, b, lots in spans))
    figures = risk_of(found).figures
    assert (figures["most_lots"], figures["most_positions"]) == (1.7, 2)
    assert figures["most_lots_time"] == "2024-03-05T02:00:00"


def test_symbols_on_one_account_fall_together():
    found = history(WINNER, position(BUY, (0, 100), (3, 102), lots=2, symbol="Y"))
    risks = [risk_of(found, bar_file(*DIP), symbol) for symbol in "XY"]
    assert [fall(risk) for risk in risks] == [(200, 20), (400, 40)]
    assert "other trades count in its balance" in said(risks[0])
    account = account_risk(risks, found)
    assert (fall(account), account.figures["most_lots"]) == ((600, 60), 3)
    assert "other trades" not in said(account)


def test_an_account_is_not_valued_while_a_position_is_beyond_its_bars():
    found = history(WINNER, position(SELL, (0, 100), (3, 102), symbol="Y"))
    risks = [risk_of(found, bar_file(*DIP)), risk_of(found, bar_file(DIP[0]), "Y")]
    assert fall(account_risk(risks, found))[0] < 100  # and not the 200 of X without its hedge


@pytest.mark.parametrize(
    ("money", "words"),
    [(600, "came before the bars begin. The account had recovered by"), (1260, "probably came")],
)
def test_a_deeper_stated_drawdown_is_dated_only_if_the_balance_passed_its_peak(money, words):
    stated = (StatedDrawdown("Relative", 60.0, money),)
    found = history(position(BUY, (-500, 100), (-400, 200)), WINNER, stated=stated)
    assert words in said(risk_of(found, bar_file(*DIP)))


def test_the_gold_grids_drawdown_is_the_one_that_mt5_states():
    found = read_history(shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx"))
    file = read_bar_file(shared("bars/XAUUSD_H1_2021-2026.csv"), None, None)
    trades = group_deals(found.deals, file.lot_value).trades
    risk = hidden_risk(trades, file, found, 0, Market(symbol="XAUUSD", timeframe="H1"))
    assert fall(risk) == (pytest.approx(9818, rel=0.04), pytest.approx(35.7, abs=1.5))
    assert "35.7% (9,818.00)" in said(risk)
    assert "fall of 70.23% came before the bars begin" in said(risk)
    # Its inputs say Grid=true, GridVolMult=1.1 and IgnoreSL=true.
    assert [line[:22] for line in risk.warnings] == [
        "It adds to losers: 186",
        "It trades with no stop",
    ]
