"""The service's decisions over a whole history, with the filter and without it."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from bot.fills.outcomes import Outcomes
from bot.learning.gate import Skip
from bot.market.bars import Floats
from bot.research.backtest.account import BacktestAccount, trade_signals
from bot.research.backtest.market_account import MarketAccount
from bot.research.backtest.timeline import DEFAULT_RULES, AccountRules, Timeline
from bot.research.drivers import ExplainingFilter
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import Lesson, Lessons, Opinions, finish, replaying
from bot.research.signals_table import SignalsTable, joined_tables, signals_table


def trade_unfiltered(*pasts: PastSignals, rules: AccountRules = DEFAULT_RULES) -> BacktestAccount:
    """Trade every signal that the guards allow, as `gate.threshold: 0` does."""
    return trade_signals(_new_account(Timeline(pasts, rules)))


def _new_account(timeline: Timeline) -> BacktestAccount:
    rules = timeline.rules
    return BacktestAccount(timeline, rules.limits if rules.enforces_limits else None)


class Backtest:
    """Trades the markets on one account. Each has a new filter, which learns from all its signals.

    Only a run `with_events` can give its trade events: the learning rate is slow to work out.
    Likewise, only one that is `explained` notes what drove each score.
    """

    def __init__(
        self,
        *datas: MarketData,
        rules: AccountRules = DEFAULT_RULES,
        with_events: bool = False,
        explained: bool = False,
    ) -> None:
        self.rules, self.timeline = rules, Timeline([*map(PastSignals, datas)], rules)
        self.filtered = _new_account(self.timeline)
        self.markets = [MarketRun(self.filtered, own, explained) for own in self.filtered.markets]
        replays = [
            replaying(run.sieve, run.past.examples, run, run.note_state if with_events else None)
            for run in self.markets
        ]
        for now, market, _ in self.timeline.signals:
            self.filtered.advance(now)
            next(replays[market])
        self.filtered.finish()
        for run, rest in zip(self.markets, replays, strict=True):
            run.opinions, run.lessons = finish(rest)

    @cached_property
    def unfiltered(self) -> BacktestAccount:
        return trade_signals(_new_account(self.timeline))

    def signals(self) -> SignalsTable:
        tables = [run.signals() for run in self.markets]
        if len(tables) == 1:
            return tables[0]
        for run, table in zip(self.markets, tables, strict=True):
            table["timeframe"] = np.full(len(table["r"]), str(run.market.timeframe))
        return joined_tables(tables)


class MarketRun:
    """One market of the filtered run: its filter, and what became of each of its signals."""

    opinions: Opinions  # these exist once the run is over
    lessons: Lessons

    def __init__(self, whole: BacktestAccount, account: MarketAccount, explained: bool) -> None:
        self.account = account
        # With these, it is the `TradingAccount` of its own replay.
        self.trade: Callable[[int], bool] = partial(whole.trade, account)
        self.new_lessons: Callable[[], Iterable[Lesson]] = account.new_lessons
        self.market, self.past = account.market, account.past
        self.sieve = ExplainingFilter(self.market) if explained else self.market.new_filter()
        self.states: list[tuple[int, float]] = []  # labels and learning rate, before each label
        self.note_state()

    def note_state(self, *_: int) -> None:
        self.states.append((self.sieve.labels, self.sieve.learner.learning_rate))

    def skips(self) -> dict[int, Skip]:
        """Say, by row, why each signal that was not traded was not."""
        opinions, refusal = self.opinions, self.sieve.gate.refusal
        columns = (opinions.probability, opinions.threshold, opinions.labels)
        refusals = enumerate(map(refusal, *(column.tolist() for column in columns)))
        return {
            row: skip for row, gate in refusals if (skip := gate or self.account.skips.get(row))
        }

    def outcomes(self) -> Outcomes:
        """Return each signal's position, or else its shadow trade."""
        count, taken = len(self.past.signals), self.account.taken
        rows = np.arange(count)
        rows[taken] = count + np.arange(len(taken))
        trades = self.account.trades()
        own = Outcomes(*(getattr(trades, name) for name in vars(self.past.outcomes)))
        return Outcomes.joined([self.past.outcomes, own])[rows]

    @property
    def expected_r(self) -> Floats:
        if self.market.label_kind == "r_multiple":
            return self.opinions.expected_r
        plans = self.past.plans
        if self.market.label_kind == "triple_barrier":
            plans = plans.barrier_trades()
        return plans.expected_gain(self.opinions.probability) / plans.to_stop

    def signals(self) -> SignalsTable:
        taken, signals = np.array(self.account.lots) > 0, self.past.signals
        return signals_table(
            self.market, signals, self.outcomes(), self.opinions, self.expected_r, taken
        )
