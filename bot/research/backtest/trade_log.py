"""A backtest's trade events, as the service would have written them to its trade log."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bot.decision.labels import logged_label
from bot.errors import InputError
from bot.files.storage import write_lines
from bot.fills.exit_rules import REASONS
from bot.fills.stops import stop_endings, stop_moves
from bot.market.symbols import Side
from bot.market.timeframes import iso
from bot.research.backtest.run import Backtest
from bot.research.replay import AT_CLOSE

_TAG = "backtest"
# An event, after its place in time: its bar's open, the seconds since, and its rank in one poll.
_Timed = tuple[tuple[int, int, int], dict[str, Any]]
_MOVE, _ENTRY, _LABEL = range(3)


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
    events = sorted([*_entries(run), *_moves(run), *_labels(run)], key=lambda event: event[0])
    return [event for _, event in events]


def _entries(run: Backtest) -> Iterator[_Timed]:
    past, account, skips, positions = run.past, run.account, run.skips(), 0
    for row, time in enumerate(past.outcomes.entry_time.tolist()):
        reason, detail = skips.get(row, ("accepted", ""))
        said = {"threshold": run.opinions.threshold[row], "reason": reason, "detail": detail}
        place = (time, delay := past.trades.entry_delay.item(row), _ENTRY)
        yield place, _event(run, "signal", time + delay, row, _opinion(run, row) | said)
        if account.lots[row]:
            _, _, stop, target = past.trades.row(row)
            positions, price = positions + 1, round(float(account.positions.price[row]), 10)
            fill = {
                "lots": account.lots[row],
                "price": price,
                "stop": stop,
                "target": target or None,
            }
            yield place, _event(run, "opened", time + delay, row, {"position_id": positions} | fill)


def _moves(run: Backtest) -> Iterator[_Timed]:
    if not run.market.manages_trades:
        return
    past, rows, times = run.past, run.account.taken, run.past.prices.time
    plans, trades, exits = past.plans[rows], past.trades[rows], run.account.positions.exits[rows]
    last = np.where(exits.is_closed, exits.bar - exits.at_open, len(times) - 1)
    for place, bars, stops in stop_moves(past.prices, plans, trades, past.rules, last):
        position, row = place + 1, rows[place]
        reasons = REASONS[stop_endings(plans[[place]], trades[[place]], stops)]
        for bar, stop, reason in zip(bars.tolist(), stops.tolist(), reasons.tolist(), strict=True):
            fields = {"position_id": position, "stop": stop, "reason": reason}
            # The service moves its stops before it learns what the bar that has closed decided.
            yield (
                (times[bar - 1], AT_CLOSE, _MOVE),
                _event(run, "stop_moved", times[bar], row, fields),
            )


def _labels(run: Backtest) -> Iterator[_Timed]:
    outcomes, times = run.outcomes(), run.past.prices.time
    positions = {row: number for number, row in enumerate(run.account.taken.tolist(), 1)}
    lessons = zip(*(column.tolist() for column in vars(run.lessons).values()), strict=True)
    for (known, after_open, row, label, _), (labels, rate) in zip(
        lessons, run.states, strict=False
    ):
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
        seen_at = (
            times[times.searchsorted(known) + 1] if after_open == AT_CLOSE else known + after_open
        )
        yield (known, after_open, _LABEL), _event(run, "labelled", seen_at, row, fields)


def _opinion(run: Backtest, row: int) -> dict[str, Any]:
    features, learns_r = run.past.signals.features[row], run.market.label_kind == "r_multiple"
    return {
        "features": dict(zip(run.market.feature_names, features.tolist(), strict=True)),
        "probability": run.opinions.probability[row],
        **({"expected_r": run.opinions.expected_r[row]} if learns_r else {}),
        "cost_r": run.past.examples.cost_r[row],
        "overlap": run.opinions.overlap.item(row),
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
