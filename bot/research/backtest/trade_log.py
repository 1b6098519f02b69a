"""A backtest's trade events, as the service would have written them to its trade log."""

import json
from collections.abc import Iterator
from heapq import merge
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from bot.decision.labels import logged_label
from bot.errors import InputError
from bot.files.storage import write_lines
from bot.fills.exit_rules import REASONS
from bot.fills.stops import stop_endings
from bot.market.symbols import Side
from bot.market.timeframes import iso
from bot.research.backtest.run import Backtest, MarketRun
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
    trades, streams = run.filtered.trades, []
    for number, market in enumerate(run.markets):
        own = np.flatnonzero(trades.market == number)
        ids = dict(zip(trades.row[own].tolist(), (own + 1).tolist(), strict=True))
        events = [*_entries(market, ids), *_moves(market, ids), *_labels(market, ids)]
        streams.append([event for _, event in sorted(events, key=itemgetter(0))])
    return [*merge(*streams, key=itemgetter("timestamp"))]


def _entries(run: MarketRun, ids: dict[int, int]) -> Iterator[_Timed]:
    past, account, skips = run.past, run.account, run.skips()
    for row, time in enumerate(past.outcomes.entry_time.tolist()):
        reason, detail = skips.get(row, ("accepted", ""))
        said = {"threshold": run.opinions.threshold[row], "reason": reason, "detail": detail}
        place = (time, delay := past.trades.entry_delay.item(row), _ENTRY)
        yield place, _event(run, "signal", time + delay, row, _opinion(run, row) | said)
        if account.lots[row]:
            _, _, stop, target = past.trades.row(row)
            fill = {
                "position_id": ids[row],
                "lots": account.lots[row],
                "price": round(float(account.positions.price[row]), 10),
                "stop": stop,
                "target": target or None,
            }
            yield place, _event(run, "opened", time + delay, row, fill)


def _moves(run: MarketRun, ids: dict[int, int]) -> Iterator[_Timed]:
    past, times = run.past, run.past.prices.time
    for row, bars, stops in run.account.stop_moves(run.account.taken):
        reasons = REASONS[stop_endings(past.plans[[row]], past.trades[[row]], stops)]
        for bar, stop, reason in zip(bars.tolist(), stops.tolist(), reasons.tolist(), strict=True):
            fields = {"position_id": ids[row], "stop": stop, "reason": reason}
            # The service moves its stops before it learns what the bar that has closed decided.
            yield (
                (times[bar - 1], AT_CLOSE, _MOVE),
                _event(run, "stop_moved", times[bar], row, fields),
            )


def _labels(run: MarketRun, ids: dict[int, int]) -> Iterator[_Timed]:
    outcomes, times = run.outcomes(), run.past.prices.time
    lessons = zip(*(column.tolist() for column in vars(run.lessons).values()), strict=True)
    for (known, after_open, row, label, _), (labels, rate) in zip(
        lessons, run.states, strict=False
    ):
        position = ids.get(row)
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


def _opinion(run: MarketRun, row: int) -> dict[str, Any]:
    features, learns_r = run.past.signals.features[row], run.market.label_kind == "r_multiple"
    return {
        "features": dict(zip(run.market.feature_names, features.tolist(), strict=True)),
        "probability": run.opinions.probability[row],
        **({"expected_r": run.opinions.expected_r[row]} if learns_r else {}),
        "cost_r": run.past.examples.cost_r[row],
        "overlap": run.opinions.overlap.item(row),
        "taken": run.account.lots[row] > 0,
    }


def _event(
    run: MarketRun, name: str, time: int, row: int, fields: dict[str, Any]
) -> dict[str, Any]:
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
