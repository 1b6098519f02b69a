"""How a trade ends, on tables worked by hand. `tables.py` says how to read them."""

import pytest

from tests.strategy.tables import QUIET, Table, Trade, assert_trades, both_sides

NAN = float("nan")
TRAIL = {"target_atr": None, "trail_atr": 1}
EVEN = {"break_even_atr": 1}
OPPOSITE = {"close_on_opposite": True}
UP = (998, 1012, 995, 1010)  # takes a trailing stop to 1002, and is far enough for break-even
HELD = Trade(1, 1000)


def ends(bar, price, reason, r, lucky=None):
    return Trade(1, 1000, bar, price, reason, r, lucky)


BRACKET = {
    "a_touch_of_the_stop_ends_it": (Table((998, 1003, 990, 998)), ends(1, 990, "stop", -1)),
    "a_touch_of_the_target_ends_it": (Table((998, 1020, 993, 998)), ends(1, 1020, "target", 2)),
    "a_tick_short_of_both_holds": (Table((998, 1019, 991, 998)), HELD),
    "both_in_one_bar_is_undecided_and_counts_as_the_stop": (
        Table(QUIET, (998, 1020, 990, 1019)),
        ends(2, 990, "stop", -1, lucky=2),
    ),
    "a_gap_through_the_stop_fills_at_the_open": (
        Table(QUIET, (975, 1030, 970, 1025)),
        ends(2, 975, "stop", -2.5),
    ),
    "an_open_at_the_stop_is_not_undecided": (
        Table(QUIET, (990, 1030, 990, 1025)),
        ends(2, 990, "stop", -1),
    ),
    "a_gap_through_the_target_fills_at_the_target": (
        Table(QUIET, (1030, 1035, 980, 985)),
        ends(2, 1020, "target", 2),
    ),
    "the_bracket_goes_round_the_entry_and_not_the_close": (
        Table((1008, 1012, 1000, 1005)),
        Trade(1, 1010, 1, 1000, "stop", -1),
    ),
    "a_stop_between_ticks_is_rounded_away": (
        Table((998, 1003, 988, 998), (998, 1003, 987, 998), risk={"stop_atr": 1.25}),
        ends(2, 987, "stop", -1),
    ),
    "no_target_lets_it_run": (
        Table((998, 1100, 995, 1090), risk={"target_atr": None, "max_bars": 9}),
        HELD,
    ),
}

FUNCTIONS_BRACKET = {
    "its_stop_sets_the_size_of_an_r": (
        Table((998, 1020, 985, 998), stop={0: 980}),
        ends(1, 1020, "target", 1),
    ),
    "its_target_replaces_that_of_risk": (
        Table((998, 1029, 995, 998), (998, 1030, 995, 998), target={0: 1030}),
        ends(2, 1030, "target", 3),
    ),
    "its_levels_stay_put_when_the_entry_gaps": (
        Table((1008, 1030, 1000, 1020), stop={0: 990}, target={0: 1030}),
        Trade(1, 1010, 1, 1030, "target", 1),
    ),
    "nan_is_the_stop_of_risk": (
        Table((998, 1003, 980, 998), stop={0: NAN}, target={0: 1005}),
        ends(1, 990, "stop", -1),
    ),
    "nan_is_the_target_of_risk": (
        Table((998, 1040, 996, 998), stop={0: 995}, target={0: NAN}),
        ends(1, 1020, "target", 4),
    ),
    "only_the_signals_bar_is_read": (
        Table(QUIET, (998, 1020, 991, 998), stop={0: 990, 1: 997}, target={1: 1001}),
        ends(2, 1020, "target", 2),
    ),
    "the_sides_own_stop_comes_before_the_shared_one": (
        Table((998, 1003, 970, 998), stop={0: 980}, stop_long={0: 995}, stop_short={0: 1010}),
        ends(1, 995, "stop", -1),
    ),
    "nan_in_the_sides_own_stop_leaves_the_shared_one": (
        Table((998, 1003, 970, 998), stop={0: 980}, stop_long={0: NAN}),
        ends(1, 980, "stop", -1),
    ),
}

