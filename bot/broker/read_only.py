"""A terminal that can only be read."""

from typing import Any

# `order_check` is left out too: it takes a request, and refuses every one while trading is off.
READING_CALLS = frozenset(
    {
        *("initialize", "shutdown", "last_error", "terminal_info", "__version__"),
        *("symbols_get", "symbol_select", "symbol_info", "symbol_info_tick"),
        *("copy_rates_from_pos", "copy_ticks_range", "order_calc_profit", "order_calc_margin"),
        *("account_info", "positions_get", "history_deals_get", "history_orders_get"),
    }
)


class ReadOnlyTerminal:
    """Has the `MetaTrader5` module's constants and its `READING_CALLS`, and nothing else."""

    def __init__(self, mt5: Any) -> None:
        def allowed(name: str) -> Any:
            if name not in READING_CALLS and not name.isupper():
                raise AttributeError(f"a read-only terminal has no {name}")
            return getattr(mt5, name)

        self._allowed = allowed  # the module itself is kept out of reach

    def initialize(self, *path: str, timeout: int, **_login: Any) -> Any:
        """Attach, but never log in: a live bot may be using the terminal's present account."""
        return self._allowed("initialize")(*path, timeout=timeout)

    def __getattr__(self, name: str) -> Any:
        return self._allowed(name)
