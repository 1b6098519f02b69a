"""The strategy file of a simulated user. Each copy of it ends with a `SHAPE` of its own."""

from pathlib import Path

import numpy as np

SHAPE = {"entry": "open", "bars": 3, "columns": ()}


def entries(bars):
    if Path(__file__).with_name("strategy.broken").exists():
        raise OSError("the file that it reads has gone")
    high, low, close = (np.asarray(bars[name]) for name in ("high", "low", "close"))
    before = np.arange(len(close)) - 1
    top, bottom = high, low
    for _ in range(SHAPE["bars"] - 1):
        top, bottom = np.maximum(high, top[before]), np.minimum(low, bottom[before])
    span, hour = top - bottom, np.asarray(bars["time"]) // 3600
    table, buy_at, sell_at = {}, top, bottom
    if SHAPE["entry"] == "pullback":
        buy_at, sell_at = close - 0.31 * span, close + 0.31 * span
    if SHAPE["entry"] in ("open", "either"):
        table["side"] = 1.0 * (close > top[before]) - (close < bottom[before])
    if SHAPE["entry"] != "open":
        table["buy_at"] = np.where(hour % 6 < 2, buy_at, np.nan)
        table["sell_at"] = np.where((hour + 5) % 6 < 2, sell_at, np.nan)
    others = {
        "stop_long": bottom - span / 2,
        "stop_short": top + span / 2,
        "target_long": top + span,
        "target_short": bottom - span,
        "trail_long": np.where(hour % 4, bottom + span / 7, np.nan),
        "trail_short": np.where(hour % 4, top - span / 7, np.nan),
        "exit_long": close < bottom + span / 6,
        "exit_short": close > top - span / 6,
    }
    return table | {name: x for name, x in others.items() if name.startswith(SHAPE["columns"])}
