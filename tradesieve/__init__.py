"""Backtest a strategy, judge the filter on it, or use the filter in a bot of your own.

These names are the public interface, and docs/python.md is their manual. Each is imported when it
is first used, so that `import tradesieve` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bot.errors import BotError, InputError

__all__ = [
    "BacktestResult",
    "BotError",
    "Filter",
    "FilterOpinion",
    "InputError",
    "Result",
    "SignalsResult",
    "__version__",
    "audit",
    "backtest",
    "read_bars",
    "walkforward",
]

if TYPE_CHECKING:
    from bot.api.arguments import read_bars
    from bot.api.audit import audit
    from bot.api.backtest import backtest
    from bot.api.filter import Filter, FilterOpinion
    from bot.api.results import BacktestResult, Result, SignalsResult
    from bot.api.walkforward import walkforward

    __version__: str
else:
    _MODULES = {"read_bars": "arguments", "Filter": "filter", "FilterOpinion": "filter"}
    _MODULES |= dict.fromkeys(("Result", "SignalsResult", "BacktestResult"), "results")

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tradesieve' has no attribute {name!r}")
        if name == "__version__":
            return import_module("importlib.metadata").version("tradesieve")
        return getattr(import_module(f"bot.api.{_MODULES.get(name, name)}"), name)

    def __dir__() -> list[str]:
        return __all__
