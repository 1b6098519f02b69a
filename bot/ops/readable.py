"""Log events as lines for people."""

from collections.abc import Mapping
from typing import Any

_TRADE_EVENTS = {
    "signal": "signal, p={probability:.3f} against {threshold:.3f}: {verdict}",
    "opened": "opened: {lots:g} lots at {price}, stop {stop}, target {target} (#{position_id})",
    "stop_moved": "stop moved to {stop}: {reason} (#{position_id})",
    "order_failed": "order failed: {reason} ({retcode})",
    "labelled": "{result}: {r:+.2f} R{money}; label {labels} learned",
}


def readable(event: Mapping[str, Any]) -> str:
    """Describe an event from either log, after the UTC time at which it was logged.

    >>> readable({"timestamp": "2026-01-05T09:00:01Z", "level": "warning", "message": "No link."})
    '2026-01-05 09:00:01 WARNING No link.'
    """
    level = event.get("level", "info")
    parts = [
        event["timestamp"][:19].replace("T", " "),
        next((f"[{tag}]" for tag in ("synthetic", "simulated") if event.get(tag)), ""),
        "" if level == "info" else level.upper(),
        event.get("message") or _describe_trade(event),
    ]
    return " ".join(filter(None, parts))


def _describe_trade(event: Mapping[str, Any]) -> str:
    profit = event.get("profit")
    words = {
        "verdict": "taken" if event.get("taken") else f"skipped, {event.get('reason')}",
        "result": "shadow trade ended" if event.get("source") == "shadow" else "closed",
        "money": "" if profit is None else f", {profit:+.2f}",
    }
    what = _TRADE_EVENTS[event["event"]].format_map({**event, **words})
    detail = f" ({event['detail']})" if event.get("detail") else ""
    bar = event["bar_time"][:16].replace("T", " ")
    return f"{event['symbol']} {event['timeframe']} {bar} {event['side']} {what}{detail}"
