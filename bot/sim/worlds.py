"""Simulated terminals built from the user's settings."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.config.market import CostSettings
from bot.config.settings import Settings
from bot.errors import BotError, InputError
from bot.market.bars import Bars, Floats
from bot.market.symbols import SwapUnit, SymbolSpec
from bot.market.timeframes import DAY, Timeframe
from bot.sim.books_file import BooksFile
from bot.sim.exchange import Exchange
from bot.sim.feed import Feed, Listing
from bot.sim.generated import MONDAY_2010, Edge, generate, generated_spec, weekday_times
from bot.sim.program import CrossProgram
from bot.sim.terminal import SimulatedTerminal

_HISTORY_BARS = 20_010
_PROGRAM_BARS = 6_000
_COMING_BARS = 40_000
_CHANGE_AFTER_BARS = 10_000
_LONGEST_WEEKDAYS = 25 * 260  # either side of 2010, as the package's dates end in 2038


def listing_for(spec: SymbolSpec, costs: CostSettings, lot_value: float | None = None) -> Listing:
    """List a symbol at the costs that the settings state."""
    if costs.swap_points is not None:
        swap = -costs.swap_points
        spec = replace(spec, swap_long=swap, swap_short=swap, swap_unit=SwapUnit.POINTS)
    return Listing(
        spec,
        commission_per_lot=costs.commission_per_lot or 0.0,
        slippage_points=costs.slippage_points,
        spread_points=costs.spread_points,
        profit_rate=(lot_value or spec.contract_size) / spec.contract_size,
    )


def replaying(
    listing: Listing,
    timeframe: Timeframe,
    bars: Bars,
    asks: Sequence[Floats] | None = None,
    jumps: Floats | None = None,
    balance: float = 10_000.0,
) -> SimulatedTerminal:
    """Return a terminal at the first of `bars`, with a new account."""
    exchange = Exchange([Feed(listing, timeframe, bars, asks, jumps)], now=int(bars["time"][0]))
    return SimulatedTerminal(exchange.open_account(balance))


class GeneratedWorld:
    """The terminal of `terminal.simulated`: generated markets, and books kept in `path`.

    The market stands still while the bot is down.
    """

    def __init__(self, settings: Settings, path: Path) -> None:
        self._file = BooksFile(path)
        stored = self._file.state.get("timeframes", {})
        timeframes = _finest_timeframes(settings) | {s: Timeframe(t) for s, t in stored.items()}
        for market in settings.markets:
            if market.timeframe.seconds % timeframes[market.symbol].seconds:
                self._file.close()
                raise InputError(
                    f"The simulated {market.symbol} in {settings.home} has no {market.timeframe} "
                    "bars. Delete that folder to start over, or set another home."
                )
        feeds = [_feed(settings, symbol, timeframe) for symbol, timeframe in timeframes.items()]
        followed = {m.symbol: m.signal.magic or 0 for m in settings.markets if m.follows_expert}
        start = _program_start([feed for feed in feeds if feed.listing.spec.name in followed])
        exchange = Exchange(feeds, now=self._file.state.get("now", start))
        self.terminal = SimulatedTerminal(books := self._file.load(exchange))
        self.terminal.on_send = lambda request, result: self._file.save(self.terminal.books)
        self._programs = [CrossProgram(books, exchange.feeds[s], m) for s, m in followed.items()]
        while exchange.now < MONDAY_2010:
            self._move_on()

    def next_bar(self) -> None:
        self._move_on()
        self._file.save(self.terminal.books)

    def _move_on(self) -> None:
        if not self.terminal.exchange.next_bar():
            raise BotError("The synthetic market has ended. Delete the home folder to start over.")
        for program in self._programs:
            program.trade()

    def close(self) -> None:
        self._file.close()


def _program_start(feeds: Sequence[Feed]) -> int:
    """Start early enough for a followed program to leave a history that the model can learn."""
    pasts = (feed.bars["time"][feed.bars["time"] < MONDAY_2010] for feed in feeds)
    return max((int(times[-_PROGRAM_BARS:][0]) for times in pasts), default=MONDAY_2010)


def _finest_timeframes(settings: Settings) -> dict[str, Timeframe]:
    """For each symbol, find the longest timeframe from which all its markets' bars can be built."""
    seconds: dict[str, int] = {}
    for market in settings.markets:
        seconds[market.symbol] = math.gcd(seconds.get(market.symbol, DAY), market.timeframe.seconds)
    by_length = {timeframe.seconds: timeframe for timeframe in Timeframe}
    return {symbol: by_length[length] for symbol, length in seconds.items()}


def _feed(settings: Settings, symbol: str, timeframe: Timeframe) -> Feed:
    most = _LONGEST_WEEKDAYS * DAY // timeframe.seconds
    before = min(_HISTORY_BARS, most)
    times = weekday_times(timeframe, before, min(_COMING_BARS, most))
    seed = zlib.crc32(symbol.encode(), settings.simulation.seed)
    bars = generate(times, seed, Edge(settings.simulation.edge, before + _CHANGE_AFTER_BARS))
    return Feed(listing_for(generated_spec(symbol), settings.costs_of(symbol)), timeframe, bars)
