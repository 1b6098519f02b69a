"""The copies that were not made, and what the program's own positions came to."""

from collections.abc import Sequence
from dataclasses import replace

from bot.config.market import Market
from bot.execution.pricing import Pricer
from bot.execution.session import Session
from bot.execution.tracker import LONG_SEARCH_SECONDS
from bot.fills.copies import copy_outcomes
from bot.fills.outcomes import r_multiple
from bot.journal.journal import Journal
from bot.journal.records import PlanRecord, ProgramPosition, SignalRecord, as_plans
from bot.live.expert.program import ProgramView
from bot.live.feed.closed_bars import History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.models.shadows import EndedTrade, Positions, Shadows
from bot.market.account import Deal, DealKind
from bot.market.program import ProgramTrade
from bot.ops.logs import Logs


def with_result(
    position: ProgramPosition, deals: Sequence[Deal], plan: PlanRecord, lot_value: float
) -> ProgramPosition:
    """Sum up a position that has closed."""
    profit = round(sum(deal.net for deal in deals), 8)
    lots = round(sum(deal.lots for deal in deals if deal.kind is DealKind.ENTRY), 8)
    r = r_multiple(profit, plan.to_stop * lot_value * lots)
    return replace(position, lots=lots, exit_time=deals[-1].time, profit=profit, r=r)


class CopyShadows(Shadows):
    view: ProgramView  # of this poll, once it has been shown

    def __init__(self, market: Market, journal: Journal, logs: Logs, costs: RecentCosts) -> None:
        super().__init__(market, journal, logs, costs)
        self._unseen_since: dict[tuple[str, int], float] = {}  # by signal and by break

    def see(self, view: ProgramView, session: Session, pricer: Pricer) -> None:
        """Journal what has become of the program's positions."""
        self.view, journal, now = view, self._journal, session.host.monotonic()
        unseen: dict[tuple[str, int], float] = {}
        for before in journal.open_program_positions(self._market.model_id):
            position, plan = before, journal.signal(before.signal).plan
            if before.account == view.account and (held := view.listed.get(before.position_id)):
                first = plan.stop_level
                if first and (not held.stop or held.side * (held.stop - first) < 0):
                    position = replace(before, loosened_stop=True)
            elif (trade := self._trade(before)) and not trade.share_left:
                deals = view.deals(before.position_id)
                position = with_result(before, deals, plan, pricer.terms().lot_value)
            else:
                key = before.signal, session.breaks
                unseen[key] = self._unseen_since.get(key, now)
                if now - unseen[key] > LONG_SEARCH_SECONDS:
                    position = replace(before, exit_time=before.time)
            if position != before:
                journal.update_program_position(position)
        self._unseen_since = unseen

    def oldest_bar_needed(self, positions: Positions, last_bar: int) -> int:
        return min([last_bar, *(signal.bar_time for signal in self._pending())])

    def follow(self, history: History, positions: Positions) -> list[EndedTrade]:
        bars, signals, trades = history.bars, list[SignalRecord](), list[ProgramTrade]()
        for signal in self._pending():
            position = self._journal.program_position(signal.id)
            if signal.bar_time < history.oldest:
                if history.is_capped:
                    self._drop([signal.id], "the terminal no longer has its bars")
            elif trade := self._trade(position):
                if trade.time < history.next_opens[len(bars) - 1]:
                    stop, is_loosened = signal.plan.stop_level, position.loosened_stop
                    signals.append(signal)
                    trades.append(trade._replace(stop=stop, loosened_stop=is_loosened))
            elif self._is_lost(position, history.forming):
                self._drop([signal.id], "the terminal does not show how the program's trade ended")
        if not signals:
            return []
        start = bars["time"].searchsorted(min(signal.bar_time for signal in signals), "right") - 1
        prices = self._costs.prices(bars[max(start, 0) :], history.forming)
        found = copy_outcomes(prices, as_plans(signal.plan for signal in signals), trades)
        columns = (found.exit_time, found.r, found.label, found.known_time)
        return [
            EndedTrade(signal.id, None, *(column[row].item() for column in columns))
            for row, signal in enumerate(signals)
            if found.is_labelled[row]
        ]

    def _is_lost(self, position: ProgramPosition, now: int) -> bool:
        """Say whether to stop waiting for the deals of a position, even if they were once seen."""
        if position.exit_time is None:
            return False
        is_out_of_sight = position.account != self.view.account or position.r is None
        return is_out_of_sight or now - position.exit_time > LONG_SEARCH_SECONDS

    def _pending(self) -> list[SignalRecord]:
        return [*map(self._journal.signal, self._journal.shadowed_signals(self._market.model_id))]

    def _trade(self, position: ProgramPosition) -> ProgramTrade | None:
        is_here = position.account == self.view.account
        return self.view.trade(position.position_id) if is_here else None