DUE = {
    "a_rule_leaves_at_the_next_open": (
        Table(QUIET, (1004, 1009, 1001, 1008), exit_long={1: True}),
        ends(2, 1004, "rule", 0.4),
    ),
    "the_signals_own_bar_closes_nothing": (Table(QUIET, QUIET, exit_long={0: True}), HELD),
    "the_other_sides_rule_closes_nothing": (Table(QUIET, QUIET, exit_short={1: True}), HELD),
    "false_and_nan_close_nothing": (Table(QUIET, QUIET, QUIET, exit_long={1: False, 2: NAN}), HELD),
    "the_stop_in_a_rules_own_bar_comes_first": (
        Table((998, 1015, 990, 1012), (1012, 1013, 1011, 1012), exit_long={1: True}),
        ends(1, 990, "stop", -1),
    ),
    "an_open_beyond_the_stop_comes_before_an_exit": (
        Table(QUIET, (985, 1003, 980, 998), exit_long={1: True}),
        ends(2, 985, "stop", -1.5),
    ),
    "an_open_beyond_the_target_fills_there_though_an_exit_is_due": (
        Table(QUIET, (1030, 1035, 1025, 1030), exit_long={1: True}),
        ends(2, 1020, "target", 2),
    ),
    "an_exit_comes_before_all_that_its_bar_reaches": (
        Table(QUIET, (997, 1030, 980, 998), exit_long={1: True}),
        ends(2, 997, "rule", -0.3),
    ),
    "max_bars_of_one_leaves_at_the_second_open": (
        Table(QUIET, (1003, 1005, 999, 1000), risk={"max_bars": 1}),
        ends(2, 1003, "max_bars", 0.3),
    ),
    "max_bars_counts_bars_and_not_hours": (
        Table(QUIET, QUIET, QUIET, (1003, 1005, 999, 1000), risk={"max_bars": 3}, shut={2: 48}),
        ends(4, 1003, "max_bars", 0.3),
    ),
    "the_last_of_max_bars_can_reach_the_target": (
        Table(QUIET, (998, 1020, 995, 998), QUIET, risk={"max_bars": 2}),
        ends(2, 1020, "target", 2),
    ),
    "the_earlier_of_two_exits_counts": (
        Table(QUIET, QUIET, QUIET, risk={"max_bars": 1}, exit_long={2: True}),
        ends(2, 998, "max_bars", -0.2),
    ),
    # Bar 1 opens on Wednesday at 10:00.
    "flat_hours_leave_as_they_begin": (
        Table(QUIET, QUIET, (1005, 1030, 980, 998), risk={"flat_hours": ["Wed 12:00-14:00"]}),
        ends(3, 1005, "flat_hours", 0.5),
    ),
    "a_bar_partly_in_flat_hours_is_not_held": (
        Table(QUIET, (1005, 1030, 999, 999), QUIET, risk={"flat_hours": ["11:59-14:00"]}),
        ends(2, 1005, "flat_hours", 0.5),
    ),
    "flat_hours_that_end_at_the_entry_or_on_another_day_close_nothing": (
        Table(QUIET, QUIET, QUIET, risk={"flat_hours": ["08:00-10:00", "Thu 10:00-14:00"]}),
        HELD,
    ),
    "flat_hours_while_the_market_was_shut_leave_when_it_opens": (
        Table(QUIET, (994, 999, 993, 998), risk={"flat_hours": ["Wed 12:00-13:00"]}, shut={2: 5}),
        ends(2, 994, "flat_hours", -0.6),
    ),
}

