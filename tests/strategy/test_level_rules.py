"""Entries at a level, on tables worked by hand. `tables.py` says how to read them."""

import pytest

from tests.strategy.tables import QUIET, Table, Trade, assert_trades, both_sides

TRAIL = {"target_atr": None, "trail_atr": 1}


def breakout(*rows, **rest):
    """Buy at 1010, which a bid of 1008 reaches. The stop is at 1000 and the target at 1030."""
    return Table(*rows, buy_at={0: 1010}, **rest)


def pullback(*rows, **rest):
    """Buy at 990, which a bid of 987 goes through. The stop is at 980 and the target at 1010."""
    return Table(*rows, buy_at={0: 990}, **rest)


def either(*rows, **rest):
    """Buy at 1010 or sell at 990, each with its stop at the other: 1 R is 20."""
    levels = {"buy_at": {0: 1010}, "sell_at": {0: 990}}
    return Table(*rows, stop_long={0: 990}, stop_short={0: 1010}, **levels, **rest)


def wide(*rows, **rest):
    """Buy at 1010 or sell at 990, with stops 50 away, and leave after a bar."""
    levels = {"buy_at": {0: 1010}, "sell_at": {0: 990}}
    risk = {"stop_atr": 5, "target_atr": None, "max_bars": 1}
    return Table(*rows, **levels, **{"risk": risk} | rest)


def flat(price):
    return (price,) * 4


BREAKOUTS = {
    "a_breakout_fills_when_the_ask_touches_it": (
        breakout((1002, 1008, 1001, 1005)),
        Trade(1, 1010),
    ),
    "a_tick_short_of_a_breakout_is_no_trade": (breakout((998, 1007, 993, 1005)),),
    "a_level_lasts_for_one_bar": (breakout(QUIET, (998, 1040, 995, 1035)),),
    "a_level_that_is_repeated_lasts_on": (
        Table(QUIET, (1002, 1040, 1001, 1035), buy_at={0: 1010, 1: 1010}),
        Trade(2, 1010, 2, 1030, "target", 2),
    ),
    "a_gap_past_a_breakout_fills_at_the_open": (
        breakout((1015, 1040, 1012, 1035)),
        Trade(1, 1017, 1, 1037, "target", 2),
    ),
    "a_gap_past_a_breakout_widens_the_risk_to_the_functions_stop": (
        breakout((1018, 1045, 1012, 1035), stop={0: 1000}),
        Trade(1, 1020, 1, 1040, "target", 1),
    ),
    "a_breakout_between_ticks_is_rounded_away": (
        Table((1002, 1009, 1002, 1005), buy_at={0: 1010.2}),
        Trade(1, 1011),
    ),
    "a_breakouts_target_must_have_come_after_the_fill": (
        breakout((1002, 1030, 1001, 1005)),
        Trade(1, 1010, 1, 1030, "target", 2),
    ),
    "a_breakouts_stop_counts_though_it_may_have_come_before_the_fill": (
        breakout((998, 1015, 995, 1012), (1012, 1030, 1011, 1025)),
        Trade(1, 1010, 1, 1000, "stop", -1, lucky=2),
    ),
    "a_close_beyond_a_breakouts_stop_leaves_no_doubt": (
        breakout((998, 1015, 990, 992)),
        Trade(1, 1010, 1, 1000, "stop", -1),
    ),
    "a_breakouts_stop_and_target_in_one_bar_count_as_the_stop": (
        breakout((1002, 1035, 995, 1033)),
        Trade(1, 1010, 1, 1000, "stop", -1, lucky=2),
    ),
    "a_breakout_trails_from_its_bars_high": (
        breakout((1002, 1025, 1001, 1020), (1020, 1021, 1010, 1012), risk=TRAIL),
        Trade(1, 1010, 2, 1015, "trailing_stop", 0.5),
    ),
    "max_bars_counts_the_entry_bar": (
        breakout((1002, 1015, 1001, 1012), flat(1013), risk={"max_bars": 1}),
        Trade(1, 1010, 2, 1013, "max_bars", 0.3),
    ),
    "a_rule_on_the_entry_bar_counts_and_one_on_the_signals_bar_does_not": (
        breakout((1002, 1015, 1001, 1012), flat(1013), exit_long={0: True, 1: True}),
        Trade(1, 1010, 2, 1013, "rule", 0.3),
    ),
    "a_level_pays_slippage_and_commission": (
        breakout((1002, 1030, 1001, 1005), costs={"slippage_points": 1, "commission_per_lot": 2}),
        Trade(1, 1011, 1, 1030, "target", 1.7),
    ),
    "side_wins_over_the_levels_of_its_bar": (
        Table((998, 1020, 993, 998), side={0: 1}, buy_at={0: 1010}, sell_at={0: 995}),
        Trade(1, 1000, 1, 1020, "target", 2),
    ),
    "a_side_of_zero_leaves_the_level": (
        breakout((1002, 1008, 1001, 1005), side={0: 0}),
        Trade(1, 1010),
    ),
}

