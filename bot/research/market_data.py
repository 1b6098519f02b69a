"""A market's bars with its settings, and every signal in them, planned and followed."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.guards import Proposals, market_refusals
from bot.decision.labels import break_even_rates, with_labels
from bot.decision.planning import Terms, plan_trades, spread_terms
from bot.fills.bracket import Brackets
from bot.fills.outcomes import Outcomes, shadow_trades
from bot.fills.prices import Prices
from bot.fills.swap import bars_a_week
from bot.fills.ticks import Steps
from bot.learning.gate import Skip
from bot.market.account import AccountTerms
from bot.market.bars import Bars
from bot.research.replay import Examples


class MarketData(NamedTuple):
    """All that a run needs, in a form that can be sent to a worker. `steps` are finer prices."""

    market: Market
    terms: Terms
    bars: Bars
    steps: Steps | None = None
    account: AccountTerms = AccountTerms()

    @property
    def most_open(self) -> int:
        return 1 if self.account.netting else self.market.risk.max_positions


class PastSignals:
    """The signals in a market's bars. Each column has a row for each signal.

    A file's last bar may still have been forming, so only its open counts, unless `all_closed`.
    """

    def __init__(self, data: MarketData, all_closed: bool = False) -> None:
        market, terms, bars = data.market, data.terms, data.bars
        self.data, self._all_closed = data, all_closed
        self.prices = prices = Prices(bars, spread_terms(market, terms), data.steps)
        self.signals = signals = market.strategy.find_signals(bars if all_closed else bars[:-1])
        weekly_bars = bars_a_week(prices.time, prices.seconds, signals.bar_time)
        self.plans = plan_trades(market, terms, signals, bars["close"][signals.bar], weekly_bars)
        self.entry_bar = signals.bar + 1

    @cached_property
    def brackets(self) -> Brackets:
        return self.prices.enter(self.plans, self.entry_bar)

    @cached_property
    def refusals(self) -> dict[int, Skip]:
        """The rows that a guard forbids on any account."""
        risk, spec = self.data.market.risk, self.data.terms.spec
        quotes = self.prices.opens[self.entry_bar]
        return market_refusals(Proposals(risk, spec, quotes, self.brackets, self.signals.atr))

    @cached_property
    def outcomes(self) -> Outcomes:
        """Each signal's shadow trade, with its label."""
        prices, plans, entry_bar = self.prices, self.plans, self.entry_bar
        found = shadow_trades(prices, plans, entry_bar)
        found = with_labels(self.data.market, found, plans, prices, entry_bar)
        end = np.inf if self._all_closed else prices.time[-1:]
        return replace(
            found,
            r=np.where(found.exit_time < end, found.r, np.nan),
            label=np.where(found.known_time < end, found.label, np.nan),
        )

    @cached_property
    def examples(self) -> Examples:
        signals, outcomes = self.signals, self.outcomes
        return Examples(
            signals.features,
            break_even_rates(self.data.market, self.plans),
            np.maximum(outcomes.entry_time, signals.bar_time + 1),  # the last may have no next bar
            outcomes.label,
            outcomes.known_time,
        )
