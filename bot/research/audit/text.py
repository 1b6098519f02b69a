"""An audit's result in words and one table, the same for the terminal and the page."""

from collections.abc import Iterator, Sequence
from typing import Any

from bot.ops.readable import counted
from bot.research.audit.steps import NO_MAGIC
from bot.research.audit.verdicts import Result
from bot.research.walkforward.answers import Answer
from bot.research.walkforward.text import Grid, headline, p_text, shown

METHOD = (
    "Each trade is scored from the last bar closed before its entry, knowing only the copies "
    "closed by then. Folds are calendar months."
)
_MEANINGS = {
    "profitable": "That is too much profit to be luck.",
    "losing": "That is too much loss to be bad luck.",
    "unproven": "It could be a winner or a loser.",
}
_COLUMNS = {
    "trades": ("trades", ","),
    "win rate": ("win_rate", ".0%"),
    "mean R": ("mean_r", "+.3f"),
    "total R": ("total_r", "+,.1f"),
    "drawdown, R": ("drawdown_r", ",.1f"),
}
_MOST_NAMED = 10


def answers(result: Result) -> list[Answer]:
    """Say whether the program is any good, then its copies, then whether the filter helps."""
    name, strategy, copies = result["name"], result["strategy"], result["copies"]
    found = [
        Answer(f"The program in {name}", strategy["verdict"].upper(), [*_program(result)]),
        Answer("Copying every trade", copies["verdict"].upper(), [*_copies(result)]),
        Answer(f"The filter on {name}", headline(result), [*_filter(result)]),
    ]
    return [answer for answer in found if answer.lines]


def comparison(result: Result) -> dict[str, Grid]:
    """Set the program beside its copies, on the same trades and in the same R."""
    title, source = f"On the trades that the filter judged, from {result['from'][:7]}", result
    if not result["signals"]:
        title, source = "On the trades that could be copied", result["copies"]
    rows = {
        "the program alone": source["program"],
        "every trade copied": source["unfiltered"],
        **({"the filtered copy": result["filtered"]} if result["signals"] else {}),
    }
    grid = [["", *_COLUMNS]] + [
        [name, *(shown(row[key], pattern) for key, pattern in _COLUMNS.values())]
        for name, row in rows.items()
    ]
    return {f"{title} (1 R is what the copy risks)": grid} if source["program"]["trades"] else {}


def overview(results: Sequence[Result]) -> dict[str, Grid]:
    grid = [["", "trades", "profit", "program", "copies", "filter"]] + [
        [
            result["symbol"],
            f"{result['history']['trades']:,}",
            f"{result['history']['net_profit']:+,.2f}",
            result["strategy"]["verdict"],
            result["copies"]["verdict"],
            headline(result).lower(),
        ]
        for result in results
    ]
    return {"Each market alone": grid} if len(results) > 1 else {}


def _program(result: Result) -> Iterator[str]:
    history, strategy = result["history"], result["strategy"]
    yield (
        f"{counted(history['trades'], 'closed trade')} made {history['net_profit']:+,.2f} after "
        f"costs, from {history['first_trade'][:10]} to {history['last_trade'][:10]}."
    )
    if history["mismatches"]:
        yield "But that does not agree with the file's own sums: see the notes."
    if strategy["trades"]:
        yield (
            f"The average of the {counted(strategy['trades'], 'trade')} that could be measured "
            f"made {strategy['mean_r']:+.3f} R, where 1 R is a move of {_stop(result)}."
        )
        if held := strategy["still_open"]:
            yield (
                f"That counts {counted(held, 'position')} still open, at the price when the "
                "history ends. Any loss since then is not counted."
            )
        yield from _luck(strategy)


def _copies(result: Result) -> Iterator[str]:
    copies = result["copies"]
    if not copies["trades"]:
        return
    yield (
        "A copy enters and leaves with the program, unless its stop is hit first. The average "
        f"made {copies['mean_r']:+.3f} R, where 1 R is the loss at that stop."
    )
    if copies["reasons"] != result["strategy"]["reasons"] or copies["mean_r_interval"]:
        yield from _luck(copies)
    for kind, count in copies["stops"].items():
        if count:
            who = "Each copy" if count == copies["trades"] else counted(count, "copy", "copies")
            yield f"{who} had {_STOPS[kind].format(_stop(result))}"
    if stopped := copies["stopped_winners"]:
        who = counted(stopped, "copy was", "copies were")
        yield f"{who} stopped out of a trade that the program went on to win."
    else:
        yield "No copy was stopped out of a trade that the program went on to win."
    if undecided := round(
        (copies["unfiltered"]["undecided_share"] or 0) * copies["unfiltered"]["trades"]
    ):
        yield (
            f"For {counted(undecided, 'copy', 'copies')}, the bars cannot tell whether the stop "
            "was hit, so it counts as hit. Shorter bars can tell."
        )


