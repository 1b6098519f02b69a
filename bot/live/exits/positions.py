"""Has the exits of every open position watched, whichever settings it was opened under."""

from contextlib import suppress

from bot.config.market import Market
from bot.errors import DamagedJournalError
from bot.execution.executor import Executor
from bot.execution.session import Session
from bot.journal.journal import Journal
from bot.journal.records import OrderRecord
from bot.live.exits.rules import stored_market
from bot.live.exits.watcher import ExitWatcher
from bot.live.expert.copy_exits import CopyWatcher
from bot.live.expert.following import Following, moved_levels
from bot.live.functions.processes import FunctionProcesses
from bot.ops.logs import Logs

Watcher = ExitWatcher | CopyWatcher


class PositionExits:
    def __init__(
        self,
        session: Session,
        journal: Journal,
        logs: Logs,
        processes: FunctionProcesses,
        executor: Executor,
        following: Following,
    ) -> None:
        self._journal, self._executor, self._following = journal, executor, following
        self._session, self._logs, self._processes = session, logs, processes
        self._watchers: dict[str, Watcher | None] = {}  # None for a fixed bracket

    def watched(self) -> list[tuple[Watcher, list[OrderRecord]]]:
        """Return each watcher that has open positions, with their orders."""
        found, held = [], [order for order, _ in self._executor.held]
        for model in sorted({order.model for order in held} - self._watchers.keys()):
            with suppress(DamagedJournalError):  # the service reports it, and the others go on
                self._watchers[model] = self._new_watcher(stored_market(self._journal, model))
        for model, watcher in self._watchers.items():
            if watcher and (orders := [o for o in held if o.model == model]):
                found.append((watcher, orders))
            elif watcher:
                watcher.rest()
        return found

    def notice_touches(self) -> None:
        """Go by the copies as they were found, since the bot may have mended or closed them."""
        markets = {watcher.market.model_id: watcher.market for watcher, _ in self.watched()}
        for order, position in self._executor.held:
            if order.program_position and order.model in markets:
                for sign in moved_levels(order, position):
                    self._following.stop(markets[order.model], sign)

    def _new_watcher(self, market: Market) -> Watcher | None:
        if market.follows_expert:
            return CopyWatcher(market, self._session, self._journal)
        if market.manages_trades:
            return ExitWatcher(market, self._session, self._journal, self._logs, self._processes)
        return None

    def are_under_way(self, market: Market, forming: int) -> bool:
        """Say whether a position in the way of a market's entry may be about to close."""
        return market.symbol in self._executor.closing or any(
            watcher.is_behind(order, forming)
            for watcher, orders in self.watched()
            if watcher.market.name == market.name
            for order in orders
        )
