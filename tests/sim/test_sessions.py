"""Symbols whose day begins late, as gold's does."""

import pytest

from bot.market.timeframes import DAY, HOUR, Timeframe
from tests.sim.markets import GOLD, MONDAY, flat, quote, send, terminal_on, wait_until

TUESDAY = MONDAY + DAY
H1, H4, D1 = Timeframe.H1, Timeframe.H4, Timeframe.D1


def gold(timeframe, quotes, trading):
    bars = flat(2400, 20, timeframe)
    hours = {"daily_quotes_from": quotes, "daily_trading_from": trading}
    return terminal_on(bars, GOLD, timeframe, now=MONDAY + 5 * HOUR, **hours)


@pytest.mark.parametrize("timeframe", [H1, H4, D1])
@pytest.mark.parametrize(("quotes", "trading"), [(3600, 3660), (3600, 3900), (3900, 3900)])
def test_f22_every_day_orders_are_refused_until_trading_starts(timeframe, quotes, trading):
    terminal = gold(timeframe, quotes, trading)
    for day in (TUESDAY, TUESDAY + DAY):
        wait_until(terminal, day + quotes - 1)
        assert (quote(terminal)[0], send(terminal).retcode) == (day - 1, 10018)
        wait_until(terminal, day + quotes)
        assert quote(terminal) == (day + quotes, 2400, 2400.2)
        assert send(terminal, volume=0.1).retcode == (10009 if quotes == trading else 10018)
        wait_until(terminal, day + trading)
        assert send(terminal, volume=0.1).retcode == 10009


@pytest.mark.parametrize(
    ("fed", "asked", "stamp"),
    [(H1, H1, HOUR), (H1, H4, 0), (H1, D1, 0), (H4, H4, 0), (H4, D1, 0), (D1, D1, 0)],
)
def test_f22_a_bar_appears_with_its_first_quote_under_its_usual_stamp(fed, asked, stamp):
    terminal = gold(fed, 3900, 3900)

    def newest():
        timeframe = getattr(terminal, f"TIMEFRAME_{asked}")
        return terminal.copy_rates_from_pos("XAUUSD", timeframe, 0, 1)["time"][0]

    def ticks():
        return terminal.copy_ticks_range("XAUUSD", TUESDAY, TUESDAY + DAY, -1)["time"].tolist()

    wait_until(terminal, TUESDAY + 3899)
    assert (newest(), ticks()) == (TUESDAY - asked.seconds, [])
    terminal.exchange.next_bar()
    assert (newest(), ticks()) == (TUESDAY + stamp, [TUESDAY + 3900])


def test_ticks_are_on_record_only_once_they_have_come():
    terminal = gold(H1, 3900, 3900)
    wait_until(terminal, TUESDAY + 3 * HOUR)
    ticks = terminal.copy_ticks_range("XAUUSD", TUESDAY, TUESDAY + 9 * HOUR, -1)

    assert (ticks["time"] - TUESDAY).tolist() == [3900, 7200, 10_800]
