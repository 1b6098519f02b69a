"""The state of a bot, from its files alone."""

import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import Any

from bot.config.market import Market
from bot.config.settings import Settings
from bot.decision.limits import LossMarks
from bot.errors import DamagedJournalError
from bot.journal.integrity import check_journal, check_quickly, telling_the_bot
from bot.journal.journal import Journal
from bot.journal.records import ACCEPTED, HISTORY, SignalRecord, StartRecord, as_plans
from bot.learning.health import MEMORY, WINDOW
from bot.learning.older_bayes import is_older
from bot.learning.online_filter import Opinion
from bot.learning.weights_file import Checkpoint, load_checkpoint
from bot.live.expert.following import why_not_following
from bot.live.models.expectations import expectation
from bot.live.models.model import Model
from bot.live.models.older_names import with_older_names
from bot.live.state.followed_program import followed_program
from bot.live.state.heartbeat import last_heartbeat, settings_digest
from bot.live.state.lost_journal import why_paused
from bot.live.state.positions import Listed, latest_exits, open_positions
from bot.market.timeframes import iso
from bot.ops.home import Home
from bot.ops.readable import for_dry_run
from bot.research.summary import forecast_summary

NOT_RUNNING = "It is not running."
EXITS_WAIT = "Until the bot runs again, no stop is moved and no exit rule closes a trade."
COPIES_WAIT = "Until the bot runs again, no copy follows the program's stop or closes with it."
RECENT_SIGNALS = 20
RECENT_EXITS = 5
GATE_SIGNALS = 200
FEWEST_GATE_SIGNALS = 50


def read_status(settings: Settings) -> tuple[dict[str, Any], bool]:
    """Return a home's status, and whether its journal is damaged: then nothing else is known."""
    state, is_damaged = _read_status(settings)
    if settings.is_dry_run:
        state |= {key: list(map(for_dry_run, state[key])) for key in ("problems", "notes")}
    return state, is_damaged


def _read_status(settings: Settings) -> tuple[dict[str, Any], bool]:
    home = Home(settings.home_path)
    path, running = home.journal if home.journal.exists() else Path(":memory:"), home.is_in_use()
    try:
        with (
            closing(Journal(path)) as journal,
            telling_the_bot(journal, running),
            journal.transaction(writes=False),
        ):
            check_quickly(journal)
            try:
                return bot_status(journal, settings, running, time.time()), False
            except (ValueError, TypeError, LookupError):
                check_journal(journal)  # a garbled note in a large journal is the likely cause
                raise
    except DamagedJournalError as damage:
        known = {"running": running, "healthy": False, "problems": [str(damage)]}
        unknown = dict.fromkeys(("simulated", "account", "paused", "limits", "positions"))
        return known | {"notes": [], "markets": [], "dry_run": settings.is_dry_run} | unknown, True


def bot_status(journal: Journal, settings: Settings, running: bool, now: float) -> dict[str, Any]:
    """Describe the markets that the bot is running, or would run if it is stopped."""
    settings = with_older_names(settings, journal)
    heartbeat, positions = last_heartbeat(journal), open_positions(journal)
    markets, problems, notes = list(settings.markets), list[str](), list[str]()
    if not running:
        problems.append(NOT_RUNNING)
    elif heartbeat is None or not heartbeat.is_fresh(now):
        problems.append("It holds its home but has not finished a poll lately.")
    else:
        (problems if heartbeat.is_stuck else notes).extend(heartbeat.troubles)
        if heartbeat.settings != settings_digest(settings):
            code = ", or code that it names," if any(m.strategy.functions for m in markets) else ""
            notes.append(
                f"The settings file{code} has changed since the start: restart to apply it."
            )
            starts = filter(None, map(journal.starts, heartbeat.models))
            markets = [each[-1].market for each in starts]
    codes = {function.code for market in settings.markets for function in market.strategy.functions}
    notes += sorted({f"{code.path} {code.problem}." for code in codes if code.source is None})
    account = journal.note("account")
    stops = [why_not_following(journal, market) for market in markets if market.follows_expert]
    for why in (why_paused(journal), *stops):
        if why and why not in problems + notes:
            notes.append(why)
    if not running:
        notes += _waiting_exits(journal, account)
    here = [held for held in positions if held["account"] == account]
    notes += [f"'{action}' is queued." for _, action, _ in journal.requests()]
    return {
        "running": running,
        "healthy": not problems,
        "problems": problems,
        "notes": notes,
        "simulated": bool(journal.note("simulated")),
        "dry_run": settings.is_dry_run,
        "account": account,
        "paused": journal.note("pause") is not None,
        "limits": _limits(journal, settings, account, heartbeat.equity if heartbeat else None),
        "markets": [_market(journal, Home(settings.home_path), market, here) for market in markets],
        "positions": positions,
    }


