"""Everything that can be checked without sending an order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import InputError, NoPriceError
from bot.execution.clock import Clock, ServerClock
from bot.execution.pricing import Pricer
from bot.execution.session import account_refusal
from bot.journal.journal import Journal
from bot.live.doctor.findings import NOT_AS_ASSUMED, Finding, expect, failure, until_error
from bot.live.doctor.news import news_findings
from bot.live.doctor.orders import order_findings
from bot.live.doctor.program import (
    no_trades,
    program_findings,
    unlisted_symbols,
    usual_stop,
)
from bot.live.doctor.trial import trial_trade
from bot.live.expert.program import check_hedging, deals_by_position, program_entries
from bot.market.account import Account, Deal
from bot.market.bars import Bars, is_sound
from bot.market.symbols import Quote
from bot.market.timeframes import DAY, HOUR
from bot.strategy.columns import column_names
from bot.strategy.entries import check_exits, entries_in
from bot.strategy.features import ATR_PERIOD
from bot.strategy.indicators import atr
from bot.strategy.lookahead import bars_needed, check

_WATCH_SECONDS = 5
_FIRST_QUOTE_SECONDS = 15


@dataclass
class Doctor:
    settings: Settings
    broker: Broker
    journal: Journal | None
    host: Clock
    sleep: Callable[[float], None]
    trial: bool = False  # also open and close the first market's minimum lot

    def findings(self) -> Iterator[Finding]:
        """Check a terminal that is connected. Raises `BotError` if it cannot be read at all."""
        account = self.broker.account()
        yield Finding("ok", f"Connected: {self.broker.versions()}.")
        first = self.journal.note("account") if self.journal else None
        refusal = account_refusal(account, self.settings.terminal, first)
        mode = "netting" if account.netting else "hedging"
        about = f"Account {account.key}: {account.kind}, {mode}, in {account.currency}."
        yield failure(refusal) if refusal else Finding("ok", about)
        cause, _, fix = (account.cannot_trade or "").partition(": ")
        if self.settings.is_dry_run:
            yield Finding("ok", "A dry run sends nothing, so Algo Trading may be off.")
        else:
            yield expect(not cause, "Algo Trading is on.", f"{cause}.", fix or "Ask the broker.")
        self.broker.positions()
        self.broker.working_orders()
        deals = self.broker.deals_since(self.host.utc() - 30 * DAY)
        count = f"{len(deals)} recent deal{'s' * (len(deals) != 1)}"
        yield Finding("ok", f"Positions, orders and history can be read ({count}).")
        for market in self.settings.markets:
            is_trial = self.trial and not refusal and market is self.settings.markets[0]
            for finding in until_error(self._market(market, account, is_trial)):
                text = finding.text.removeprefix(f"{market.name} ")
                yield finding._replace(text=f"{market.name}: {text}")
        if any(market.follows_expert for market in self.settings.markets):
            yield from unlisted_symbols(self.settings, self._history)

    @cached_property
    def _history(self) -> list[Deal]:
        """Every deal on the account where a followed program trades: in a dry run, the real one."""
        return self.broker.real.deals_with_levels(0)

    def _market(self, market: Market, account: Account, is_trial: bool) -> Iterator[Finding]:
        clock, symbol = ServerClock(self.host), market.symbol
        check_hedging(market, account)
        spec = self.broker.spec(symbol)
        to_check = map(bars_needed, market.strategy.functions)
        wanted = max(market.model.pretrain_bars, market.strategy.window, *to_check) + 1
        bars = self.broker.bars(symbol, market.timeframe, wanted)
        clock.observe(symbol, self._first_quote(symbol))
        for _ in range(_WATCH_SECONDS):
            self.sleep(1)
            clock.observe(symbol, quote := self.broker.quote(symbol))
            before, bars = len(bars), self.broker.bars(symbol, market.timeframe, wanted)
            if clock.is_live and len(bars) == before:
                break
        yield self._quotes(clock)
        yield from self._bars(market, bars, quote, wanted)
        yield from news_findings(market, clock, quote, self.settings.terminal)
        if self.broker.drops_stops_daily(symbol):
            text = (
                "the server removes stops and targets at the end of each day. The bot puts them "
                "back, but while it is stopped a position would have none."
            )
            yield Finding("FAIL", text, "Choose a symbol or an account whose stops last.")
        closed = bars[:-1][is_sound(bars[:-1])]
        yield from self._functions(market, closed)
        deals = deals_by_position(self._history, market.symbol) if market.follows_expert else {}
        entries = program_entries(deals, market.signal.magic)
        if entries:
            yield from program_findings(market, spec, entries, closed)
        elif market.follows_expert:
            yield no_trades(market, self.settings, self._history)
        if len(closed) > ATR_PERIOD and (size := float(atr(closed, ATR_PERIOD)[-1])):
            pricer = Pricer(self.broker, self.journal, market, account, quote)
            order = yield from order_findings(pricer, self.settings, size, usual_stop(entries))
            if order and is_trial:
                yield from trial_trade(self.broker, account, order, self.sleep)

    def _functions(self, market: Market, closed: Bars) -> Iterator[Finding]:
        for function in market.strategy.functions:
            try:
                table = check(function, closed)
                if function.is_strategy:
                    with function.blamed():
                        strategy = market.with_columns(column_names(table)).strategy
                        check_exits(table, closed, strategy.warm_up)
                        entries_in(table, closed, strategy.warm_up, strategy.risk_ends_trades)
                yield Finding("ok", f"{function} shows no look-ahead.")
            except InputError as error:
                yield failure(str(error), "This market is not traded until that is fixed.")

    def _first_quote(self, symbol: str) -> Quote:
        """Wait for it: a symbol just added to Market Watch has none until its next tick."""
        for _ in range(_FIRST_QUOTE_SECONDS):
            try:
                return self.broker.quote(symbol)
            except NoPriceError:
                self.sleep(1)
        return self.broker.quote(symbol)

    def _quotes(self, clock: ServerClock) -> Finding:
        if not clock.is_live:
            fix = "If its market is shut, run this again once it is open."
            return Finding("warn", f"no new quote in {_WATCH_SECONDS} s.", fix)
        if abs(clock.utc_offset) > 14 * HOUR:
            fix = "Set this computer's clock. Log times, limits.reset_zone and risk.news use it."
            return Finding("warn", "quotes move, but on another date than this computer's.", fix)
        return Finding("ok", f"quotes move; the server is at UTC{clock.utc_offset / HOUR:+g}.")

    def _bars(self, market: Market, bars: Bars, quote: Quote, wanted: int) -> Iterator[Finding]:
        depth = f"{len(bars) - 1:,} closed bars of the {wanted - 1:,} wanted."
        fix = "Raise 'Max bars in chart' in Tools > Options > Charts, and scroll its chart back."
        if len(bars) >= wanted:
            yield Finding("ok", depth)
        else:
            yield Finding("warn" if len(bars) > market.strategy.warm_up else "FAIL", depth, fix)
        age = quote.time - bars["time"][-1]
        yield expect(
            (np.diff(bars["time"]) > 0).all() and -HOUR / 2 < age < market.timeframe.seconds,
            "bars are in order, and the newest holds the last quote.",
            f"bars are out of order, or not on the quotes' clock ({age:+.0f} s).",
            f"Run this again once they have downloaded. If it stays: {NOT_AS_ASSUMED}",
        )
        if unsound := int((~is_sound(bars)).sum()):
            yield Finding("warn", f"{unsound} bars have impossible prices.", "They are left out.")
        if not self.broker.bars_are_bids(market.symbol):
            fix = "Shadow trades take them for bids, so they may be off by a spread."
            yield Finding("warn", "bars are of last-trade prices.", fix)
