"""Which log events are worth an alert, and how few messages can carry them. No I/O."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

from bot.ops.readable import readable

SECONDS_BETWEEN_MESSAGES = 60
TRADES_PER_MESSAGE = 50  # any more are counted; warnings are all told
REPEATS = 2  # of news on one subject, say "lost" and "back" ...
REPEAT_SECONDS = 1800  # ... within this time; after that, only the latest is told
_NEWS = {"flattened", "resumed", "stopped"}

Event = Mapping[str, Any]


def is_trade(event: Event) -> bool:
    return event["event"] == "opened" or event.get("source") == "deals"


def is_news(event: Event) -> bool:
    name: str = event["event"]
    is_bad = event.get("level") == "warning" or name == "order_failed"
    return name != "alert_failed" and (is_bad or name.endswith("_over") or name in _NEWS)


class Throttle:
    def __init__(self, trades: bool) -> None:
        self._with_trades = trades
        self._trades: deque[str] = deque(maxlen=TRADES_PER_MESSAGE)
        self._trade_count = 0
        self._news: dict[tuple[str, str], str] = {}
        self._told: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self._next_message = -float("inf")

    def add(self, event: Event) -> None:
        if self._with_trades and is_trade(event):
            self._trades.append(readable(event))
            self._trade_count += 1
        elif is_news(event):
            subject = event.get("subject", event.get("symbol", ""))
            self._news[event["event"].removesuffix("_over"), subject] = readable(event)

    def message(self, now: float, last: bool = False) -> str | None:
        """Return what is due at monotonic time `now`; if it is the `last`, all that is left."""
        if now < self._next_message and not last:
            return None
        due = [key for key in self._news if last or self._may_repeat(key, now)]
        for key in due:
            self._told[key] = [*self._told[key], now][-REPEATS:]
        lines = [*(self._news.pop(key) for key in due), *self._trades]
        if not lines:
            return None
        if untold := self._trade_count - len(self._trades):
            lines.append(f"... and {untold} more in the logs.")
        self._trades.clear()
        self._trade_count, self._next_message = 0, now + SECONDS_BETWEEN_MESSAGES
        return "\n".join(lines)

    def _may_repeat(self, key: tuple[str, str], now: float) -> bool:
        told = self._told[key]
        return len(told) < REPEATS or now - told[0] >= REPEAT_SECONDS
