"""Whether to follow an audited program. The advice rests on what its copies made."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from bot.config.market import Market
from bot.config.settings import LimitSettings
from bot.evaluation.verdict import FEWEST_TRADES
from bot.ops.readable import counted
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
    own = [*map(_on_copies, markets)]
    leader = best(own)
    if whole["history"]["mismatches"] and (passed_runs(_on_copies(whole)) or passed_runs(leader)):
        return Advice(
            Follow.DRY_RUN,
            "Do not risk money on this program yet. Its copies look good, but the file does not "
            "add up, so losing trades may be missing. Export the whole history again, or gather "
            "trades in a dry run, which sends no order.",
            every,
        )
    if passed := passed_runs(_on_copies(whole)):
        return _for(whole, passed, "", every)
    if passed := passed_runs(leader):
        place = own.index(leader)
        return _for(markets[place], passed, f" on {leader['symbol']} only", [place])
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


def cautions(follow: Follow, results: Sequence[Result], markets: Sequence[Market]) -> Iterator[str]:
    """Say where following these markets would differ from what the audit measured."""
    if follow in (Follow.FILTERED, Follow.EVERY_TRADE):
        yield from _against_the_profit(results, markets)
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


def _against_the_profit(results: Sequence[Result], markets: Sequence[Market]) -> Iterator[str]:
    if (made := sum(result["history"]["net_profit"] for result in results)) < 0:
        yield (
            f"The program itself lost {-made:,.2f}. You would go on paying for all its trades, at "
            "its smallest lot."
        )
    if left := sum(
        result["history"]["without_bars"] - result["history"]["in_warm_up"] for result in results
    ):
        yield (
            f"This advice leaves out {counted(left, 'trade')} outside the bars. Audit again with "
            "bars that cover the whole history."
        )
    if any(result["copies"]["stops"]["unknown"] for result in results):
        yield (
            "If the program sets a stop, a live copy takes that one, and not the stop that was "
            "tested here. To test it, audit a MetaTrader 5 report that has the Orders table."
        )
    if not all(market.costs.slippage_points for market in markets):
        yield (
            "The copies were given the program's own prices, but real ones come a moment later. "
            "To see if the profit survives that, set costs.slippage_points and audit again."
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
    how = (
        "So you can run the program without this bot. Follow it only if you want every trade "
        "copied with a stop, and sized by risk.percent."
        if result["strategy"]["verdict"] == "profitable"
        else "The program alone has not shown such a profit. So follow it by copying every "
        "trade, with a stop, and sized by risk.percent."
    )
    return Advice(
        Follow.EVERY_TRADE,
        f"The copies' profit{where} is more than luck, but the filter adds nothing proven. {how} "
        f"That is what gate.threshold: 0 does. {tuned}",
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
    text = (
        f"Do not follow this program. Its {copies['trades']:,} copies made "
        f"{copies['total_r']:+,.1f} R in all, after costs, and the filter has not shown that it "
        "can change that."
    )
    if copies["program"]["total_r"] > 0 and copies["stopped_winners"]:
        text += (
            " The program itself gained, by sitting through dips that stop a copy out. To test a "
            "wider stop, raise risk.stop_atr and audit again with "
            "--tried N, where N counts your earlier runs."
        )
    return text
