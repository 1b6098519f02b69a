"""The real service on the simulated terminal, with the handles that tests pull."""

import json
from contextlib import ExitStack
from functools import cache

import numpy as np
import pytest

from bot.cli.wiring import open_home, serving
from bot.config.settings import Settings
from bot.market.bars import BAR
from bot.market.symbols import Side, SymbolSpec
from bot.market.timeframes import Timeframe
from bot.ops.home import Home, HomeKind
from bot.sim.books import Fill
from bot.sim.exchange import Exchange
from bot.sim.faults import Mishap
from bot.sim.feed import Feed, Listing
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from bot.sim.terminal import SimulatedTerminal
from bot.strategy.signals import Strategy

BUY, SELL = Side.BUY, Side.SELL
MAGIC = 26012
EURUSD = SymbolSpec("EURUSD", 5, 0.00001, 100_000.0)
HISTORY = 400
QUICK_CROSS = {"fast": 2, "slow": 5}  # a signal every five bars or so, where few bars must do


def scripted(price=1.1, atr=0.001, sides=(BUY,), spread=10, length=200):
    """H1 bars with a constant ATR and a cross for each of `sides`, about ten bars apart.

    The first is on the second bar of `MONDAY_2010`, and the bar after it opens at `price`. No bar
    strays far enough to end a trade: tests do that themselves.
    """
    middle = price - sides[0] * atr / 4
    bars = np.zeros(HISTORY + length, BAR)
    bars["time"] = weekday_times(Timeframe.H1, HISTORY, length)
    bars["close"] = middle
    for number, side in enumerate(sides):
        bars["close"][HISTORY + 1 + 10 * number :] = middle + side * atr / 4
    bars["open"] = np.append(middle, bars["close"][:-1])
    bars["high"], bars["low"] = middle + atr / 2, middle - atr / 2
    bars["tick_volume"], bars["spread"] = 100, spread
    return bars


@cache
def generated(length=1500, before=HISTORY, seed=1, timeframe=Timeframe.H1):
    return generate(weekday_times(timeframe, before, length), seed, Edge())


def feed(bars, spec=EURUSD, timeframe=Timeframe.H1, asks=None, **terms):
    return Feed(Listing(spec, **terms), timeframe, bars, asks)


class Killed(BaseException):
    """Raised inside a poll, it ends the bot there: nothing in the service catches it."""


class World:
    """Unless its settings say otherwise, the bot takes every signal and has no loss limits."""

    def __init__(self, home, *feeds, account=None, now=MONDAY_2010, is_dry=False, **settings):
        self.is_dry, self.home = is_dry, Home(home / "dry-run" if is_dry else home)
        self.exchange = Exchange(feeds or [feed(scripted())], now)
        self.books = self.exchange.open_account(**(account or {}))
        self.terminal = SimulatedTerminal(self.books)
        self.faults = self.terminal.faults
        self.sent = []
        self.terminal.on_send = lambda request, result: self.sent.append(request)
        markets = [{"symbol": s, "timeframe": f.timeframe} for s, f in self.exchange.feeds.items()]
        self.settings = {
            "home": str(home),
            "markets": markets,
            "gate": {"threshold": 0},
            "limits": {"daily_loss_percent": None, "drawdown_percent": None},
        }
        if not any(each.listing.commission_per_lot for each in self.exchange.feeds.values()):
            self.settings["costs"] = {"commission_per_lot": 0}
        self.settings |= settings
        self.service, self._running = None, ExitStack()
        for folder in ("weights", "logs", "state"):
            (self.home.path / folder).mkdir(parents=True, exist_ok=True)

    # The bot

    def launch(self, restarted=False):
        settings = Settings.model_validate(self.settings)
        settings = settings.for_dry_run() if self.is_dry else settings
        with ExitStack() as stack:
            store = stack.enter_context(open_home(settings, self.exchange, HomeKind.DEMO))
            self.service = stack.enter_context(
                serving(settings, self.terminal, self.exchange, store, restarted)
            )
            self._running.push(stack.pop_all())

    def start(self):
        self.launch()
        self.service.step()
        self.wait(1)
        return self

    def stop(self):
        self._running.close()
        self.service = None

    def kill(self):
        """End the bot between two polls, with no chance to save anything."""
        self.service.stop = lambda: None
        self.stop()

    def kill_at_a_request(self, cause, reaches_the_server):
        """Call `cause`, and end the bot just before or just after the request that follows."""

        def die():
            raise Killed

        record = self.terminal.on_send
        if reaches_the_server:
            self.terminal.on_send = lambda *sent: record(*sent) or die()
        else:
            self.faults.before_call = lambda call: call == "order_send" and die()
        with pytest.raises(Killed):
            cause()
        self.kill()
        self.terminal.on_send, self.faults.before_call = record, None

    def restart(self, **changes):
        self.stop()
        self.settings |= changes
        self.start()

    def ask(self, action, model=None):
        self.journal.add_request(action, model)
        self.wait(1)

    @property
    def journal(self):
        return self.service.journal

    @property
    def models(self):
        return [runner.model for runner in self.service.runners.values() if runner.is_started]

    @property
    def model(self):
        return self.models[0]

    # Time, with a poll after each move if the bot is up

    def wait(self, seconds, polls=1):
        for _ in range(polls):
            self.exchange.wait(seconds)
            if self.service:
                self.service.step()

    def next_bar(self, count=1):
        for _ in range(count):
            assert self.exchange.next_bar()
            self.wait(0)

    def to_the_bar_of_the_next_cross(self):
        first = next(iter(self.exchange.feeds.values()))
        self.next_bar(Strategy().find_signals(first.bars, first.index).bar[0] - first.index)

    def next_signal(self):
        self.to_the_bar_of_the_next_cross()
        self.next_bar()

    def quote(self, bid, ask=None, symbol=None):
        self.exchange.set_price(symbol or next(iter(self.exchange.feeds)), bid, ask)
        self.wait(1)

    # The broker

    def next_order(self, retcode=10009, **fate):
        self.faults.mishaps.append(Mishap(retcode, **fate))

    def trade_by_hand(self, side, lots, symbol="EURUSD", **fields):
        price = self.exchange.feeds[symbol].quote(self.exchange.now).opening(side)
        self.books.trade(Fill(symbol, side, lots, price, **fields))
        return self.positions[-1] if self.positions else None

    @property
    def positions(self):
        return list(self.books.positions.values())

    @property
    def position(self):
        (only,) = self.positions
        return only

    @property
    def paper(self):
        """The books of a dry run that is up."""
        return self.service.session.broker.paper.books

    # What the user sees

    def events(self, name=None):
        return read_log(self.home.trade_log, name)

    def event(self, name):
        (only,) = self.events(name)
        return only

    def logged(self, name=None):
        return read_log(self.home.bot_log, name)

    @property
    def reasons(self):
        return [event["reason"] for event in self.events("signal")]


def read_log(path, name=None):
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [event for event in map(json.loads, lines) if name in (None, event["event"])]