MOVING = {
    "a_trail_follows_the_high_from_the_close_on": (
        Table(UP, (1010, 1011, 1002, 1005), risk=TRAIL),
        ends(2, 1002, "trailing_stop", 0.2),
    ),
    "a_tick_short_of_the_trail_holds": (Table(UP, (1010, 1011, 1003, 1005), risk=TRAIL), HELD),
    "a_trail_does_not_move_inside_a_bar": (
        Table(UP, (1010, 1040, 1002, 1035), risk=TRAIL),
        ends(2, 1002, "trailing_stop", 0.2),
    ),
    "a_trail_never_loosens": (
        Table(UP, (1006, 1007, 1003, 1004), (1004, 1005, 995, 996), risk=TRAIL),
        ends(3, 1002, "trailing_stop", 0.2),
    ),
    "a_trail_looser_than_the_first_stop_leaves_it": (
        Table(UP, (1010, 1011, 980, 985), risk=TRAIL | {"trail_atr": 3}),
        ends(2, 990, "stop", -1),
    ),
    "a_trail_ignores_the_high_of_the_signals_bar": (
        Table((998, 999, 991, 998), (998, 999, 991, 998), risk=TRAIL),
        HELD,
    ),
    "a_trail_keeps_the_atr_of_the_signal_and_r_the_first_risk": (
        Table((998, 1140, 995, 1138), (1138, 1139, 1100, 1105), risk=TRAIL),
        ends(2, 1130, "trailing_stop", 13),
    ),
    "a_trail_between_ticks_is_rounded_away": (
        Table(UP, (1010, 1011, 995, 996), risk=TRAIL | {"trail_atr": 0.75}),
        ends(2, 1004, "trailing_stop", 0.4),
    ),
    "a_gap_through_a_trail_fills_at_the_open": (
        Table(UP, (996, 1011, 995, 1005), risk=TRAIL),
        ends(2, 996, "trailing_stop", -0.4),
    ),
    "a_gap_through_the_old_stop_too_is_that_stops": (
        Table(UP, (985, 1011, 980, 1005), risk=TRAIL),
        ends(2, 985, "stop", -1.5),
    ),
    "a_trail_moved_past_the_close_fills_at_the_open_and_not_at_its_level": (
        Table((998, 1030, 995, 1005), (1005, 1025, 1004, 1022), risk=TRAIL),
        ends(2, 1005, "trailing_stop", 0.5),
    ),
    "a_trail_moved_past_the_close_holds_if_the_next_bar_opens_clear": (
        Table((998, 1030, 995, 1005), (1021, 1025, 1021, 1022), risk=TRAIL),
        HELD,
    ),
    "a_trail_and_the_target_in_one_bar_is_undecided": (
        Table(UP, (1010, 1020, 1002, 1015), risk={"trail_atr": 1}),
        ends(2, 1002, "trailing_stop", 0.2, lucky=2),
    ),
    "break_even_moves_the_stop_to_the_entry": (
        Table((998, 1010, 995, 1005), (1005, 1006, 995, 996), risk=EVEN),
        ends(2, 1000, "break_even", 0),
    ),
    "break_even_must_be_ahead_after_the_spread": (
        Table((998, 1009, 995, 1005), (1005, 1006, 990, 996), risk=EVEN),
        ends(2, 990, "stop", -1),
    ),
    "break_even_does_not_save_the_bar_that_earns_it": (
        Table((998, 1015, 990, 1012), risk=EVEN),
        ends(1, 990, "stop", -1),
    ),
    "break_even_past_the_close_loses_at_the_open": (
        Table((998, 1010, 993, 994), (994, 1005, 993, 1004), risk=EVEN),
        ends(2, 994, "break_even", -0.6),
    ),
    "break_even_lasts": (
        Table(UP, (1004, 1005, 1001, 1002), (1002, 1003, 995, 996), risk=EVEN),
        ends(3, 1000, "break_even", 0),
    ),
    "a_trail_goes_on_from_break_even": (
        Table(UP, (1010, 1011, 995, 996), risk=TRAIL | EVEN),
        ends(2, 1002, "trailing_stop", 0.2),
    ),
    "break_even_overtakes_a_wide_trail": (
        Table(UP, (1010, 1011, 985, 996), risk=EVEN | {"trail_atr": 2}),
        ends(2, 1000, "break_even", 0),
    ),
    "a_functions_trail_counts_from_the_next_bar": (
        Table(QUIET, (998, 1003, 995, 998), trail_long={1: 995}),
        ends(2, 995, "trailing_stop", -0.5),
    ),
    "a_functions_trail_on_the_signals_bar_moves_nothing": (
        Table(QUIET, QUIET, trail_long={0: 995}),
        HELD,
    ),
    "a_functions_trail_outlasts_nan_and_a_looser_one": (
        Table(UP, *[(1010, 1011, 1006, 1010)] * 2, QUIET, trail_long={1: 1005, 2: NAN, 3: 980}),
        ends(4, 998, "trailing_stop", -0.2),
    ),
    "a_functions_trail_beyond_the_target_gains_nothing": (
        Table(QUIET, (998, 1060, 995, 1055), trail_long={1: 1050}),
        ends(2, 998, "trailing_stop", -0.2),
    ),
    "the_other_sides_trail_moves_nothing": (Table(QUIET, QUIET, trail_short={1: 996}), HELD),
    "the_tighter_of_two_trails_counts": (
        Table(UP, (1010, 1011, 995, 996), risk=TRAIL, trail_long={1: 1006}),
        ends(2, 1006, "trailing_stop", 0.6),
    ),
}

