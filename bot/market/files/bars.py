"""Bars from MT5's bar export."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bot.errors import InputError
from bot.market.bars import BAR, Bars
from bot.market.symbols import SymbolSpec, assume_spec
from bot.market.timeframes import Timeframe


@dataclass(frozen=True, slots=True)
class BarFile:
    bars: Bars
    symbol: str
    timeframe: Timeframe
    spec: SymbolSpec
    spec_assumed: bool
    lot_value: float
    notes: tuple[str, ...]


def read_bars(path: Path, symbol: str | None = None, date_order: str | None = None) -> BarFile:
    try:
        rows = path.read_text("utf-8").replace("\t", ",").splitlines()[1:]
        cells = np.loadtxt(rows, delimiter=",", usecols=range(2, 9))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not an MT5 bar export ({error})") from error
    bars = np.zeros(len(rows), BAR)
    stamps = [row[:19].replace(".", "-").replace(",", "T") for row in rows]
    bars["time"] = np.array(stamps, "M8[s]").astype(np.int64)
    digits = next(d for d in range(9) if np.allclose(cells.round(d), cells, rtol=1e-12))
    names = ("open", "high", "low", "close", "tick_volume", "real_volume", "spread")
    for name, column in zip(names, cells.T, strict=True):
        bars[name] = column.round(digits)
    step = np.median(np.diff(bars["time"]))
    timeframe = min(Timeframe, key=lambda frame: abs(frame.seconds - step))
    symbol = symbol or path.stem.split("_")[0]
    spec = assume_spec(symbol, digits, float(np.median(bars["close"])))
    return BarFile(bars, symbol, timeframe, spec, True, spec.contract_size, ())
