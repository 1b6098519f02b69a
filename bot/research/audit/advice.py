"""Whether to follow an audited program. The advice rests on what its copies made."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from bot.config.market import Market
from bot.config.settings import LimitSettings
from bot.evaluation.verdict import FEWEST_TRADES
from bot.research.audit.verdicts import Result
from bot.research.walkforward.recommendation import best, passed_runs


class Follow(StrEnum):
    FILTERED = "filtered"
    EVERY_TRADE = "every_trade"
    DRY_RUN = "dry_run"
    NO = "no"


class Advice(NamedTuple):
    follow: Follow
    text: str
    markets: Sequence[int] = ()  # the places of those to follow


def advise(whole: Result, markets: Sequence[Result]) -> Advice:
    """`whole` is the basket or the one market. If it passed, it comes before any one that did."""
    if whole["dependent"]:
        return Advice(
            Follow.NO,
            "Do not follow this program. A filter cannot be trusted on a grid or martingale, as "
            "each trade depends on the ones before. Judge it by its drawdown, not by its profit.",
        )
    if whole["guessed_exits"]:
        return Advice(
            Follow.NO,
            "Do not follow this program on this evidence, as its exits had to be guessed. Audit a "
            "history with position ids, or the word 'terminal'.",
        )
    every = [place for place, result in enumerate(markets) if result["copies"]["trades"]]
    if passed := passed_runs(_on_copies(whole)):
        return _for(whole, passed, "", every)
    own = [*map(_on_copies, markets)]
    if passed := passed_runs(leader := best(own)):
        return _for(leader, passed, f" on {leader['symbol']} only", [own.index(leader)])
    if reason := _against(whole):
        return Advice(Follow.NO, reason)
    is_short = whole["copies"]["trades"] < FEWEST_TRADES
    why = "there are too few trades to judge it" if is_short else "its copies' profit could be luck"
    return Advice(
        Follow.DRY_RUN,
        f"Do not risk money on this program yet: {why}. Audit a longer history, or gather more "
        "trades in a dry run, which sends no order.",
        every,
    )


def cautions(results: Sequence[Result], markets: Sequence[Market]) -> Iterator[str]:
    """Say where the live bot would copy fewer trades than the audit did, in these markets."""
    if adds := sum(result["history"]["adds_to_losers"]["to_losers"] for result in results):
        yield (
            f"The program has added to a loser ({adds:,} of its entries). Each time it does, the "
            "bot stops following until you run 'tradesieve resume'."
        )
    most = sum(market.risk.max_positions * market.risk.percent for market in markets)
    if most > (limit := LimitSettings().open_risk_percent or most):
        yield (
            f"With all their positions open, the copies would risk {most:g}% of the account. The "
            f"bot makes no copy past {limit:g}% (limits.open_risk_percent), so lower risk.percent "
            "if you want them all."
        )


def _on_copies(result: Result) -> Result:
    return result | {"strategy": result["copies"]}


def _for(result: Result, passed: dict[str, float], where: str, markets: Sequence[int]) -> Advice:
    tuned = "If the program was tuned on this period, expect less."
    if "filtered" in passed:
        text = f"Follow this program{where}, with the filter. The copies that it kept made a profit"
        text += ", and beat as many picked by luck."
        if (result["mean_r_interval"] or [0])[0] <= 0:
            text += " That profit could still be luck."
        if passed.get("unfiltered", 0) > passed["filtered"]:
            text += " Copying every trade (gate.threshold: 0) made more in all, but less a trade."
        return Advice(Follow.FILTERED, f"{text} {tuned}", markets)
    return Advice(
        Follow.EVERY_TRADE,
        f"The copies' profit{where} is more than luck, but the filter adds nothing proven. So you "
        "can run the program without this bot. Follow it only if you want every trade copied "
        f"with a stop, and sized by risk.percent. That is what gate.threshold: 0 does. {tuned}",
        markets,
    )


def _against(result: Result) -> str | None:
    """Return None if the copies are too few to tell, or made a profit that is unproven."""
    copies = result["copies"]
    if not copies["trades"]:
        return "Do not follow this program yet. Audit it again with bars that cover its trades."
    if copies["verdict"] == "profitable":
        return (
            f"Do not follow this program. Its copies' profit came early: since {result['from'][:7]}"
            f", they have lost {-result['unfiltered']['total_r']:,.1f} R."
        )
    if copies["trades"] < FEWEST_TRADES or copies["total_r"] > 0:
        return None
    how = "lose after costs" if copies["verdict"] == "losing" else "made no profit after costs"
    text = (
        f"Do not follow this program. Its copies {how}, and the filter has not shown that it can "
        "change that."
    )
    if copies["program"]["total_r"] > 0 and copies["stopped_winners"]:
        text += (
            " The program itself gained, by sitting through dips that stop a copy out. To test a "
            "wider stop, raise risk.stop_atr and audit again with --tried."
        )
    return text