PULLBACKS = {
    "a_touch_of_a_pullback_is_no_trade": (pullback((998, 1003, 988, 998)),),
    "a_pullback_fills_at_its_level_once_the_ask_goes_through": (
        pullback((998, 1003, 987, 998)),
        Trade(1, 990),
    ),
    "a_pullback_between_ticks_is_rounded_away": (
        Table((998, 1003, 985, 998), buy_at={0: 990.8}),
        Trade(1, 990),
    ),
    "an_open_at_a_pullback_is_only_a_touch": (pullback((988, 1003, 988, 998)),),
    "a_gap_past_a_pullback_fills_at_the_open_and_all_its_bar_counts": (
        pullback((983, 1005, 980, 990)),
        Trade(1, 985, 1, 1005, "target", 2),
    ),
    "a_pullbacks_stop_must_have_come_after_the_fill": (
        pullback((998, 1003, 980, 998)),
        Trade(1, 990, 1, 980, "stop", -1),
    ),
    "a_pullbacks_target_does_not_count_if_it_may_have_come_first": (
        pullback((998, 1015, 985, 1000), (1000, 1001, 975, 978)),
        Trade(1, 990, 2, 980, "stop", -1, lucky=2),
    ),
    "an_open_beyond_a_pullbacks_target_came_before_the_fill": (
        pullback((1015, 1016, 985, 1000)),
        Trade(1, 990),
    ),
    "a_close_at_a_pullbacks_target_came_after_the_fill": (
        pullback((998, 1015, 985, 1010)),
        Trade(1, 990, 1, 1010, "target", 2),
    ),
    "a_pullbacks_stop_and_target_in_one_bar_count_as_the_stop": (
        pullback((998, 1015, 975, 1012)),
        Trade(1, 990, 1, 980, "stop", -1, lucky=2),
    ),
    "a_pullback_trails_from_its_bars_close": (
        pullback((998, 1009, 985, 995), (995, 996, 982, 983), risk=TRAIL),
        Trade(1, 990, 2, 985, "trailing_stop", -0.5),
    ),
    "a_pullbacks_high_earns_no_break_even": (
        pullback((998, 1009, 985, 995), (995, 996, 975, 983), risk={"break_even_atr": 1}),
        Trade(1, 990, 2, 980, "stop", -1),
    ),
    "a_pullback_filled_at_the_open_trails_from_the_high": (
        pullback((983, 1000, 980, 995), (995, 996, 982, 983), risk=TRAIL),
        Trade(1, 985, 2, 990, "trailing_stop", 0.5),
    ),
}

