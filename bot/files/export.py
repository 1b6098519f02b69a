"""Saving bars or ticks in the layout of MT5's exports, with their spec file."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from bot.files.spec import SpecFile, spec_path
from bot.files.storage import write_lines
from bot.files.table import PRICES, SIDES
from bot.files.ticks import Ticks
from bot.market.bars import Bars


def export(path: Path, rows: Bars | Ticks, file: SpecFile) -> None:
    write_lines(path, _lines(rows, f"\t%.{file.spec.digits}f"))
    values = asdict(file.spec) | {"lot_value": file.lot_value}
    values |= {"synthetic": True} if file.synthetic else {}
    values |= file.account._asdict() if file.account else {}
    values |= {"tick_spreads": asdict(file.tick_spreads)} if file.tick_spreads else {}
    keys = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items())
    write_lines(spec_path(path), ["{", keys, "}"])


def _lines(rows: Bars | Ticks, price: str) -> Iterator[str]:
    """Yield the header, then each row's date, time and fields. `price` is the format of one."""
    if "bid" in (rows.dtype.names or ()):
        yield "<DATE>\t<TIME>\t<BID>\t<ASK>"
        times, fields, form = rows["time_msc"].astype("M8[ms]"), rows[list(SIDES)], price * 2
    else:
        yield "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>"
        times, form = rows["time"].astype("M8[s]"), price * 4 + "\t%d" * 3
        fields = rows[[*PRICES, "tick_volume", "real_volume", "spread"]]
    for start in range(0, len(rows), 10_000):
        part = slice(start, start + 10_000)
        for time, row in zip(times[part].astype(str).tolist(), fields[part].tolist(), strict=True):
            yield f"{time[:10].replace('-', '.')}\t{time[11:]}{form % row}"
