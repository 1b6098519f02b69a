"""The unfiltered strategy in vectorbt."""

import numpy as np
import vectorbt as vbt
from rules import cross, main

_TOUCH = 1e-10  # its levels are fractions of the entry, which rounding would put beyond a touch


def run(bars):
    """Stops count from the bar after an order, so order on the signal's bar at the next open."""
    side, entry, stop, target = cross(bars)
    portfolio = vbt.Portfolio.from_signals(
        bars["Close"],
        entries=side > 0,
        short_entries=side < 0,
        price=np.where(side != 0, entry, bars["Close"]),
        open=bars["Open"],
        high=bars["High"],
        low=bars["Low"],
        sl_stop=np.abs(np.abs(stop / entry - 1) - _TOUCH),
        tp_stop=np.abs(np.abs(target / entry - 1) - _TOUCH),
        stop_entry_price="fillprice",
        upon_opposite_entry="ignore",
        size=1000,
        init_cash=10_000,
        freq="1h",
    )
    trades = portfolio.trades.closed
    trades.win_rate(), trades.profit_factor(), portfolio.max_drawdown()
    return np.column_stack([trades.values["entry_idx"] + 1, trades.values["exit_idx"]])


main(run)
