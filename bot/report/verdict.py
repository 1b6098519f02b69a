"""The verdict on a running filter, in the report's words."""

from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from bot.evaluation.verdict import FEWEST_TRADES, Effect, judge
from bot.fills.outcomes import Outcomes
from bot.live.state.comparison import Results
from bot.market.columns import Bools

# Three standard errors, not the usual two, as the page is looked at again and again.
LARGEST_P = NormalDist().cdf(-3)
_DOUBTS = {
    "undecided": " But the bars could not decide {undecided:.0%} of these trades, as one bar "
    "reached two of their prices, such as stop and target. Give those their better result, and "
    "the gap no longer stands.",
    "rollover": " But it rests on trades around the rollover, whose spread the bars do not show. "
    "Charge them what this market's wider nights cost, and the gap no longer stands.",
    "overshoot": " But it rests on stops that fill at their very price, as they do on bars. "
    "Charge them the jump that real ticks make, and the gap no longer stands.",
}


class Conclusion(NamedTuple):
    answer: str  # an `Effect`, unless the filter is off
    sentence: str
    grounds: str


FILTER_OFF = Conclusion(
    "filter off",
    "The filter is off, so it can neither help nor hurt.",
    "gate.threshold is 0, which takes every signal.",
)


def conclude(outcomes: Outcomes, passed: Bools, models: int = 1) -> Conclusion:
    """Say whether the signals that `passed` beat the rest, with `models` tries at finding that."""
    verdict = judge(outcomes, passed, tried=models, largest_p=LARGEST_P)
    passes, refusals = verdict.kept, verdict.signals - verdict.kept
    if verdict.lift_error is None:
        return Conclusion(
            verdict.effect,
            "There are too few trades to say whether the filter is helping.",
            f"{passes:,} passed and {refusals:,} refused signals have finished, and it takes at "
            f"least {FEWEST_TRADES} of each. Pre-training and the cold start do not count.",
        )
    kept, dropped = outcomes.r[passed].mean(), outcomes.r[~passed].mean()
    # The gap between the two groups is the lift over the share that was refused.
    error = verdict.lift_error * verdict.signals / refusals
    grounds = (
        f"The {passes:,} signals it passed made {kept:+.2f} R each and the {refusals:,} it refused "
        f"{dropped:+.2f} R. That is a gap of {kept - dropped:+.2f} R, where chance could explain "
        f"up to {-NormalDist().inv_cdf(LARGEST_P / models) * error:.2f} R."
    )
    if verdict.doubt:
        grounds += _DOUBTS[verdict.doubt].format(undecided=verdict.undecided_share)
    return Conclusion(verdict.effect, _sentence(verdict.effect, kept, dropped), grounds)


def with_real_copies(found: Conclusion, copies: Results) -> Conclusion:
    """Add that a verdict on a program's entries leaves out what copying them really cost."""
    if found.answer == Effect.TOO_FEW:
        return found
    grounds = " These are shadow trades at the program's prices; the bot's own copies are below."
    found = found._replace(grounds=found.grounds + grounds)
    if found.answer == Effect.HELPING and copies.total_r < 0:
        return found._replace(
            sentence="The filter picks the better signals, but the copies have lost money."
        )
    return found


def _sentence(effect: Effect, kept: float, dropped: float) -> str:
    if effect is Effect.NO_EVIDENCE:
        return "There is no evidence that the filter is helping."
    if effect is Effect.HURTING:
        return "The filter is hurting: the signals it refused did better than those it passed."
    if kept <= 0:
        return "The filter is helping, but the signals it passes still lose."
    if dropped > 0:
        return "The filter picks the better signals, but taking them all would have made more."
    return "The filter is helping: the signals it passed did better than those it refused."


def overall(conclusions: Sequence[Conclusion]) -> str:
    """Say in one sentence how the filter is doing on all the markets."""
    if not conclusions:
        return "No market has started yet, so there is nothing to judge."
    if len({each.sentence for each in conclusions}) == 1:
        return conclusions[0].sentence
    phrases = {
        Effect.HURTING: "is hurting",
        Effect.HELPING: "picks the better signals",
        Effect.NO_EVIDENCE: "shows no evidence of helping",
        Effect.TOO_FEW: "has too few trades to judge",
        FILTER_OFF.answer: "is off",
    }
    counts = Counter(each.answer for each in conclusions)
    parts = [
        f"{phrase} on {counts[answer]}" for answer, phrase in phrases.items() if counts[answer]
    ]
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"Of {len(conclusions)} markets, the filter {listed}."
