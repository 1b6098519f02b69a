"""Bar and tick files as users save them, and the spec file that lies beside them."""

from bot.files.bars import SYNTHETIC, BarFile, read_bars, write_bars
from bot.files.spec import spec_path
from bot.files.table import Source
from bot.files.ticks import TICK, Ticks, holds_ticks, read_ticks, write_ticks
from bot.files.times import DateOrder

__all__ = [
    "SYNTHETIC",
    "TICK",
    "BarFile",
    "DateOrder",
    "Source",
    "Ticks",
    "holds_ticks",
    "read_bars",
    "read_ticks",
    "spec_path",
    "write_bars",
    "write_ticks",
]