FINER = {
    "ticks_show_that_the_target_came_first": (
        Table(QUIET, [998, 1023, 985, 998]),
        ends(2, 1020, "target", 2),
    ),
    "ticks_show_that_the_stop_came_first_and_fill_it_at_their_price": (
        Table(QUIET, [998, 987, 1023, 998]),
        ends(2, 987, "stop", -1.3),
    ),
    "finer_bars_show_that_the_target_came_first": (
        Table(QUIET, [(998, 1023, 995, 1010), (1010, 1011, 985, 998)]),
        ends(2, 1020, "target", 2),
    ),
    "a_finer_bar_that_reaches_both_stays_undecided": (
        Table(QUIET, [QUIET, (998, 1023, 985, 998)]),
        ends(2, 990, "stop", -1, lucky=2),
    ),
    "a_trail_waits_for_the_close_on_ticks_too": (
        Table([998, 1015, 1001, 1010], [1010, 1030, 1006, 1005, 1020], risk=TRAIL),
        ends(2, 1005, "trailing_stop", 0.5),
    ),
    "an_exit_takes_the_first_tick": (
        Table(QUIET, [1004, 1025, 985, 998], exit_long={1: True}),
        ends(2, 1004, "rule", 0.4),
    ),
}

CASES = BRACKET | FUNCTIONS_BRACKET | DUE | MOVING | FINER


@both_sides
@pytest.mark.parametrize(("table", "trade"), CASES.values(), ids=CASES)
def test_a_trade_ends_as_worked_by_hand(table, trade, side):
    assert_trades(table, side, trade)


# A buy is quoted at 1000 and filled at 1001. Commission takes 2 more, and 1 R is still 10.
COSTS = {"slippage_points": 1, "commission_per_lot": 2}
FALL = (1010, 1011, 980, 985)
WITH_COSTS = {
    "stop": (Table(UP, FALL, costs=COSTS), 989, -1.4),
    "target": (Table(UP, (1010, 1025, 1005, 1022), costs=COSTS), 1020, 1.7),
    "trailing_stop": (Table(UP, FALL, costs=COSTS, risk=TRAIL), 1001, -0.2),
    "break_even": (Table(UP, FALL, costs=COSTS, risk=EVEN), 1000, -0.3),
    "rule": (Table(UP, FALL, costs=COSTS, exit_long={1: True}), 1009, 0.6),
    "max_bars": (Table(UP, FALL, costs=COSTS, risk={"max_bars": 1}), 1009, 0.6),
    "flat_hours": (Table(UP, FALL, costs=COSTS, risk={"flat_hours": ["11:00-12:00"]}), 1009, 0.6),
    "opposite_signal": (Table(UP, FALL, costs=COSTS, risk=OPPOSITE, side={0: 1, 1: -1}), 1009, 0.6),
}


