"""Seven common strategies, as test material. Three of them are the manual's examples."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def begins(up, down):
    side = up.astype(int) - down.astype(int)
    return side.where(side != side.shift(1), 0)


def bands(bars):
    gap = (bars.close - bars.close.rolling(20).mean()).round(10)
    outside = (gap.abs() - 2 * bars.close.rolling(20).std()).round(8) > 0
    side = begins(outside & (gap < 0), outside & (gap > 0))
    return {"side": side, "exit_long": gap > 0, "exit_short": gap < 0}


def stretch(bars):
    change = bars.close.diff()
    rises, moves = (each.ewm(alpha=0.5).mean() for each in (change.clip(lower=0), change.abs()))
    rsi = (100 * rises / moves).round(6)
    return begins(rsi < 10, rsi > 90)


def big_bar(bars):
    last = bars.close.shift(1)
    atr = (bars.high.clip(lower=last) - bars.low.clip(upper=last)).rolling(14).mean()
    rise = ((bars.close - bars.open) / atr).round(6)
    return (rise > 2).astype(int) - (rise < -2).astype(int)


def rules(function, **risk):
    return {"signal": {"kind": "python", "function": str(function)}, "risk": risk}


SEVEN = {
    "cross": {},
    "channel": rules(EXAMPLES / "channel.py:channel", stop_atr=2, target_atr=None, trail_atr=3),
    "bands": rules(f"{__file__}:bands", stop_atr=2.5, target_atr=None, max_bars=48),
    "dip": rules(EXAMPLES / "dip.py:dip", stop_atr=3, target_atr=None, max_bars=24),
    "stretch": rules(f"{__file__}:stretch", target_atr=1.5),
    "morning": rules(EXAMPLES / "morning.py:on_a_close", target_atr=None),
    "big_bar": rules(f"{__file__}:big_bar"),
}
MORNING_LEVELS = rules(EXAMPLES / "morning.py:at_its_levels", target_atr=None)
