"""A backtest's trade events, as the service would have written them to its trade log."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.decision.labels import logged_label
from bot.errors import InputError
from bot.files.storage import write_lines
from bot.market.symbols import Side
from bot.market.timeframes import iso
from bot.research.backtest.run import Backtest

_TAG = "backtest"
_Timed = tuple[tuple[int, int], dict[str, Any]]  # an event, after its place in time


def check_destination(path: Path) -> None:
    """Allow a new file or an earlier backtest's, but never a bar file or a bot's own log."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if all(f'"{_TAG}": true'.encode() in line for line in file):
                return
    elif not path.is_dir():
        return
    raise InputError(f"{path} holds lines that no backtest wrote. Give --trades another name.")


def write_events(path: Path, run: Backtest) -> None:
    write_lines(path, map(json.dumps, trade_events(run)))


def trade_events(run: Backtest) -> list[dict[str, Any]]:
    """A file does not say its time zone, so each `timestamp` is on the file's own clock."""
    events = sorted([*_entries(run), *_labels(run)], key=lambda event: event[0])
    return [event for _, event in events]


def _entries(run: Backtest) -> Iterator[_Timed]:
    past, account, skips, positions = run.past, run.account, run.skips(), 0
    for row, time in enumerate(past.outcomes.entry_time.tolist()):
        reason, detail = skips.get(row, ("accepted", ""))
        said = {"threshold": run.opinions.threshold[row], "reason": reason, "detail": detail}
        yield (time, -1), _event(run, "signal", time, row, _opinion(run, row) | said)
        if account.lots[row]:
            _, _, stop, target = past.brackets.row(row)
            positions, price = positions + 1, round(float(account.positions.price[row]), 10)
            fill = {"lots": account.lots[row], "price": price, "stop": stop, "target": target}
            yield (time, -1), _event(run, "opened", time, row, {"position_id": positions} | fill)


def _labels(run: Backtest) -> Iterator[_Timed]:
    outcomes, times = run.outcomes(), run.past.prices.time
    positions = {row: number for number, row in enumerate(run.account.taken.tolist(), 1)}
    lessons = zip(*(column.tolist() for column in vars(run.lessons).values()), strict=True)
    for (known, after_open, row, label), (labels, rate) in zip(lessons, run.states, strict=False):
        position = positions.get(row)
        fields = _opinion(run, row) | {
            "source": "deals" if position else "shadow",
            "position_id": position,
            "label": logged_label(run.market, label),
            "profit": position and round(run.account.profit[row], 2),
            "r": outcomes.r[row],
            "exit_time": iso((outcomes.held_until if position else outcomes.exit_time)[row]),
            "exit_reason": position and outcomes.exit_reason[row],
            "learning_rate": rate,
            "labels": labels + 1,
        }
        seen_at = times[times.searchsorted(known) + after_open]
        yield (known, after_open), _event(run, "labelled", seen_at, row, fields)


def _opinion(run: Backtest, row: int) -> dict[str, Any]:
    features, learns_r = run.past.signals.features[row], run.market.label.kind == "r_multiple"
    return {
        "features": dict(zip(run.market.feature_names, features.tolist(), strict=True)),
        "probability": run.opinions.probability[row],
        **({"expected_r": run.opinions.expected_r[row]} if learns_r else {}),
        "taken": run.account.lots[row] > 0,
    }


def _event(run: Backtest, name: str, time: int, row: int, fields: dict[str, Any]) -> dict[str, Any]:
    market, bar_time = run.market, iso(run.past.signals.bar_time[row])
    return {
        "event": name,
        "timestamp": f"{iso(time)}.000Z",
        "signal_id": f"{market.model_id}_{bar_time}",
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "bar_time": bar_time,
        "side": Side(run.past.signals.side[row]).word,
        **fields,
        "simulated": True,
        _TAG: True,
    }