_STOPS = {
    "program": "the program's own first stop, so this R is not the same size as the R above.",
    "none": "a stop of {} (risk.stop_atr), as the program entered with none.",
    "unknown": "a stop of {} (risk.stop_atr), as this history does not give the program's first "
    "stop. Live, a copy takes the program's stop if it has one, so its results will differ.",
}


def _stop(result: Result) -> str:
    return f"{result['stop_atr']:g} ATR" if result["stop_atr"] else "risk.stop_atr ATRs"


def _luck(verdict: Result) -> Iterator[str]:
    if verdict["mean_r_interval"]:
        low, high = verdict["mean_r_interval"]
        meaning = "" if verdict["reasons"] else f" {_MEANINGS[verdict['verdict']]}"
        yield f"Allowing for luck, the true average is from {low:+.3f} to {high:+.3f} R.{meaning}"
    yield from verdict["reasons"]


def _filter(result: Result) -> Iterator[str]:
    if result["dependent"]:
        yield result["dependent"]
        return
    if (lift := result["lift"]) is not None:
        yield (
            f"It kept {result['kept']:,} of {result['signals']:,} copies. They did {abs(lift):.3f} "
            f"R {'worse' if lift < 0 else 'better'} than the average copy."
        )
    yield from result["reasons"] or [
        f"Its choices beat luck (p {p_text(result['p_value'])}), and its copies made a profit."
    ]


def history_notes(history: Result) -> list[str]:
    notes = []
    if earlier := history["scored_earlier"]:
        notes.append(
            "The clocks of the trades and the bars could differ unnoticed, by up to "
            f"{history['clock_doubt_hours']:g} h. To be safe, the filter was shown older prices "
            f"for {counted(earlier, 'trade')}. Shorter bars avoid this."
        )
    if left := history["without_bars"]:
        early = history["in_warm_up"]
        causes = {
            "outside the bars": left - early,
            "in the first bars, which the filter needs to warm up": early,
        }
        why = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        notes.append(f"Of {counted(history['trades'], 'closed trade')}, this leaves out {why}.")
    return notes


def magic_numbers_note(numbers: dict[str, int]) -> list[str]:
    """Warn if a basket's symbols, which are the keys, may not all be one program's."""
    listed = ", ".join(f"{symbol} {number}" for symbol, number in numbers.items())
    return [
        f"The symbols have different magic numbers ({listed}), but are judged as one program. "
        "Use --magic to audit one of them."
    ] * (len({*numbers.values()}) > 1)


def other_symbols_note(others: Sequence[dict[str, Any]]) -> list[str]:
    named = [
        f"{each['symbol']!s:.40} ({counted(each['trades'], 'trade')}, {each['net_profit']:+,.2f})"
        for each in others[:_MOST_NAMED]
    ]
    if rest := others[_MOST_NAMED:]:
        named.append(f"{len(rest):,} more ({sum(each['net_profit'] for each in rest):+,.2f})")
    return [f"Symbols with no bar file are left out: {', '.join(named)}."] * bool(others)


def matters(bar_note: str) -> bool:
    """Costs and the worth of a lot come from the deals, so what was assumed of them is moot."""
    return not any(word in bar_note for word in ("units a lot", "spread"))


def next_steps(summary: Result) -> list[tuple[str, str]]:
    """Pair each instruction with the settings or commands to copy. None, if it is not to follow."""
    if not summary["settings"]:
        return []
    save = (
        f"Save these settings as {summary['settings_file']}, and add your terminal, limits and "
        "alerts settings if you have any."
    )
    if f"magic: {NO_MAGIC}" in summary["settings"]:
        save += (
            f"\nReplace {NO_MAGIC} with the program's magic number, which this history's trades do "
            "not give. Look for 'Magic' in its Inputs tab or at the top of its tester report, or "
            "point at one of its positions in the terminal. If the history also has trades made "
            "by hand or by other programs, first audit the word 'terminal', with --magic."
        )
    dry_run, live = ("\n".join(summary["commands"][key]) for key in ("dry_run", "live"))
    steps = [
        (save, summary["settings"].rstrip()),
        (
            "Run the program in MetaTrader 5, on a hedging account, at its smallest lot. The bot "
            "cannot follow one that trades in MT4, cTrader or TradingView.\nThen start a dry run:",
            dry_run,
        ),
    ]
    return steps + [
        ("When that looks right, start the bot, on a demo account first:", live)
    ] * bool(live)
