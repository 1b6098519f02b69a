"""A page as its reader and its scripts see it, without a browser."""

import json
import re
import zlib
from base64 import b64decode

import numpy as np


def markup(page):
    """The page without its scripts, styles and packed data."""
    return re.sub(
        r'<(script|style)>.*?</\1>|(?<=data-)(?:chart|signals|bars)="[^"]*"', "", page, flags=re.S
    )


def unpack(packed):
    def column(found):
        if "codes" in found:
            return np.array([found["words"][code] for code in found["codes"]], str)
        if "steps" in found:
            steps = np.array(found["steps"], float)
            return (np.nancumsum(steps) + 0 * steps) / 10.0 ** found["digits"]
        return found

    return json.loads(zlib.decompress(b64decode(packed)), object_hook=column)


def _packed(page, name):
    return [unpack(each) for each in re.findall(f' data-{name}="([^"]*)"', page)]


def charts(page):
    return _packed(page, "chart")


def markets(page):
    """Each market of the explorer, with its `signals`, `moves`, `drivers` and `bars`."""
    (data,) = _packed(page, "signals")
    pairs = zip(data["markets"], _packed(page, "bars"), strict=True)
    return [market | {"bars": bars} for market, bars in pairs]


def drivers(market, row):
    """The features that moved a signal's score, strongest first, or None if they are unknown."""
    found = [(each["name"][row], each["effect"][row]) for each in market["drivers"]]
    return None if np.isnan(found[0][1]) else [each for each in found if each[1]]
