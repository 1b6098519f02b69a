"""`tradesieve status`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from bot.api.text import figure
from bot.cli.options import DEFAULT_CONFIG, Config, DryRun, Json
from bot.cli.target import bot_settings, say
from bot.ops.readable import forecast_text, reason_text


def status(
    config: Config = DEFAULT_CONFIG,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if the bot is down or stuck.")
    ] = False,
    as_json: Json = False,
    dry_run: DryRun = False,
) -> None:
    """Show what a bot is doing, and why."""
    from bot.live.state.status import read_status

    state, is_damaged = read_status(bot_settings(config, dry_run))
    if as_json:
        typer.echo(json.dumps(state, indent=2))
    else:
        say("\n".join(_lines(state)), dry_run)
    raise typer.Exit(int(is_damaged or (check and not state["healthy"])))


def _lines(state: dict[str, Any]) -> Iterator[str]:
    from bot.live.state.positions import describe, exit_notes, why_open
    from bot.live.state.status import NOT_RUNNING

    word = "Running" if state["healthy"] else "Stuck" if state["running"] else "Stopped"
    whose = "paper account on the prices of" if state["dry_run"] else "account"
    account = f", {whose} {state['account']}" if state["account"] else ""
    yield f"{word}{account}{' (simulated, on synthetic prices)' if state['simulated'] else ''}"
    if state["paused"]:
        yield "Paused: no entries until 'tradesieve resume'."
    yield from (problem for problem in state["problems"] if problem != NOT_RUNNING)
    yield from state["notes"]
    if limits := state["limits"]:
        losses = (
            f"{name.replace('_', ' ')} {limits[f'{name}_percent']:.1f}% "
            f"(limit {figure(limits[f'{name}_limit'], 'g')})"
            for name in ("daily_loss", "drawdown")
        )
        halt = f"; halted by {limits['halt']}" if limits["halt"] else ""
        yield f"Equity {limits['equity']:,.2f}, {', '.join(losses)}{halt}"
    for market in state["markets"]:
        yield f"\n{market['symbol']} {market['timeframe']}"
        yield from (f"  {name:<10}{text}" for name, text in _market_rows(market))
        for held in market["positions"]:
            yield f"  {'Open':<10}{describe(held)}"
            yield from (f"  {'':<10}{note}" for note in exit_notes(held))
        for place, closed in enumerate(market["latest_exits"]):
            yield f"  {'' if place else 'Closed':<10}{_exit_line(closed)}"
    shown = [held for market in state["markets"] for held in market["positions"]]
    if others := [held for held in state["positions"] or () if held not in shown]:
        yield "\nOther open positions"
    for held in others:
        why = why_open(held, state["account"]) or f"Opened on {held['timeframe']}; still followed."
        yield f"  {held['symbol']} {describe(held)}\n    {why}"
        yield from (f"    {note}" for note in exit_notes(held))


def _exit_line(closed: dict[str, Any]) -> str:
    copied = f", copy of #{closed['program_position']}" if closed["program_position"] else ""
    return (
        f"{closed['exit_time'][:16].replace('T', ' ')} {closed['side']:<4} {closed['r']:+z.2f} R, "
        f"{reason_text(closed['exit_reason'])} (#{closed['position_id']}{copied})"
    )


def _gate_rows(market: dict[str, Any]) -> Iterator[tuple[str, str]]:
    rate, lines = market["gate_pass_rate"], list[str]()
    if rate is not None:
        lines.append(f"passes {rate:.0%} of recent signals")
    if market["gate_note"]:
        lines.append(market["gate_note"])
    if market["expectation"]:
        lines += market["expectation"].replace(". ", ".\n").splitlines()
    yield from zip(["Gate", *[""] * len(lines)], lines, strict=False)


def _trades_text(market: dict[str, Any]) -> str:
    trades = f"{market['trades']:,} closed, won {figure(market['win_rate'], '.1%')}"
    if market["break_even"] is not None:
        trades += f"; break-even is {market['break_even']:.1%}"
    elif market["mean_r"] is not None:
        trades += f", {market['mean_r']:+z.2f} R each"
    return trades


def _comparison_rows(expert: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, key, size in (("Program", "program", "its own"), ("Copies", "copy", "their")):
        side = expert[key]
        if side["trades"]:
            money = " and ".join(f"{profit:+z,.2f}" for profit in side["profits"].values())
            made = f"{side['mean_r']:+z.2f} R each, {side['total_r']:+z.1f} R in all"
            yield name, f"{side['trades']:,} closed, {made}; {money} at {size} size"
        else:
            yield name, "none closed since the bot began to follow"
    yield from (("", remark) for remark in expert["remarks"])


def _market_rows(market: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if expert := market["expert"]:
        stopped = "" if expert["following"] else "; STOPPED, so no new copy is made"
        yield "Follows", f"the program with magic number {expert['magic']}{stopped}"
    if market["last_bar"] is None:
        yield "Model", "none yet: it is pre-trained when the bot starts"
        return
    health = market["health"]
    yield "Last bar", f"{market['last_bar'][:16].replace('T', ' ')} server time"
    needs = f" of the {market['min_labels']} it needs" * (market["labels"] < market["min_labels"])
    yield "Model", f"{market['labels']:,} labels{needs}"
    if health["labels"] and market["forecasts"]:
        yield "", f"of the last {health['labels']}, it {forecast_text(market['forecasts'])}"
    elif health["labels"]:
        separation = figure(health["separation"], "+.3f")
        yield "", f"separation {separation} on the last {health['labels']}"
        losses = f"{health['log_loss']:.3f} against {health['base_rate_log_loss']:.3f}"
        yield "", f"log-loss {losses} for a constant"
    if health["alarm"]:
        yield "", "ALARM: it scores losers above winners. Consider 'tradesieve reset'."
    yield from _gate_rows(market)
    yield from _comparison_rows(expert) if expert else [("Trades", _trades_text(market))]
    counts = ", ".join(f"{count} {reason}" for reason, count in market["recent_signals"].items())
    yield "Signals", f"lately {counts}" if counts else "none since pre-training"
    if market["last_skip"]:
        yield "", f"last skipped because: {market['last_skip']}"
