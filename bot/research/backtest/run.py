"""The service's decisions over a whole history, with the filter and without it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from bot.evaluation.statistics import trade_statistics
from bot.fills.outcomes import Outcomes
from bot.learning.gate import Skip
from bot.research.backtest.account import BacktestAccount
from bot.research.market_data import MarketData, PastSignals
from bot.research.replay import replay
from bot.research.signals_table import SignalsTable, signals_table
from bot.research.summary import account_summary, count_reasons, market_summary, model_summary


def trade_unfiltered(past: PastSignals) -> BacktestAccount:
    """Trade every signal that the guards allow, as `gate.threshold: 0` does."""
    account = BacktestAccount(past)
    for row in range(len(past.signals)):
        account.advance(row)
        account.trade(row)
    account.advance(len(past.signals))
    return account


class Backtest:
    """Trades the signals that a new filter keeps. It learns from those and from all the rest.

    Only a run `with_events` can give its trade events: the learning rate is slow to work out.
    """

    def __init__(self, data: MarketData, with_events: bool = False) -> None:
        self.market, self.past = data.market, PastSignals(data)
        self.sieve, self.account = data.market.new_filter(), BacktestAccount(self.past)
        self.states: list[tuple[int, float]] = []  # labels and learning rate, before each label
        self._note_state()
        on_label = self._note_state if with_events else None
        self.opinions, self.lessons = replay(self.sieve, self.past.examples, self.account, on_label)

    def _note_state(self, *_: int) -> None:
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
        return Outcomes.joined([self.past.outcomes, self.account.outcomes()])[rows]

    def summary(self) -> dict[str, Any]:
        shadows, opinions = self.past.outcomes, self.opinions
        unfiltered = trade_unfiltered(self.past)
        refused = shadows[shadows.is_labelled & ~opinions.kept & ~opinions.warming_up]
        given = opinions.probability[self.lessons.row]
        return market_summary(self.market, self.past.data.bars) | {
            "signals": len(shadows),
            "skipped": count_reasons(skip.reason for skip in self.skips().values()),
            "filtered": self._summary_of(self.account),
            "unfiltered": self._summary_of(unfiltered)
            | {"skipped": count_reasons(skip.reason for skip in unfiltered.skips.values())},
            "refused": asdict(trade_statistics(refused)),
            "model": model_summary(self.market, self.sieve, given, self.lessons.label),
        }

    def _summary_of(self, account: BacktestAccount) -> dict[str, Any]:
        trades = account.outcomes()
        overshoot = self.past.outcomes.overshoot_r[account.taken[trades.is_closed]]
        return account_summary(trades, account.equity()) | {
            "still_open": int((~trades.is_closed).sum()),
            "overshoot_r": float(overshoot.mean()) if len(overshoot) else None,
        }

    def signals(self) -> SignalsTable:
        past, opinions, expected_r = self.past, self.opinions, self.opinions.expected_r
        if self.market.label_kind != "r_multiple":
            plans = past.plans
            if self.market.label_kind == "triple_barrier":
                plans = plans.barrier_trades()
            expected_r = plans.expected_gain(opinions.probability) / plans.to_stop
        taken = np.array(self.account.lots) > 0
        return signals_table(
            self.market, past.signals, self.outcomes(), opinions, expected_r, taken
        )
