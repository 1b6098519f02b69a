"""Users' bar and tick files."""

from bot.market.files.bars import BarFile, read_bars

__all__ = ["BarFile", "read_bars"]
