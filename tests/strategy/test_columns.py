"""A strategy's columns as users write them: what is taken, and what is refused with its fix."""

import re

import numpy as np
import pytest

from bot.config.market import Market
from bot.market.timeframes import readable_time
from bot.strategy import lookahead
from bot.strategy.columns import NAMES, column_names
from bot.strategy.functions import FunctionError
from tests.strategy.users import written
from tests.world import generated

BARS = generated(4600)
SHORT = BARS[:500]
HOURS = SHORT["time"] // 3600 % 24
BUYS, SELLS = ([at for at in range(300, 500) if HOURS[at] == hour] for hour in (10, 15))
FIRST_BUY, FIRST_SELL = (readable_time(SHORT["time"][at[0]]) for at in (BUYS, SELLS))
RARE = 3338  # at 10:00

# It buys at 10:00 and sells at 15:00.
SOURCE = f"""
import numpy as np
import pandas as pd

def f(bars):
    hour, close = bars.time // 3600 % 24, bars.close
    buy, sell, times = hour == 10, hour == 15, pd.to_datetime(bars.time, unit="s")
    side = buy.astype(int) - sell.astype(int)
    stop, target = close - side * 0.01, close + side * 0.01
    frame = pd.DataFrame(dict(side=side, stop=stop))
    rare, has_next = bars.time == {BARS["time"][RARE]}, close.shift(-1) > 0
    return """


@pytest.fixture
def market(tmp_path):
    def make(expression, **risk):
        signal = {"kind": "python", "function": written(tmp_path, SOURCE + expression, "f")}
        return Market(symbol="EURUSD", timeframe="H1", signal=signal, risk=risk)

    return make


def signals(market):
    names = column_names(market.strategy.entries(SHORT))
    return market.with_columns(names).strategy.find_signals(SHORT)


@pytest.mark.parametrize(
    "expression",
    [
        "frame",
        "frame.convert_dtypes()",
        "frame.astype(object)",
        "frame.set_index(times)",
        "frame.set_index(bars.time)",
        "frame.set_index(hour)",
        "frame.set_index(times).tz_localize('UTC').tz_convert('Asia/Tokyo')",
        "frame.groupby(bars.time // 86400).apply(lambda day: day)",
        "frame[side != 0].reindex(bars.index)",
        "frame[side != 0].reindex(bars.index).convert_dtypes()",
        "frame.to_dict('list')",
        "dict(side=side.to_numpy(), stop=tuple(stop))",
        "dict(side=[s or None for s in side], stop=stop)",
        "dict(side=[s or pd.NA for s in side], stop=stop.astype(object).where(side != 0, pd.NA))",
        "dict(side=np.ma.masked_where(side == 0, side + (side == 0)), stop=stop)",
        "dict(side=side, stop=np.where(side, stop, 0))",
        "dict(side=side, stop=stop.where(side != 0).ffill())",
        "dict(side=side, stop_long=close - 0.01, stop_short=close + 0.01)",
        "dict(side=side, stop=close - 0.01, stop_short=close + 0.01)",
        "frame.assign(stop=stop.where(bars.index >= 300, -1), trail_long=(bars.index >= 300) * 1.)",
        "frame.assign(trail_long=close.rolling(200).min(), trail_short=np.inf)",
        "frame.assign(exit_long=sell.shift(1), exit_short=buy.astype('boolean').shift(1))",
        "dict(frame, target=None, target_long=pd.NA, buy_at=np.nan, exit_long=False, exit_short=0)",
    ],
)
def test_every_usual_way_to_write_columns_gives_the_same_signals(market, expression):
    found = signals(market(expression))

    assert (found.bar[found.side > 0].tolist(), found.bar[found.side < 0].tolist()) == (BUYS, SELLS)
    assert found.stop == pytest.approx(SHORT["close"][found.bar] - found.side * 0.01)
    assert np.isnan([found.target, found.level]).all()


@pytest.mark.parametrize("side", ["buy", "buy.astype('boolean').where(buy)", "list(buy)"])
def test_true_is_a_buy_and_one_price_stands_for_every_bar(market, side):
    found = signals(market(f"dict(side={side}, target=2)"))

    assert (found.bar.tolist(), set(found.side), set(found.target)) == (BUYS, {1}, {2})


