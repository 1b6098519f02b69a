"""Data for a page's scripts: JSON with compact columns, compressed. `scripts/data.js` reads it."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bot.market.columns import Indices

_SIGNIFICANT = 7  # figures kept of the largest number in a column that names no digits


def pack(data: Any) -> str:
    """Return base64, which cannot end its element or be read as markup, whatever text it holds.

    Each numpy array becomes a column.
    """
    text = json.dumps(data, default=_column, separators=(",", ":"), allow_nan=False)
    return b64encode(zlib.compress(text.encode(), 1)).decode()


def rounded(values: ArrayLike, digits: int) -> dict[str, Any]:
    """Return a column as whole steps from each known value to the next, which compress well.

    >>> rounded([1.25, 1.26, float("nan"), 1.23], digits=2)
    {'digits': 2, 'steps': [125, 1, None, -3]}
    """
    units = np.rint(np.asarray(values, np.float64) * 10.0**digits)
    is_known = np.abs(units) < 2**52  # so that a browser adds the steps up exactly
    steps = np.diff(units[is_known].astype(np.int64), prepend=0)
    if is_known.all():
        return {"digits": digits, "steps": steps.tolist()}
    with_gaps = np.full(len(units), None)
    with_gaps[is_known] = steps
    return {"digits": digits, "steps": with_gaps.tolist()}


def worded(words: Iterable[str], codes: Indices) -> dict[str, Any]:
    """Return a column of text, given as each row's place in `words`."""
    return {"words": [*words], "codes": codes.tolist()}


def _column(values: Any) -> Any:
    if values.ndim == 0:
        return values.item()
    if values.dtype.kind in "UO":
        words, codes = np.unique(values.astype(str), return_inverse=True)
        return worded(words.tolist(), codes)
    if values.dtype.kind != "f":
        return rounded(values.astype(np.int64), 0)
    largest = np.abs(values[np.isfinite(values)]).max(initial=1e-9)
    return rounded(values, _SIGNIFICANT - int(np.ceil(np.log10(largest))))