BOTH = {
    "one_level_of_two_takes_its_own_stop_and_target": (
        either((998, 1003, 945, 950), target_long={0: 1030}, target_short={0: 950}),
        Trade(1, 990, 1, 950, "target", 2, side=-1),
    ),
    "both_levels_count_as_the_sell_if_that_is_worse": (
        wide((998, 1015, 985, 1012), flat(1013)),
        Trade(1, 990, 2, 1015, "max_bars", -0.5, lucky=0.06, side=-1),
    ),
    "both_levels_count_as_the_buy_if_that_is_worse": (
        wide((998, 1015, 985, 986), flat(985)),
        Trade(1, 1010, 2, 985, "max_bars", -0.5, lucky=0.06),
    ),
    "an_open_past_one_level_cancels_the_other": (
        wide((1013, 1015, 985, 1012), flat(1020)),
        Trade(1, 1015, 2, 1020, "max_bars", 0.1),
    ),
    "of_two_levels_on_one_side_of_the_open_the_nearer_comes_first": (
        Table((1002, 1030, 1001, 1025), buy_at={0: 1010}, sell_at={0: 1015}),
        Trade(1, 1010, 1, 1030, "target", 2),
    ),
}

FINER = {
    "a_breakout_fills_at_the_first_tick_past_it": (
        breakout([998, 1007, 1011, 1015]),
        Trade(1, 1013),
    ),
    "ticks_show_that_the_low_came_before_a_breakout": (
        breakout([998, 990, 1008, 1031]),
        Trade(1, 1010, 1, 1030, "target", 2),
    ),
    "ticks_show_that_the_low_came_after_a_breakout": (
        breakout([998, 1008, 999, 1031]),
        Trade(1, 1010, 1, 999, "stop", -1.1),
    ),
    "finer_bars_show_that_the_low_came_before_a_breakout": (
        breakout([(998, 1004, 990, 1003), (1003, 1031, 1002, 1025)]),
        Trade(1, 1010, 1, 1030, "target", 2),
    ),
    "the_finer_bar_of_a_fill_can_be_undecided": (
        breakout([QUIET, (998, 1015, 995, 1012), (1012, 1031, 1011, 1025)]),
        Trade(1, 1010, 1, 1000, "stop", -1, lucky=2),
    ),
    "a_tick_that_touches_a_pullback_is_no_trade": (pullback([998, 988, 1015]),),
    "ticks_show_that_the_high_came_after_a_pullback": (
        pullback([998, 987, 1015, 1000]),
        Trade(1, 989, 1, 1009, "target", 2),
    ),
    "ticks_show_that_the_high_came_before_a_pullback": (
        pullback([998, 1015, 987, 1000]),
        Trade(1, 989),
    ),
    "a_pullback_trails_from_its_bars_close_on_ticks_too": (
        pullback([998, 987, 1009, 995], (995, 996, 982, 983), risk=TRAIL),
        Trade(1, 989, 2, 985, "trailing_stop", -0.4),
    ),
    "ticks_show_that_the_better_level_came_first": (
        wide([998, 1008, 985, 1012], flat(1015)),
        Trade(1, 1010, 2, 1015, "max_bars", 0.1),
    ),
    "the_first_level_cancels_the_other_even_once_it_is_stopped": (
        either([998, 1008, 990, 940]),
        Trade(1, 1010, 1, 990, "stop", -1),
    ),
}

CASES = BREAKOUTS | PULLBACKS | BOTH | FINER


@both_sides
@pytest.mark.parametrize("name", CASES)
def test_a_level_trades_as_worked_by_hand(name, side):
    table, *trades = CASES[name]

    assert_trades(table, side, *trades)


@pytest.mark.parametrize(("side", "close"), [(1, 998), (-1, 1000)], ids=["buy", "sell"])
def test_a_level_equal_to_the_close_is_a_breakout(side, close):
    """A close is a bid, which the mirror of a sell shows as an ask."""
    table = Table((1003, 1006, 1002, 1005), buy_at={0: close})

    assert_trades(table, side, Trade(1, 1005))


