"""Log events as lines for people, and the words that `status` and the reports share with them."""

import re
from collections.abc import Mapping
from typing import Any

DRY_RUN_TAG = "[dry run]"
_COMMAND = re.compile(
    r"'(resume|tradesieve (?:run|status|doctor|resume|reset|train|restore FOLDER))'"
)
_TRADE_EVENTS = {
    "signal": "signal, {opinion}: {verdict}",
    "opened": "opened: {lots:g} lots at {price}, stop {stop}, target {target} (#{position_id})",
    "stop_moved": "stop moved to {stop}: {cause} (#{position_id})",
    "order_failed": "order failed: {reason} ({retcode})",
    "labelled": "{result}: {r:+.2f} R{money}; label {labels} learned",
}
_COPY_EVENTS = {name: "copy of #{program_position} " + text for name, text in _TRADE_EVENTS.items()}
_COPY_EVENTS["signal"] = "signal from the program's #{program_position}, {opinion}: {verdict}"
_SKIPS = {"price_ran": "the price ran", "not_following": "no longer following the program"}
_REASONS = {
    "break_even": "break-even",
    "rule": "exit rule",
    "rule_failed": "exit rule failed",
    "hand": "by hand",
    "restored": "put back",
    "opposite": "close-by",
    "bot": "by the bot",
    "program": "by another program",
    "program_closed": "with the program",
    "program_stop": "the program's stop",
    "broker": "by the broker",
}


def for_dry_run(text: str) -> str:
    """Aim the commands that a message names at the dry run, and not at the live bot.

    >>> for_dry_run("No entries until 'tradesieve resume'.")
    "No entries until 'tradesieve resume --dry-run'."
    """
    return _COMMAND.sub(r"'\1 --dry-run'", text)


def counted(number: int, one: str, many: str = "") -> str:
    """Give a number with its noun.

    >>> counted(1, "trade"), counted(1200, "trade"), counted(2, "copy was", "copies were")
    ('1 trade', '1,200 trades', '2 copies were')
    """
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def reason_text(reason: str) -> str:
    """Put in words why a trade ended or its stop moved.

    >>> reason_text("trailing_stop"), reason_text("rule")
    ('trailing stop', 'exit rule')
    """
    return _REASONS.get(reason, reason.replace("_", " "))


def forecast_text(forecasts: Mapping[str, Any]) -> str:
    """Say how a model of R has done, from the fields of `Forecasts`."""
    favoured, others = forecasts["favoured"], forecasts["others"]
    if not (favoured or others):
        return "has no result to be judged on yet"
    if not (favoured and others):
        mean = forecasts["favoured_mean_r" if favoured else "others_mean_r"]
        which = "every" if favoured else "no"
        return f"expected a gain from {which} signal; they made {mean:+z.2f} R each"
    return (
        f"expected a gain from {favoured:,}, which made {forecasts['favoured_mean_r']:+z.2f} R "
        f"each; the other {others:,} made {forecasts['others_mean_r']:+z.2f} R"
    )


def readable(event: Mapping[str, Any]) -> str:
    """Describe an event from either log, after the UTC time at which it was logged.

    >>> readable({"timestamp": "2026-01-05T09:00:01Z", "level": "warning", "message": "No link."})
    '2026-01-05 09:00:01 WARNING No link.'
    """
    level = event.get("level", "info")
    parts = [
        event["timestamp"][:19].replace("T", " "),
        DRY_RUN_TAG if event.get("dry_run") else "",
        next((f"[{tag}]" for tag in ("synthetic", "simulated") if event.get(tag)), ""),
        "" if level == "info" else level.upper(),
        event.get("message") or _describe_trade(event),
    ]
    return " ".join(filter(None, parts))


def _describe_trade(event: Mapping[str, Any]) -> str:
    profit, why = event.get("profit"), event.get("exit_reason")
    closed = f"closed ({reason_text(why)})" if why else "closed"
    reason, is_copy = str(event.get("reason")), bool(event.get("program_position"))
    shadow = "ended as a shadow trade" if is_copy else "shadow trade ended"
    words = {
        "opinion": _opinion(event) if event["event"] == "signal" else "",
        "target": event.get("target") or "none",
        "cause": reason_text(reason),
        "verdict": "taken" if event.get("taken") else f"skipped, {_SKIPS.get(reason, reason)}",
        "result": shadow if event.get("source") == "shadow" else closed,
        "money": "" if profit is None else f", {profit:+.2f}",
    }
    what = (_COPY_EVENTS if is_copy else _TRADE_EVENTS)[event["event"]].format_map(
        {**event, **words}
    )
    detail = f" ({event['detail']})" if event.get("detail") else ""
    bar = event["bar_time"][:16].replace("T", " ")
    return f"{event['symbol']} {event['timeframe']} {bar} {event['side']} {what}{detail}"


def _opinion(event: Mapping[str, Any]) -> str:
    if "expected_r" in event:
        return f"expects {event['expected_r']:+z.3f} R"
    return f"p={event['probability']:.3f} against {event['threshold']:.3f}"