@both_sides
@pytest.mark.parametrize("reason", WITH_COSTS)
def test_every_exit_pays_commission_and_all_but_the_target_slip(reason, side):
    table, price, r = WITH_COSTS[reason]
    trade = Trade(1, 1001, 2, price, reason, r)

    assert table.shadows(side)[0] == trade
    assert table.account(side)[0][0] == trade


@both_sides
@pytest.mark.parametrize(("shut", "r"), [(12, -0.2), (13, -0.5), (37, -0.6)])
def test_an_exit_at_the_open_pays_swap_for_the_nights_before_it(shut, r, side):
    """It leaves on Wednesday at 23:00, or at midnight: that night counts thrice, the next once."""
    table = Table(QUIET, QUIET, risk={"max_bars": 1}, costs={"swap_points": 1}, shut={2: shut})

    assert_trades(table, side, ends(2, 998, "max_bars", r))


@both_sides
@pytest.mark.parametrize("first", [990, 985, 1018, 1025])
def test_an_entry_already_past_the_functions_stop_or_target_has_no_result(first, side):
    table = Table((first, 1040, 960, 998), QUIET, stop={0: 990}, target={0: 1020})

    assert table.shadows(side) == [Trade(1, first + 2)]
    assert table.account(side) == ([], ["stops_too_close"])


@both_sides
def test_an_opposite_signal_reverses_at_one_open_with_room_for_one_position(side):
    rows = QUIET, (1004, 1006, 997, 998), (998, 999, 980, 985)
    table = Table(*rows, risk=OPPOSITE, side={0: 1, 1: -1})
    sell = Trade(2, 1004, 3, 984, "target", 2, side=-1)

    assert_trades(table, side, ends(2, 1004, "opposite_signal", 0.4), sell)


@both_sides
def test_an_opposite_signal_closes_nothing_unless_asked_to(side):
    table = Table(QUIET, QUIET, QUIET, side={0: 1, 1: -1})

    assert table.account(side) == ([HELD], ["max_positions"])


@both_sides
def test_an_opposite_signal_closes_a_trade_even_if_it_may_not_enter(side):
    risk = OPPOSITE | {"trading_hours": ["10:00-11:00"]}
    table = Table(QUIET, QUIET, risk=risk, side={0: 1, 1: -1})

    closed = ends(2, 998, "opposite_signal", -0.2)
    assert table.account(side) == ([closed], ["outside_trading_hours"])


@both_sides
def test_one_rule_closes_every_trade_of_its_side_but_the_one_that_it_signals(side):
    risk, signals = OPPOSITE | {"max_positions": 3}, {0: 1, 1: 1, 2: 1}
    table = Table(QUIET, QUIET, QUIET, QUIET, risk=risk, side=signals, exit_long={2: True})
    first = ends(3, 998, "rule", -0.2)

    assert_trades(table, side, first, first._replace(entry_bar=2), Trade(3, 1000))


@both_sides
def test_a_stop_inside_a_bar_makes_no_room_at_that_bars_open(side):
    table = Table(QUIET, (998, 1003, 985, 998), side={0: 1, 1: 1})

    assert table.account(side) == ([ends(2, 990, "stop", -1)], ["max_positions"])


@both_sides
def test_no_position_opens_in_a_bar_that_is_partly_in_flat_hours(side):
    table = Table(QUIET, QUIET, risk={"flat_hours": ["10:30-10:45"]})

    assert table.account(side) == ([], ["flat_hours"])
