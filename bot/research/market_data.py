"""A market's bars with its settings, and every signal in them, planned and followed."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bot.config.market import Market
from bot.decision.costs import known_costs, spreads_around
from bot.decision.exit_rules import exit_rules
from bot.decision.guards import market_refusals, proposals_on_bars
from bot.decision.labels import break_even_rates, with_labels
from bot.decision.planning import Terms, plan_trades, spread_terms
from bot.fills.exits import Exits, find_exits
from bot.fills.levels import Filled, filled_rows, leaves_first
from bot.fills.outcomes import Outcomes, outcomes_of
from bot.fills.prices import Prices
from bot.fills.swap import bars_a_week
from bot.fills.ticks import Steps
from bot.fills.trades import Trades, enter
from bot.learning.gate import Skip
from bot.market.account import AccountTerms
from bot.market.bars import Bars
from bot.market.columns import Bools
from bot.market.news import NO_NEWS, NewsWindows
from bot.research.replay import Examples


class MarketData(NamedTuple):
    """All that a run needs, in a form that can be sent to a worker. `steps` are finer prices."""

    market: Market
    terms: Terms
    bars: Bars
    steps: Steps | None = None
    account: AccountTerms = AccountTerms()
    news: NewsWindows = NO_NEWS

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
        signals, table = market.strategy.signals_and_table(bars if all_closed else bars[:-1])
        weekly_bars = bars_a_week(prices.time, prices.seconds, signals.bar_time)
        plans = plan_trades(market, terms, signals, bars["close"][signals.bar], weekly_bars)
        self.rules = exit_rules(market, table, prices, terms.spec.tick_size)
        self.filled = Filled.of(row=np.arange(len(plans)))
        if not np.isnan(plans.level).all():
            filled = filled_rows(prices, plans, signals.bar + 1, self.rules)
            is_in_last_bar = ~np.isnan(plans.level) & (signals.bar == len(bars) - 2)
            self.filled = filled if all_closed else filled[~is_in_last_bar[filled.row]]
            signals, plans = signals[self.filled.row], plans[self.filled.row]
        self.signals, self.plans, self.entry_bar = signals, plans, signals.bar + 1

    @cached_property
    def trades(self) -> Trades:
        return enter(self.prices, self.plans, self.entry_bar)

    @cached_property
    def _exits(self) -> tuple[Exits, Bools]:
        trades = self.trades
        exits = find_exits(self.prices, self.plans, trades, self.rules)
        exits.is_closed[self.filled.settled_bar == len(self.prices.time)] = False
        exits.undecided[:] = exits.is_closed & (exits.undecided | (self.filled.settled_bar >= 0))
        if (is_first := leaves_first(trades, exits)).any():
            later = trades[trades.entry_bar.searchsorted(exits.bar[is_first])]
            until = np.minimum(exits.held_until[is_first], later.entry_time + later.entry_delay)
            exits.held_until[is_first] = until
        return exits, is_first

    @property
    def exits(self) -> Exits:
        return self._exits[0]

    @property
    def leaves_first(self) -> Bools:
        """Mark the trades that make way for an entry at a level in their last bar."""
        return self._exits[1]

    @cached_property
    def refusals(self) -> dict[int, Skip]:
        """The rows that a guard forbids on any account."""
        risk, spec, atr = self.data.market.risk, self.data.terms.spec, self.signals.atr
        proposals = proposals_on_bars(risk, spec, self.prices, self.trades, atr)
        return market_refusals(proposals._replace(news=self.data.news))

    @property
    def allowed(self) -> Bools:
        return ~np.isin(np.arange(len(self.signals)), list(self.refusals))

    @cached_property
    def outcomes(self) -> Outcomes:
        """Each signal's shadow trade, with its label."""
        prices, plans, entry_bar = self.prices, self.plans, self.entry_bar
        found = outcomes_of(prices, plans, self.trades, self.exits, self.rules)
        found = replace(found, r_if_lucky=np.fmax(found.r_if_lucky, self.filled.other_r))
        found = with_labels(self.data.market, found, plans, prices, entry_bar)
        settled = prices.time.take(self.filled.settled_bar, mode="clip")
        found = replace(found, known_time=np.maximum(found.known_time, settled))
        end = np.inf if self._all_closed else prices.time[-1:]
        return replace(
            found,
            r=np.where(found.exit_time < end, found.r, np.nan),
            label=np.where(found.known_time < end, found.label, np.nan),
        )

    @cached_property
    def examples(self) -> Examples:
        signals, outcomes = self.signals, self.outcomes
        market, spreads = self.data.market, spreads_around(self.prices, signals.bar)
        return Examples.of(
            features=signals.features,
            break_even=break_even_rates(market, self.plans),
            # The last signal may have no next bar.
            entry_time=np.maximum(outcomes.entry_time, signals.bar_time + 1),
            label=outcomes.label,
            known_time=outcomes.known_time,
            r=outcomes.r,
            cost_r=known_costs(market, self.plans, *spreads),
            side=signals.side * ~self.trades.is_void,
        )