MISTAKES = {
    "frame.assign(Stop_Long=stop)": "unknown column, 'Stop_Long' (did you mean stop_long?)",
    "bars.assign(side=side)": "unknown column, 'time'*Return only some of side, buy_at",
    "pd.concat([side, stop], axis=1)": "unknown column, ",
    "pd.concat([frame, frame.stop], axis=1)": "the column stop twice",
    "dict(stop=stop)": "no column that enters a trade",
    "{}": "no column that enters a trade",
    "side, stop": "shape (2, 500) for 500 bars*several columns as a dict",
    "dict(side=side.map({1: 'buy', -1: 'sell'}))": "not numbers in side",
    "dict(side=side, stop=stop.to_numpy()[1:])": "shape (499,) in stop for 500 bars",
    "frame.iloc[20:]": "480 rows in side for 500 bars*lacks the bar of 2009-12-10 08:00*dropna",
    "dict(side=side, stop=stop[~buy])": "rows in stop for 500*lacks the bar of 2009-12-10 10:00",
    "frame.set_index(times)[1:]": "499 rows in side for 500*lacks the bar of 2009-12-10 08:00",
    "frame.set_index(frame.index + 1)": "index 1 in side, on the bar of 2009-12-10 08:00*shift(1)",
    "frame.set_index(times).shift(1, freq='h')": "index 2009-12-10 09:00:00 in side*shift(1)",
    "dict(side=side, stop=stop[::-1])": "index 499 in stop*the order of the bars",
    "dict(side=side + buy)": f"2 in side, on the bar of {FIRST_BUY}*+1, -1 or 0",
    "frame.assign(exit_long=side)": f"-1 in exit_long, on the bar of {FIRST_SELL}*true or false",
    "dict(buy_at=buy)": "true and false in buy_at*price.where(condition)",
    "dict(buy_at=close * buy)": "0 in buy_at, on the bar of*NaN where there is no price, not 0",
    "frame.assign(trail_long=stop * ~buy)": f"0 in trail_long, on the bar of {FIRST_BUY}*not 0",
    "frame.assign(target=target * buy)": f"target at 0, on the bar of {FIRST_SELL}*not 0",
    "frame.assign(stop_long=0.002)": f"stop at 0.002, on the bar of {FIRST_BUY}*not a distance",
    "frame.assign(target_long=50)": f"target at 50, on the bar of {FIRST_BUY}*not a distance",
    "frame.assign(stop_long=2.5)": f"stop at 2.5, on the bar of {FIRST_BUY}*not a distance",
    "frame.assign(trail_short=0.002)": "0.002 in trail_short, on the bar of*not a distance",
    "frame.assign(stop=close + 0.01)": f"a buy at*{FIRST_BUY}*a buy's stop goes below its entry",
    "frame.assign(stop=close - 0.01)": f"a sell at*{FIRST_SELL}*a sell's stop goes above its entry",
    "frame.assign(target=close - 0.01)": f"{FIRST_BUY}*a buy's target goes above its entry",
    "frame.assign(target=close + 0.01)": f"{FIRST_SELL}*a sell's target goes below its entry",
    "dict(buy_at=stop.where(buy), stop=close - 0.005)": f"{FIRST_BUY}*stop_long and stop_short",
}


