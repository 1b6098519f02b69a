"""The one loop over history: each signal is scored knowing only the labels decided before it."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf, isnan
from typing import Protocol

import numpy as np

from bot.learning.online_filter import Candidate, OnlineFilter
from bot.market.bars import Floats, Times
from bot.market.columns import Bools, Columns, Indices, Sides, default


@dataclass(frozen=True, eq=False)
class Examples(Columns):
    """Signals in order of entry, as the filter sees them. A NaN label is never learned."""

    features: Floats
    break_even: Floats
    entry_time: Times
    label: Floats
    known_time: Times  # only a signal that enters later is scored with the label
    r: Floats  # after costs
    cost_r: Floats = default(0.0)  # the part of them that was known when it was scored
    side: Sides = default(0)  # the replay counts the open trades of each side, but not those of 0
    overlap: Times = default(0)  # added to that count


@dataclass(frozen=True, eq=False)
class Opinions(Columns):
    probability: Floats
    expected_r: Floats  # NaN unless the learner is one of R itself
    threshold: Floats
    labels: Times  # how many the model had
    warming_up: Bools
    overlap: Times = default(0)  # earlier signals on its side whose labels were still to come

    @property
    def kept(self) -> Bools:
        return ~self.warming_up & (self.probability >= self.threshold)


@dataclass(frozen=True, eq=False)
class Lessons(Columns):
    """The labels that were learned, in that order. `row` is that of the signal."""

    known_time: Times
    after_open: Times  # seconds until the broker reported it, if that is known, or else `AT_CLOSE`
    row: Indices
    label: Floats
    r: Floats


AT_CLOSE = 10**9
Lesson = tuple[int, int, int, float, float]  # a row of `Lessons`; they sort as they are learned


class TradingAccount(Protocol):
    """Takes the signals that the filter keeps. Its own results then replace their labels."""

    # Opens a signal's position, if the account can.
    trade: Callable[[int], bool]
    # Labels the positions that have closed since the last call.
    new_lessons: Callable[[], Iterable[Lesson]]


Replay = Generator[None, None, tuple[Opinions, Lessons]]


def replay(
    sieve: OnlineFilter, examples: Examples, on_label: Callable[[int], None] | None = None
) -> tuple[Opinions, Lessons]:
    """Take `sieve` through history. `on_label` is told each row once it has been learned."""
    return finish(replaying(sieve, examples, None, on_label))


def finish(steps: Replay) -> tuple[Opinions, Lessons]:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        found: tuple[Opinions, Lessons] = end.value
        return found


def replaying(
    sieve: OnlineFilter,
    examples: Examples,
    account: TradingAccount | None,
    on_label: Callable[[int], None] | None,
) -> Replay:
    """Replay one signal at each step, so that the markets of one account can take turns."""
    features, break_even, entry_time, label, known_time, r, cost_r, side, overlap = (
        column.tolist() for column in vars(examples).values()
    )
    signals: list[Candidate] = []
    given: list[tuple[float, float | None, float, int, int]] = []
    waiting: list[Lesson] = []
    learned: list[Lesson] = []
    unlabelled = [0, 0, 0]  # by side
    for row, now in enumerate([*entry_time, inf]):
        for lesson in account.new_lessons() if account else ():
            heappush(waiting, lesson)
        while waiting and waiting[0][0] < now:
            _, _, past, value, result = lesson = heappop(waiting)
            learned.append(lesson)
            sieve.learn(signals[past], value, result, given[past][0])
            unlabelled[side[past]] -= 1
            if sieve.reset_on_alarm and sieve.needs_reset():
                sieve.reset()
            if on_label:
                on_label(past)
        if now == inf:
            break
        others = overlap[row] + (unlabelled[side[row]] if side[row] else 0)
        unlabelled[side[row]] += 1
        signals.append(signal := Candidate(features[row], break_even[row], cost_r[row], others))
        probability, expected_r, threshold, refusal = sieve.score(signal)
        given.append((probability, expected_r, threshold, sieve.labels, others))
        is_traded = account and not refusal and account.trade(row)
        if not is_traded and not isnan(label[row]):
            heappush(waiting, (known_time[row], AT_CLOSE, row, label[row], r[row]))
        yield
    scores, lessons = (np.array(rows, np.float64).reshape(-1, 5).T for rows in (given, learned))
    (labels, counts), places = scores[3:].astype(np.int64), lessons[:3].astype(np.int64)
    return (
        Opinions(scores[0], scores[1], scores[2], labels, sieve.gate.is_warming_up(labels), counts),
        Lessons(*places, *lessons[3:]),
    )