def _waiting_exits(journal: Journal, account: str) -> list[str]:
    models = {order.model for order in journal.live_orders(account)}
    markets = [journal.starts(model)[-1].market for model in models]
    return sorted(
        {COPIES_WAIT if m.follows_expert else EXITS_WAIT for m in markets if m.manages_trades}
    )


def _limits(journal: Journal, settings: Settings, account: str, equity: float | None) -> Any:
    stored, limits = journal.note(LossMarks.note_key(account)), settings.limits
    if not stored or equity is None:
        return None
    ledger = LossMarks(**stored)
    halt = ledger.halt(limits)
    return {
        "equity": equity,
        "daily_loss_percent": ledger.daily_loss_percent(equity),
        "daily_loss_limit": limits.daily_loss_percent,
        "drawdown_percent": ledger.drawdown_percent(equity),
        "drawdown_limit": limits.drawdown_percent,
        "halt": halt and halt.reason,
    }


def _market(
    journal: Journal, home: Home, market: Market, positions: list[Listed]
) -> dict[str, Any]:
    model, labels = journal.model(market.model_id), journal.label_count(market.model_id)
    signals = journal.signals(market.model_id, GATE_SIGNALS)
    recent = [signal for signal in signals if signal.reason != HISTORY][-RECENT_SIGNALS:]
    trades, wins = journal.trade_count(market.model_id)
    # Only the stored settings know the columns of a function, and so the label that they bring.
    start = journal.starts(market.model_id)[-1] if model else None
    stored, scored = start.market if start else market, []
    if start:
        scored = journal.scored(start, min(labels, MEMORY))
    sieve = stored.new_filter()
    sieve.recall(scored)
    told, opinions = [], []
    if start and not is_older(start.learner):
        # The journal has the scores of an older model or gate, so today's is asked again.
        told = [signal.candidate for signal in signals]
        opinions = [
            *map(Model(journal, start, 0, _checkpoint(home, start, labels)).filter.score, told)
        ]
    health, expects = sieve.health(), expectation(stored, told, opinions)
    held = [
        p for p in positions if (p["symbol"], p["timeframe"]) == (market.symbol, market.timeframe)
    ]
    return {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "model": market.model_id,
        "last_bar": iso(model.last_bar) if model else None,
        "labels": labels,
        "min_labels": market.gate.min_labels if market.gate.threshold else 0,
        "health": asdict(health),
        "forecasts": forecast_summary(stored, [row[:2] for row in scored[-WINDOW:]]),
        "trades": trades,
        "win_rate": wins / trades if trades else None,
        "break_even": _break_even(stored, signals),
        "mean_r": journal.query("SELECT avg(r) FROM orders WHERE model = ?", market.model_id)[0][0],
        "expert": followed_program(journal, market) if market.follows_expert else None,
        "latest_exits": latest_exits(journal, market.symbol, market.timeframe, RECENT_EXITS),
        "open_positions": len(held),
        "positions": held,
        "recent_signals": dict(Counter(signal.reason for signal in recent).most_common()),
        "last_skip": next((s.detail for s in reversed(recent) if s.reason != ACCEPTED), None),
        "expected_r": expects.expected_r,
        "cost_r": expects.cost_r,
        "expectation": expects.text,
        **_gate([o for s, o in zip(signals, opinions, strict=False) if s.reason != "warming_up"]),
    }


def _checkpoint(home: Home, start: StartRecord, labels: int) -> Checkpoint | None:
    """Return the weights file if it can spare the learning of every label again."""
    with suppress(OSError, ValueError):
        saved, is_as_saved = load_checkpoint(home.weights(start.model))
        is_its_own = (saved.model, saved.start) == (start.model, start.number)
        if is_as_saved and is_its_own and saved.labels <= labels and not is_older(saved.state):
            return saved
    return None


def _break_even(market: Market, signals: list[SignalRecord]) -> float | None:
    """Return the win rate that breaks even, if every trade ends at its first stop or its target."""
    if not signals or market.manages_trades:
        return None
    rate = fmean(as_plans(signal.plan for signal in signals).break_even)
    return None if isnan(rate) else rate


def _gate(judged: list[Opinion]) -> dict[str, Any]:
    if len(judged) < FEWEST_GATE_SIGNALS:
        return {"gate_pass_rate": None, "gate_note": None}
    rate, note = fmean(signal.probability >= signal.threshold for signal in judged), None
    if rate < 0.02:
        note = "The gate passes almost nothing: the model sees no edge above the threshold."
    elif rate > 0.9 and judged[-1].threshold:  # at 0, that is what was asked for
        note = "The gate passes almost everything: it is hardly filtering."
    return {"gate_pass_rate": rate, "gate_note": note}