@both_sides
@pytest.mark.parametrize(
    ("table", "entry"),
    [
        (breakout((1030, 1040, 1025, 1035), target={0: 1030}), 1032),
        (pullback((975, 1015, 970, 1012), stop={0: 980}), 977),
    ],
    ids=["target", "stop"],
)
def test_a_gap_past_a_level_and_the_functions_bracket_has_no_result(table, entry, side):
    assert table.shadows(side) == [Trade(1, entry)]
    assert table.account(side) == ([], ["stops_too_close"])


@both_sides
def test_both_levels_of_a_range_in_one_bar_lose_one_r_once(side):
    (trade,) = either((998, 1015, 985, 998)).shadows(side)

    assert (trade.exit_bar, trade.reason, trade.r) == (1, "stop", -1)


@both_sides
@pytest.mark.parametrize("fall", [(998, 999, 970, 975), [998, 995, 970, 975]], ids=["bar", "ticks"])
def test_a_stop_at_the_opposite_level_reverses_with_room_for_one_position(fall, side):
    table = Table(QUIET, fall, side={0: 1}, sell_at={1: 995}, trail_long={1: 995})
    buy = Trade(1, 1000, 2, 995, "trailing_stop", -0.5)

    assert_trades(table, side, buy, Trade(2, 995, 2, 975, "target", 2, side=-1))


@both_sides
def test_a_level_reached_before_the_stop_finds_no_room(side):
    table = Table(QUIET, (998, 999, 970, 975), side={0: 1}, sell_at={1: 991})

    assert table.account(side) == ([Trade(1, 1000, 2, 990, "stop", -1)], ["max_positions"])


@both_sides
def test_the_opposite_level_reached_alone_is_an_opposite_signal(side):
    rows = QUIET, (998, 999, 994, 996), flat(997)
    table = Table(*rows, side={0: 1}, sell_at={1: 995}, risk={"close_on_opposite": True})

    closed = Trade(1, 1000, 3, 997, "opposite_signal", -0.3)
    assert table.account(side) == ([closed], ["max_positions"])


@both_sides
@pytest.mark.parametrize("bar", [(998, 999, 996, 997), (998, 1009, 994, 997)], ids=["none", "both"])
def test_neither_level_or_both_are_no_opposite_signal(bar, side):
    levels = {"buy_at": {1: 1010}, "sell_at": {1: 995}}
    table = Table(QUIET, bar, flat(997), side={0: 1}, **levels, risk={"close_on_opposite": True})

    assert table.shadows(side)[0] == Trade(1, 1000)


@both_sides
@pytest.mark.parametrize(("high", "stays_open"), [(1004, True), (1005, False)])
def test_an_opposite_level_between_two_ticks_is_rounded_as_its_entry_is(high, stays_open, side):
    rows = QUIET, (1000, high, 1000, 1001), flat(1001)
    table = Table(*rows, side={0: 1}, sell_at={1: 1003.4}, risk={"close_on_opposite": True})

    assert (table.shadows(side)[0] == Trade(1, 1000)) == stays_open


@both_sides
def test_a_level_is_taken_on_a_bar_only_if_all_of_it_is_in_trading_hours(side):
    risk = {"trading_hours": ["10:00-10:45"]}
    on_a_bar, on_ticks = (1002, 1008, 1001, 1005), [1002, 1001, 1008, 1005]

    assert breakout(on_a_bar, risk=risk).account(side) == ([], ["outside_trading_hours"])
    assert breakout(on_ticks, risk=risk).account(side) == ([Trade(1, 1010)], [])


@both_sides
def test_the_worse_of_two_levels_has_no_result_until_both_have_ended(side):
    """The buy takes a small profit at once. The sell is well ahead, and is stopped later."""
    rows = (998, 1015, 965, 970), flat(970), (970, 1045, 969, 1040)
    table = wide(*rows, target_long={0: 1012}, risk={"stop_atr": 5, "target_atr": 9})

    assert [trade.r for trade in table.shadows(side)] == [-1]
    assert [trade.r for trade in table.shadows(side, closed=3)] == [None]
