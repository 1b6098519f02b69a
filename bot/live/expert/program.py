"""What the terminal shows of the followed program, at one poll. Nothing here sends a request."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.errors import InputError
from bot.execution.matching import lots_held
from bot.journal.records import ProgramPosition, SignalRecord
from bot.market.account import Account, Deal, DealKind, Position
from bot.market.program import ProgramTrade, first_levels, program_trade


class ProgramEntry(NamedTuple):
    position_id: int
    lots: float
    trade: ProgramTrade

    def records(self, signal: SignalRecord, account: str) -> tuple[SignalRecord, ProgramPosition]:
        """Tie a bar's signal to this entry, as one bar may have several."""
        number, trade = self.position_id, self.trade
        signal = replace(signal, id=f"{signal.id}#{number}", program_position=number)
        about = signal.id, signal.model, account, number
        return signal, ProgramPosition(*about, trade.time, self.lots, trade.price)


def check_hedging(market: Market, account: Account) -> None:
    """Refuse an account on which a copy and the program's position would not be independent."""
    if market.follows_expert and account.netting:
        raise InputError(
            f"{market.name} follows an Expert Advisor, but {account.key} is a netting account. "
            "There a copy would merge with the program's own position, and neither could be "
            "closed alone.\nRun both on a hedging account."
        )
    if market.follows_expert and account.is_fifo:
        raise InputError(
            f"{market.name} follows an Expert Advisor, but on {account.key} the oldest position "
            "must close first (FIFO). There a copy and the program's positions would hold each "
            "other open.\nRun both on a hedging account without that rule."
        )


def deals_by_position(deals: Iterable[Deal], symbol: str) -> dict[int, list[Deal]]:
    found = defaultdict[int, list[Deal]](list)
    for deal in deals:
        if deal.symbol == symbol and deal.kind.is_trade:
            found[deal.position_id].append(deal)
    return found


def entry_of(deals: Sequence[Deal], magic: int | None) -> ProgramEntry | None:
    """Describe a position by its deals, if the first is an entry with this magic number."""
    fills = [deal for deal in deals if deal.kind.is_trade]
    if not fills or fills[0].kind is not DealKind.ENTRY or fills[0].magic != magic:
        return None
    lots = sum(deal.lots for deal in fills if deal.kind is DealKind.ENTRY)
    return ProgramEntry(fills[0].position_id, round(lots, 8), program_trade(fills))


def program_entries(by_position: dict[int, list[Deal]], magic: int | None) -> list[ProgramEntry]:
    """Return the positions that were opened with this magic number, oldest first."""
    found = filter(None, (entry_of(deals, magic) for deals in by_position.values()))
    return sorted(found, key=lambda each: (each.trade.time, each.position_id))


class ProgramView:
    """The program's open positions, and anyone's deals in its symbol from `since` on."""

    def __init__(self, broker: Broker, market: Market, since: int) -> None:
        self._broker, self._magic = broker.real, market.signal.magic
        self.account = self._broker.account().key
        self.positions = {p.id: p for p in self._broker.positions() if p.symbol == market.symbol}
        self.recent = deals_by_position(self._broker.deals_since(since), market.symbol)
        self._asked: dict[int, list[Deal]] = {}

    @cached_property
    def listed(self) -> dict[int, Position]:
        return {key: each for key, each in self.positions.items() if each.magic == self._magic}

    def deals(self, position_id: int) -> list[Deal]:
        recent = self.recent.get(position_id)
        if recent and recent[0].kind is DealKind.ENTRY:
            return recent
        if position_id not in self._asked:
            self._asked[position_id] = self._broker.deals_of(position_id)
        return self._asked[position_id]

    def entry_times(self) -> dict[int, int]:
        """Return when each recent position was opened. Its deal or its listing may show first."""
        firsts = (deals[0] for deals in self.recent.values())
        dealt = (d for d in firsts if d.kind is DealKind.ENTRY and d.magic == self._magic)
        listed = (each for each in self.listed.values() if each.ticket == each.id)
        return {each.id: each.time for each in listed} | {d.position_id: d.time for d in dealt}

    def entry(self, position_id: int, fresh_from: float) -> ProgramEntry | None:
        """Describe an entry with its first stop and target, or None until enough of it shows.

        One made from `fresh_from` on must be listed, or it may have closed already. The levels of
        an older one may have moved, so its order is asked.
        """
        deals, held = self.recent.get(position_id, []), self.listed.get(position_id)
        found = entry_of(deals, self._magic)
        if held and held.time >= fresh_from and held.ticket == held.id:
            trade = found.trade if found else ProgramTrade(held.side, held.time, held.price)
            stop, target = first_levels(held.side, trade.price, held.stop, held.target)
            lots = found.lots if found else held.lots
            return ProgramEntry(position_id, lots, trade._replace(stop=stop, target=target))
        if found and found.trade.time >= fresh_from and not (held or found.trade.exits):
            return None
        return found and entry_of([self._broker.with_levels(deals[0]), *deals[1:]], self._magic)

    def trade(self, position_id: int) -> ProgramTrade | None:
        """Return a position's whole story, or None while its deals and its listing disagree."""
        deals, held = self.deals(position_id), self.positions.get(position_id)
        found = entry_of(deals, self._magic)
        if found and found.trade.share_left and not (held and held.lots == lots_held(deals)):
            return None
        return found.trade if found else None

    def is_whole(self, position_id: int, lots: float) -> bool:
        """Say whether a position is listed with its `lots`, and no deal has closed any of them."""
        held, found = self.listed.get(position_id), entry_of(self.deals(position_id), self._magic)
        return bool(held and held.lots >= lots and not (found and found.trade.exits))

    def trades_before(self, entry: ProgramEntry) -> list[ProgramTrade]:
        """Return those that may have been open at an entry.

        Until the history shows that entry it may lack their closes too, so only the list counts.
        """
        keys = {*self.listed, *(self.recent if entry.position_id in self.recent else ())}
        trades = {key: self._trade_so_far(key) for key in keys}
        moment = entry.trade.time, entry.position_id
        return [each for key, each in trades.items() if each and (each.time, key) < moment]

    def _trade_so_far(self, position_id: int) -> ProgramTrade | None:
        if found := entry_of(self.deals(position_id), self._magic):
            return found.trade
        held = self.listed.get(position_id)
        return ProgramTrade(held.side, held.time, held.price) if held else None
