"""A backtest's trade events, as the service would have written them to its trade log."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.errors import InputError
from bot.files.storage import write_lines
from bot.market.timeframes import iso
from bot.research.backtest.account import Position
from bot.research.backtest.run import Decision, Filtered
from bot.research.course import Course

_TAG = "backtest"


def check_destination(path: Path) -> None:
    """Allow a new file or an earlier backtest's, but never a bar file or a bot's own log."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if all(f'"{_TAG}": true'.encode() in line for line in file):
                return
    elif not path.is_dir():
        return
    raise InputError(f"{path} holds lines that no backtest wrote. Give --trades another name.")


def write_events(path: Path, course: Course, run: Filtered) -> None:
    write_lines(path, map(json.dumps, trade_events(course, run)))


def trade_events(course: Course, run: Filtered) -> list[dict[str, Any]]:
    """A file does not say its time zone, so each `timestamp` is on the file's own clock."""
    events = [event for d in run.decisions for event in _events_of(course, d)]
    ordered = [event for _, event in sorted(events, key=lambda pair: pair[0])]
    labelled = (event for event in ordered if event["event"] == "labelled")
    for event, lesson in zip(labelled, run.pupil.lessons, strict=True):
        event.update(learning_rate=lesson.learning_rate, labels=lesson.labels)
    return ordered


def _events_of(course: Course, decision: Decision) -> Iterator[tuple[float, dict[str, Any]]]:
    market, (bar, signal, opinion, action, result) = course.market, decision
    position = action if isinstance(action, Position) else None

    def event(name: str, moment: float, **fields: Any) -> tuple[float, dict[str, Any]]:
        return moment, {
            "event": name,
            "timestamp": f"{iso(course.time_of(moment))}.000Z",
            "signal_id": f"{market.model_id}_{iso(signal.bar_time)}",
            "symbol": market.symbol,
            "timeframe": market.timeframe,
            "bar_time": iso(signal.bar_time),
            "side": signal.side.word,
            **fields,
            "simulated": True,
            _TAG: True,
        }

    seen = {
        "features": dict(zip(market.feature_names, signal.features, strict=True)),
        "probability": opinion.probability,
        **({} if opinion.expected_r is None else {"expected_r": opinion.expected_r}),
        "taken": position is not None,
    }
    reason, detail = ("accepted", "") if isinstance(action, Position) else action
    yield event(
        "signal", bar + 1, **seen, threshold=opinion.threshold, reason=reason, detail=detail
    )
    if position:
        price, (_, _, stop, target) = round(position.price, 10), position.bracket
        fill = {"lots": position.lots, "price": price, "stop": stop, "target": target}
        yield event("opened", bar + 1, position_id=position.number, **fill)
    if result:
        yield event(
            "labelled",
            result.moment,
            **seen,
            source="deals" if position else "shadow",
            position_id=position and position.number,
            label=result.label,
            profit=position and round(position.profit, 2),
            r=result.r,
            exit_time=iso(result.exit_time),
            exit_reason=position and position.exit_reason,
        )
