"""Users' files, as the tests write them."""

from bot.config.market import Market

# The default cross, so that the scripted bars give their signals.
CROSS = """
import numpy as np

def entries(bars, fast=12):
    mean = lambda span: bars.close.ewm(span=span, adjust=False).mean()
    above = np.sign((mean(fast) - mean(26)).round(12))
    return above.where(above != above.shift(1), 0)

def level(bars):
    return bars.close * 1000
"""


def written(folder, source, name="entries", file="mine.py"):
    """Return what the settings call the function."""
    (folder / file).write_text(source, encoding="utf-8")
    return f"{folder / file}:{name}"


def market_with(folder, expression, role="feature", **options):
    reference = written(folder, f"import numpy as np\ndef f(bars):\n    return {expression}\n", "f")
    if role == "signal":
        rules = {"signal": {"kind": "python", "function": reference, **options}}
    else:
        rules = {"features": {"extra": [{"function": reference, "mirror": False, **options}]}}
    return Market(symbol="EURUSD", timeframe="H1", **rules)
