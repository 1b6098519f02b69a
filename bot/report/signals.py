"""Each signal with all that came of it: its position, its label and its shadow trade."""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from bot.config.market import Market
from bot.decision.market_guards import market_refusal
from bot.fills.shadow import Tape
from bot.fills.spreads import SpreadTerms, is_raw_spread, spreads
from bot.journal.records import HISTORY, LabelRecord, OrderRecord, OrderState, SignalRecord
from bot.market.symbols import Quote, SymbolSpec
from bot.report.snapshot import Record

# Reasons that would keep any account from a trade, whatever the gate made of it.
_FORBIDDING = ("side_not_allowed", "outside_trading_hours", "spread_too_wide", "stops_too_close")


class Fate(StrEnum):
    HISTORY = "pre-training"
    COLD = "cold start"
    REFUSED = "refused"
    SKIPPED = "passed, not traded"
    TAKEN = "taken"


_BY_REASON = {HISTORY: Fate.HISTORY, "warming_up": Fate.COLD, "below_threshold": Fate.REFUSED}


class Shadow(NamedTuple):
    entry: float
    r: float | None  # None while it is open
    r_if_target: float | None = None  # if its last bar reached both levels


@dataclass(frozen=True)
class Case:
    signal: SignalRecord
    label: LabelRecord | None
    order: OrderRecord | None  # the last attempt
    shadow: Shadow | None  # if its bars are still kept
    is_forbidden: bool = False  # by a guard, so that the gate had no say in it

    @property
    def fate(self) -> Fate:
        if self.order and self.order.position_id is not None:
            return Fate.TAKEN
        return _BY_REASON.get(self.signal.reason, Fate.SKIPPED)

    @property
    def is_judged(self) -> bool:
        """Whether the gate passed or refused it on its merits, with the bot running."""
        return self.fate not in (Fate.HISTORY, Fate.COLD) and not self.is_forbidden

    @property
    def real_r(self) -> float | None:
        return self.order.r if self.order else None

    @property
    def shadow_r(self) -> float | None:
        if self.label and self.label.source == "shadow":
            return self.label.r
        return self.shadow.r if self.shadow else None

    @property
    def like_r(self) -> float | None:
        """The result to compare signals by: the shadow trade's, which traded ones have too."""
        if self.ended is None:
            return None
        return self.real_r if self.shadow_r is None else self.shadow_r

    @property
    def r_if_target(self) -> float | None:
        """`like_r`, with a bar that reached both stop and target read the other way."""
        other = self.shadow.r_if_target if self.shadow else None
        return self.like_r if other is None or self.like_r is None else other

    @property
    def ended(self) -> int | None:
        if self.order and self.order.exit_time is not None:
            return self.order.exit_time
        return self.label.exit_time if self.label else None

    @property
    def ending(self) -> str:
        """How its position stands, or why it has none."""
        if self.order is None:
            return self.signal.reason.replace("_", " ")
        if self.order.is_unsettled:
            return "order unsettled"
        if self.order.state is OrderState.FAILED:
            return "order failed"
        return self.order.exit_reason or "open"


def cases_of(record: Record) -> list[Case]:
    """Return a case for each signal, oldest first."""
    labels = {label.signal: label for label in record.labels}
    orders = {order.signal: order for order in record.orders}
    is_raw = any(is_raw_spread(*s.plan.seen) for s in record.signals if s.plan.seen)

    @cache
    def tape(digits: int, spread_points: float | None) -> Tape:
        seconds = record.market.timeframe.seconds
        terms = SpreadTerms(10.0**-digits, seconds, spread_points, is_raw=is_raw)
        return Tape(record.bars, spreads(record.bars, terms))

    cases = []
    for signal in record.signals:
        label, order = labels.get(signal.id), orders.get(signal.id)
        market = record.settings[label.start] if label else record.market
        shadow, is_forbidden = None, signal.reason in _FORBIDDING
        if signal.reason != HISTORY:
            bars = tape(signal.plan.digits, market.costs.spread_points)
            index = bisect_right(bars.time, signal.bar_time)
            if 0 < index < len(bars.time) and bars.time[index - 1] == signal.bar_time:
                quote = bars.entry_quote(signal.plan, index)
                outcome = bars.follow(signal.plan, index)
                results = (outcome.r, outcome.r_if_target) if outcome else (None, None)
                shadow = Shadow(quote.opening(signal.side), *results)
                is_forbidden |= not order and _forbids(market, record.spec, signal, quote)
        cases.append(Case(signal, label, order, shadow, is_forbidden))
    return cases


def _forbids(market: Market, spec: SymbolSpec | None, signal: SignalRecord, quote: Quote) -> bool:
    """The service asks the guards only about a signal that passes the gate, so ask them here."""
    plan = signal.plan
    spec = spec or SymbolSpec(market.symbol, plan.digits, plan.tick_size, contract_size=1.0)
    bracket = plan.bracket(quote.opening(plan.side))
    return market_refusal(market.risk, spec, quote, bracket, signal.atr) is not None
