"""An audit on daily bars, where fills hardly show a clock that is an hour or two ahead."""

from dataclasses import replace

import numpy as np
import pytest

from bot.errors import InputError
from bot.files.bars import BarFile
from bot.files.deals.trades import group_deals
from bot.market.account import Deal, DealKind
from bot.market.bars import BAR
from bot.market.symbols import Side
from bot.market.timeframes import DAY, HOUR, Timeframe, iso
from bot.research.audit.text import history_notes
from tests.research.markets import SPEC
from tests.research.test_audit import audited

DAYS, START = 700, 14_610 * DAY
# The price at the start of each hour.
PATH = (1.2 + np.random.default_rng(3).normal(0, 0.001, DAYS * 24 + 1).cumsum()).round(5)


def daily(path=PATH):
    hours = np.lib.stride_tricks.sliding_window_view(path, 25)[::24]
    bars = np.zeros(DAYS, BAR)
    bars["time"], bars["tick_volume"], bars["spread"] = START + DAY * np.arange(DAYS), 1000, 10
    bars["open"], bars["close"] = hours[:, 0], hours[:, -1]
    bars["high"], bars["low"] = hours.max(axis=1) + 0.002, hours.min(axis=1) - 0.002
    return BarFile(bars, "EURUSD", Timeframe.D1, SPEC, True, 1e5, ())


def sales(hour, ahead):
    """Sell at `hour` each day for twelve hours, on a clock that is `ahead` by some hours."""
    deals = []
    for day in range(310, DAYS - 2):
        at = 24 * day + hour
        gain = round((PATH[at] - PATH[at + 12]) * 1e5, 2)
        time = START + (at + ahead) * HOUR
        entry = Deal(
            ticket=2 * day,
            order=2 * day,
            position_id=day,
            symbol="EURUSD",
            kind=DealKind.ENTRY,
            side=Side.SELL,
            magic=0,
            time=time,
            lots=1.0,
            price=PATH[at],
            net=0.0,
            commission=0.0,
            price_gain=0.0,
            reason="",
        )
        out = replace(entry, ticket=2 * day + 1, kind=DealKind.EXIT, side=Side.BUY, net=gain)
        deals += [entry, replace(out, time=time + 12 * HOUR, price=PATH[at + 12], price_gain=gain)]
    return group_deals(deals, 1e5).trades


@pytest.mark.parametrize("ahead", [1, 2])
def test_an_unseen_clock_difference_shows_the_model_nothing_from_after_an_entry(ahead):
    """A trade made before midnight is stamped on the next day, when its own bar had not closed."""
    trades, path = sales(24 - ahead, ahead), PATH.copy()
    last = 24 * (DAYS - 2)
    path[last] += 0.004  # the close that follows the last entry

    before, after = (audited(trades, file=file) for file in (daily(), daily(path)))

    assert before.signals["entry_time"][-1] == iso(START + last * HOUR)
    assert before.signals["probability"][-1] == after.signals["probability"][-1]
    assert before.study.result["history"]["scored_earlier"] == len(trades)
    assert any(
        "could differ unnoticed" in note for note in history_notes(before.study.result["history"])
    )


@pytest.mark.parametrize("hour", [0, 10])
def test_trades_at_the_open_or_in_mid_bar_are_scored_from_the_last_bar(hour):
    assert audited(sales(hour, 0), file=daily()).study.result["history"]["scored_earlier"] == 0


def test_a_spread_in_points_of_unknown_size_is_refused():
    file = replace(daily(), unknown_point="Give the digits.")

    with pytest.raises(InputError, match="Give the digits"):
        audited(sales(0, 0), file=file, costs={"spread_points": 15})
