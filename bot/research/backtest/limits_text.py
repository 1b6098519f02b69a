"""In words, what the limits did to a run, or would have done."""

from collections.abc import Iterator

from bot.research.backtest.text import LIMIT_SETTINGS, RUNS
from bot.research.walkforward.text import Result


def limit_remarks(summary: Result) -> list[str]:
    """A demo has only the filtered run."""
    limits, names = summary["limits"], [name for name in RUNS if name in summary]
    if not any(limits[setting] for setting in LIMIT_SETTINGS.values()):
        return []
    found = [each for name in names for say in (_halts, _refusals) for each in say(summary, name)]
    found = [*dict.fromkeys(found), *_dips(summary, names)]
    if limits["enforced"]:
        return found or ["The limits were enforced, and never halted trading."]
    ignored = "These results ignore your limits"
    if not found:
        return [f"{ignored}, which would never have halted trading. --limits enforces them."]
    return [f"{ignored}. --limits enforces them.", *found]


def _halts(summary: Result, name: str) -> Iterator[str]:
    run, limits = summary[name], summary["limits"]
    would = "" if limits["enforced"] else "would have "
    which = f"the {name} run" if "unfiltered" in summary else "trading"
    if run["stopped_at"]:
        yield (
            f"The drawdown limit of {limits['drawdown_percent']:g}% {would}stopped {which} for "
            f"good on {run['stopped_at'][:10]}."
        )
    if days := _daily_halts(run):
        when = f"on {days[0]}" if len(days) == 1 else f"on {len(days):,} days, first on {days[0]}"
        limit = limits["daily_loss_percent"]
        yield f"The daily loss limit of {limit:g}% {would}halted {which} {when}."


def _daily_halts(run: Result) -> list[str]:
    return [halt["time"][:10] for halt in run["halts"] if halt["reason"] == "daily_loss_limit"]


def _refusals(summary: Result, name: str) -> Iterator[str]:
    run, limits = summary[name], summary["limits"]
    would = "" if limits["enforced"] else "would have "
    firsts = {
        f"limits.{LIMIT_SETTINGS[reason]}": time[:10]
        for reason, time in run["first_refusals"].items()
        if not (reason == "drawdown_limit" and run["stopped_at"])  # its halt says more
    }
    if firsts and run["all_refused"]:
        is_true_of_all = all(summary[each]["all_refused"] for each in RUNS if each in summary)
        trade = "trade" if is_true_of_all else f"{name} trade"
        yield f"Your {' and '.join(firsts)} {would}refused every {trade}. Lower risk.percent."
    elif firsts:
        trades = f"{name} trades" if "unfiltered" in summary else "trades"
        since = ", and ".join(f"by {limit}, first on {day}" for limit, day in firsts.items())
        yield f"Some {trades} {'would have been' if would else 'were'} refused {since}."


def _dips(summary: Result, names: list[str]) -> Iterator[str]:
    """Tell of a limit that was passed only inside a bar, where a backtest's limits do not look."""
    limits, passed = summary["limits"], []
    daily, drawdown = limits["daily_loss_percent"], limits["drawdown_percent"]
    for name in names:
        run, whose = summary[name], f"the {name} run's" if "unfiltered" in summary else "the"
        # From a limit's first say, a run that ignores them is not one that the bot would make.
        says = [*run["first_refusals"].values(), *(halt["time"] for halt in run["halts"])]
        parted = run["stopped_at"] if limits["enforced"] else min(says, default=None)
        is_unseen = not _daily_halts(run) and (run.get("worst_day") or "") < (parted or "9")[:10]
        if daily and is_unseen and -run.get("worst_day_percent", 0) >= daily:
            passed.append(
                f"{whose} loss on {run['worst_day']} passed the daily limit of {daily:g}%"
            )
        if drawdown and not parted and run["max_drawdown_percent"] >= drawdown:
            passed.append(f"{whose} drawdown passed the limit of {drawdown:g}%")
    if passed:
        yield (
            f"Inside a bar, {', and '.join(passed)}. The running bot looks every second, so it "
            "would probably have halted."
        )