@pytest.mark.parametrize(("expression", "message"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_is_refused_with_its_place_and_its_fix(market, expression, message):
    words = ".*".join(map(re.escape, message.split("*")))

    with pytest.raises(FunctionError, match=f"(?s)mine.py:f returned .*{words}"):
        signals(market(expression))


@pytest.mark.parametrize(
    "expression",
    ["buy * 0 - sell", "frame.assign(exit_long=sell)", "frame.assign(target=target.where(buy))"],
)
def test_a_trade_with_no_way_to_end_is_refused_unless_risk_gives_it_one(market, expression):
    with pytest.raises(FunctionError, match=f"a sell with no way to end.*{FIRST_SELL}"):
        signals(market(expression, target_atr=None, break_even_atr=1))
    assert len(signals(market(expression, target_atr=None, max_bars=5)))


@pytest.mark.parametrize("rest", ["target=target", "exit_long=sell, trail_short=bars.high"])
def test_the_function_can_give_each_side_its_way_to_end(market, rest):
    assert len(signals(market(f"frame.assign({rest})", target_atr=None))) == len(BUYS + SELLS)


def test_columns_that_differ_between_calls_are_refused(market):
    changing = market("frame if len(bars) > 1000 else side")
    message = "returned side, stop at first, but one number for each bar later"

    with pytest.raises(FunctionError, match=message):
        lookahead.check(changing.strategy.entries, BARS)
    with pytest.raises(FunctionError, match=message):
        changing.with_columns(("side", "stop")).strategy.last_signal(BARS)


def with_column(name, values):
    """A function that has entries of the side that the column is for."""
    side = "-1 * buy" if name.endswith("short") else "buy"
    return f"{{'side': {side} * {name not in ('buy_at', 'sell_at')}, '{name}': {values}}}"


@pytest.mark.parametrize("name", NAMES)
def test_a_peek_in_any_column_is_refused(market, name, monkeypatch):
    monkeypatch.setattr(lookahead, "CUTS", 40)
    is_flag = name in ("side", "exit_long", "exit_short")
    peek = "close.shift(-1) > close" if is_flag else "close.shift(-1).fillna(close)"

    with pytest.raises(FunctionError, match=f"looks ahead. The bar of .* gets, in {name},"):
        lookahead.check(market(with_column(name, peek)).strategy.entries, BARS)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("marks", ["rare & has_next", "~(rare & has_next)"])
def test_a_peek_on_one_bar_in_any_column_is_found_and_named(market, name, marks, monkeypatch):
    monkeypatch.setattr(lookahead, "CUTS", 6)
    peek = marks if name in ("side", "exit_long", "exit_short") else f"close.where({marks})"
    bar = readable_time(BARS["time"][RARE])

    with pytest.raises(FunctionError, match=f"looks ahead. The bar of {bar} gets, in {name},"):
        lookahead.check(market(with_column(name, peek)).strategy.entries, BARS)


@pytest.mark.parametrize(
    "expression",
    [
        "dict(side=rare, stop=close.shift(-1).fillna(close))",
        "dict(sell_at=close.where(rare), target=close.shift(-1).fillna(close))",
        "dict(side=(hour > 15) * 1 - rare, stop_short=close.shift(-1).fillna(close))",
    ],
)
def test_a_peek_in_the_stop_of_one_rare_entry_is_found(market, expression, monkeypatch):
    monkeypatch.setattr(lookahead, "CUTS", 6)

    with pytest.raises(FunctionError, match=f"The bar of {readable_time(BARS['time'][RARE])} gets"):
        lookahead.check(market(expression).strategy.entries, BARS)


def test_the_signals_of_a_function_with_many_columns_are_all_tried(market, monkeypatch):
    """Its buys are fewer than the cuts, though more than an equal share for each column."""
    monkeypatch.setattr(lookahead, "CUTS", 90)
    entries = f"side=buy & (times.dt.day_of_week == {(BARS['time'][RARE] // 86400 + 3) % 7})"
    trails = "trail_long=bars.low, trail_short=bars.high, exit_long=sell"
    function = market(f"dict({entries}, {trails}, stop=stop - (rare & has_next) / 100)")

    with pytest.raises(FunctionError, match=r"looks ahead.*in stop,"):
        lookahead.check(function.strategy.entries, BARS)


@pytest.mark.parametrize(
    "expression",
    [
        "dict(side=side, stop=stop.where(side != 0).bfill())",
        "dict(side=rare, stop=stop.where(rare).ffill(), target=target.where(rare).ffill())",
        "dict(side=side, stop_long=stop.where(buy).bfill(), target_short=stop.where(sell).bfill())",
        "dict(side=side, stop=stop.where(sell).bfill(), stop_long=stop)",
        "dict(side=1, buy_at=close.shift(-1))",
        "dict(side=side, exit_long=rare.where(rare.cummax()))",
        "dict(side=side, stop=stop, trail_long=close.rolling(301).min())",
    ],
)
def test_values_that_change_no_trade_are_not_held_against_a_function(
    market, expression, monkeypatch
):
    monkeypatch.setattr(lookahead, "CUTS", 20)

    assert "side" in lookahead.check(market(expression).strategy.entries, BARS)


def test_a_function_whose_level_never_comes_passes(market, monkeypatch):
    monkeypatch.setattr(lookahead, "CUTS", 5)
    function = market("dict(buy_at=close.where(close > 99))").strategy.entries

    assert np.isnan(lookahead.check(function, BARS)["buy_at"]).all()


def test_a_stop_that_outlasts_the_warm_up_is_refused(market):
    function = market("dict(side=buy, stop=bars.low.cummin())").strategy.entries

    with pytest.raises(FunctionError, match=r"depends on where its window starts.*in stop,"):
        lookahead.check(function, BARS)
