"""The chance of passing a prop firm's challenge, from many attempts drawn out of past days."""

from dataclasses import dataclass
from enum import IntEnum, auto
from math import sqrt

import numpy as np

from bot.config.settings import ChallengeSettings
from bot.evaluation.equity import Curve, Days
from bot.market.bars import Floats, Times
from bot.market.columns import Columns, Indices
from bot.market.timeframes import DAY

ATTEMPTS = 4000
LONGEST_DAYS = 3650  # that an attempt is given, if the challenge has no time limit
_RUN_DAYS = 20  # drawn at a time
_LEAST_RUNS = 20  # that a history must hold, or they are made shorter
_SEED = 1


class End(IntEnum):
    OUT_OF_TIME = 0
    PASS = auto()
    DAILY_LOSS = auto()
    TOTAL_LOSS = auto()
    HALTED = auto()


@dataclass(frozen=True, eq=False)
class DayResults(Columns):
    """Each day's changes from the equity that it began with, as shares of the capital traded."""

    time: Times
    close: Floats
    worst: Floats
    best: Floats  # the most that closed trades had made, less any floating loss
    carried: Floats  # the floating loss that it began with


def day_results(curve: Curve, days: Days, capital: float) -> DayResults:
    best = np.maximum.reduceat(np.minimum(curve.balance, curve.close), days.row)
    changes = (days.close, days.worst, best, np.maximum(days.start_balance, days.start))
    return DayResults(days.time, *((each - days.start) / capital for each in changes))


@dataclass(frozen=True)
class Chances:
    """The five rates of how an attempt ends add up to 1."""

    pass_rate: float
    pass_rate_interval: tuple[float, float]  # if the true mean is in its lowest or highest fifth
    daily_loss_rate: float
    total_loss_rate: float
    out_of_time_rate: float
    halted_rate: float
    median_days: int | None  # of the calendar, that a pass takes
    no_edge_pass_rate: float


def chances(
    days: DayResults,
    rules: ChallengeSettings,
    halt_percent: float | None = None,
    may_have_edge: bool = True,
) -> Chances:
    """Attempt the challenge many times. The same days always give the same answer.

    The days' mean is only an estimate, so each attempt gets a true mean of its own. With no edge
    these are spread as widely, but around 0. Nor is their middle above 0 unless it `may_have_edge`.
    An attempt is halted at a drawdown of `halt_percent`.
    """
    random, run = np.random.default_rng(_SEED), int(np.clip(len(days) // _LEAST_RUNS, 1, _RUN_DAYS))
    # A loss beyond the one that ends an attempt must not come back as drift on ordinary days.
    fatal = min(rules.daily_loss_percent or np.inf, rules.total_loss_percent) / 100
    floored = days.close.clip(min=-fatal)
    luck = np.sort(random.standard_t(max(len(days) // run - 1, 3), ATTEMPTS))
    luck *= _error_of_mean(floored, run)
    # The floor may lessen a loss, but it never makes an edge or adds to one.
    edge = max(float(days.close.mean()), min(float(floored.mean()), 0.0))
    shifts = luck if may_have_edge else luck - max(edge, 0.0)
    calendar_days = (days.time[-1] - days.time[0]) / DAY + 1
    per_day = len(days) / calendar_days
    limit = max(round((rules.days or LONGEST_DAYS) * per_day), 1)
    (ends, taken), (by_luck, _) = (
        _attempt(days, rules, halt_percent, each, run, limit) for each in (shifts, luck - edge)
    )
    rates, passed = (np.bincount(ends, minlength=len(End)) / ATTEMPTS).tolist(), ends == End.PASS
    fifths = passed.reshape(5, -1).mean(axis=1).tolist()
    return Chances(
        pass_rate=rates[End.PASS],
        pass_rate_interval=(min(fifths), max(fifths)),
        daily_loss_rate=rates[End.DAILY_LOSS],
        total_loss_rate=rates[End.TOTAL_LOSS],
        out_of_time_rate=rates[End.OUT_OF_TIME],
        halted_rate=rates[End.HALTED],
        median_days=round(np.median(taken[passed]) / per_day) if passed.any() else None,
        no_edge_pass_rate=float((by_luck == End.PASS).mean()),
    )


def _error_of_mean(results: Floats, run: int) -> float:
    """Return its standard error, which is larger if good and bad days come in runs."""
    if len(results) < 2:
        return 0.0
    sums = np.convolve(np.append(results, results[: run - 1]), np.ones(run), "valid")
    return sqrt(max(results.var() / (len(results) - 1), sums.var() / run / (len(results) - run)))


def _attempt(
    days: DayResults,
    rules: ChallengeSettings,
    halt_percent: float | None,
    shifts: Floats,
    run: int,
    limit: int,
) -> tuple[Indices, Indices]:
    """Return how each attempt ends, and in how many days. Each adds its shift to the daily mean."""
    ends, taken = np.full(len(shifts), End.OUT_OF_TIME.value), np.full(len(shifts), limit)
    is_active = (days.close != 0) | (days.worst != 0)
    if not is_active.any():
        return ends, taken
    # A column for each day that a run may start on, and a row for each day of the run.
    runs = (np.arange(run)[:, None] + np.arange(len(days))) % len(days)
    columns = (is_active / is_active.mean(), 1 + days.close, 1 + days.worst, 1 + days.best)
    table = np.array([column[runs] for column in (*columns, 1 + days.carried)], np.float32)
    total_floor, target = 1 - rules.total_loss_percent / 100, 1 + rules.target_percent / 100
    daily_loss = (rules.daily_loss_percent or np.inf) / 100
    random, live = np.random.default_rng(_SEED + 1), np.arange(len(shifts))
    equity = peak = np.ones(len(shifts), np.float32)
    for done in range(0, limit, run):
        firsts = random.integers(len(days), size=len(shifts))  # the same, whatever the shifts
        drawn = table[:, : limit - done].take(firsts[live], axis=2)
        weight, close, worst, best, mark = drawn
        shift = weight * shifts[live].astype(np.float32)
        levels = np.vstack([equity, close + shift]).cumprod(axis=0)  # trades are sized on equity
        start = levels[:-1]
        # Of the rules that a day breaks, the one with the highest floor is broken first.
        floors = {
            End.DAILY_LOSS: start * mark - daily_loss,
            End.TOTAL_LOSS: start * 0 + total_floor,
        }
        if halt_percent is not None:
            peaks = np.maximum(np.maximum.accumulate(levels), peak)
            floors[End.HALTED], peak = peaks[:-1] * (1 - halt_percent / 100), peaks[-1]
        floor = np.array([*floors.values()])
        fails = start * (worst + shift) <= floor.max(axis=0)
        is_over = fails | (start * (best + shift) >= target)
        goes_on = ~is_over.any(axis=0)
        over = np.flatnonzero(~goes_on)
        day = is_over[:, over].argmax(axis=0)
        broken = np.array([*floors])[floor[:, day, over].argmax(axis=0)]
        ends[live[over]] = np.where(fails[day, over], broken, End.PASS)
        taken[live[over]] = done + day + 1
        live, equity, peak = live[goes_on], levels[-1, goes_on], peak[goes_on]
        if not len(live):
            break
    return ends, taken
