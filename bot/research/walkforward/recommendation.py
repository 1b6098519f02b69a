"""The one thing to do next, given all the verdicts of a run."""

from collections.abc import Sequence
from typing import Any

from bot.evaluation.verdict import FEWEST_TRADES

Result = dict[str, Any]

_FIRST_STEP = "Check that 'costs' are your broker's, then try it on a demo account"


def passed_runs(result: Result) -> dict[str, float]:
    """Return the total R of each way to trade that passed its test: filtered or unfiltered."""
    passed = {
        "unfiltered": result["strategy"]["verdict"] == "profitable" and not _has_faded(result),
        "filtered": result["verdict"] == "ready",
    }
    return {run: result[run]["total_r"] for run in passed if passed[run]}


def _has_faded(result: Result) -> bool:
    """Say whether taking every signal lost in the months after the filter's training."""
    return bool(result["unfiltered"]["total_r"] < 0)


def by_settings(summary: Result) -> list[Result]:
    """Return one result for each choice of settings: its basket, or else its one market."""
    return list(summary["baskets" if "baskets" in summary else "markets"])


def best(results: Sequence[Result]) -> Result:
    """Of those that passed a test, or else of all, return the one that made the most."""
    if passed := [result for result in results if passed_runs(result)]:
        return max(passed, key=lambda result: max(passed_runs(result).values()))
    return max(results, key=_rank)


def _rank(result: Result) -> tuple[bool, float, float]:
    """Settings that hardly trade lose nothing, but are not the best for that."""
    strategy = result["strategy"]
    return strategy["trades"] >= FEWEST_TRADES, strategy["total_r"], result["filtered"]["total_r"]


def recommendation(summary: Result) -> str:
    """A basket that passed comes before any one market that did."""
    markets, wholes = summary["markets"], by_settings(summary)
    result = best(wholes) if passed_runs(best(wholes)) else best(markets)
    if not (passed := passed_runs(result)):
        return _against(wholes)
    run = max(passed, key=passed.__getitem__)
    where = f" on {result['name']}" if len(markets) > 1 else ""
    if run == "filtered":
        why = f"The filter's choices beat luck{where}, and its trades made a profit."
        if (result["mean_r_interval"] or [0])[0] <= 0:
            why += " That profit could still be luck."
        how = f"{_FIRST_STEP}, with the filter on."
    else:
        why = f"The strategy's profit{where} is more than luck, and the filter adds nothing proven."
        how = f"{_FIRST_STEP}, taking every signal (gate.threshold: 0)."
    if result not in wholes and best(wholes)["strategy"]["verdict"] == "losing":
        why += " The markets together lose, so leave the others out."
    choice = summary.get("choice", {}).get(run)
    if choice and choice["on_the_past"]["total_r"] <= 0:
        how += " Expect less than is shown: settings chosen on the past alone made no profit."
    return f"{why} {how}"


def _against(results: Sequence[Result]) -> str:
    leader = best(results)
    if leader["strategy"]["trades"] < FEWEST_TRADES:
        return (
            "There are too few trades to judge this strategy. Give it a longer history, and check "
            "that it signals and that your settings let it trade."
        )
    if leader["strategy"]["verdict"] == "profitable":
        return (
            "Do not risk money on this strategy. Its profit came early. Since "
            f"{leader['from'][:10]}, it has lost {-leader['unfiltered']['total_r']:,.1f} R."
        )
    if all(result["strategy"]["verdict"] == "losing" for result in results):
        how = " with each of these settings" if len(results) > 1 else ""
        return (
            f"Do not trade this strategy. It loses after costs{how}, and the filter has not shown "
            "that it can change that."
        )
    if all(result["strategy"]["total_r"] <= 0 for result in results):
        return (
            "Do not risk money on this strategy. It has shown no profit, and the filter has not "
            "shown that it can change that."
        )
    return (
        "Do not risk money on this strategy yet: its profit is not proven. Test the same settings "
        "on more markets or more years."
    )
