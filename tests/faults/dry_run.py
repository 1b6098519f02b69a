"""The same troubles for a dry run: guarantee 10, and the others on its paper account."""

from contextlib import contextmanager
from copy import deepcopy
from unittest.mock import patch

from bot.market.symbols import Side
from bot.paper.account_file import AccountFile
from bot.paper.terminal import PaperTerminal
from bot.sim import arguments, structs
from bot.sim import constants as mt5
from bot.sim.books import Books
from bot.sim.terminal import SimulatedTerminal
from tests.faults.auditor import Auditor
from tests.faults.paper_fills import FillsAuditor
from tests.faults.rules import check
from tests.faults.setups import draw_world
from tests.faults.simulation import Simulation
from tests.faults.trader import open_symbols
from tests.world import MAGIC


class PaperWorld:
    """The world as the auditor is to see it: with a copy of the paper account for its books."""

    def __init__(self, world):
        self._world, self.books = world, Books(world.exchange, netting=world.books.netting)
        self.terminal = SimulatedTerminal(self.books)

    def __getattr__(self, name):
        return getattr(self._world, name)


class PaperAuditor(Auditor):
    last_ticket = 0

    def next_ticket(self):
        return self.last_ticket + 1

    def copy(self, paper):
        """Take over what the paper account shows. It may only ever add to its deals."""
        books, known = self.books, len(self.books.deals)
        check(2, paper.deals[:known] == books.deals, "the paper account lost or changed a deal")
        for deal in paper.deals[known:]:
            books.enter(deal)
        books.positions, self.last_ticket = deepcopy(paper.positions), paper.venue.last_ticket


class DrySimulation(Simulation):
    def __init__(self, seed, home, is_plain):
        super().__init__(seed, home, is_plain)
        self.bars_loaded = None  # of those that the paper account asks for
        self.fills = FillsAuditor(self.exchange, self.books.balance)

    def _draw_world(self, home):
        rng = self.rng
        rng.seed(f"dry run {rng.random()}")
        world = draw_world(rng, home, self.is_plain, is_dry=True)
        world.exchange.last_ticket = 10**6  # so that no real ticket is a paper one's too
        world.books.trade_mode = rng.choice([0, mt5.ACCOUNT_TRADE_MODE_REAL])
        for name, feed in world.exchange.feeds.items():
            listing = feed.listing  # a paper account has none of these three quirks
            listing.swap_mode = min(listing.swap_mode, mt5.SYMBOL_SWAP_MODE_REOPEN_CURRENT)
            listing.daily_trading_from, listing.order_gtc_mode = listing.daily_quotes_from, 0
            listing.slippage_points = world.settings["costs"]["slippage_points"]
            world.books.close(world.trade_by_hand(Side.BUY, 1.0, name))  # it shows the commission
        return world

    def _new_auditor(self):
        return PaperAuditor(PaperWorld(self.world))

    @contextmanager
    def watching(self):
        """Come before and after each write of the paper account, and each request to it."""
        save, send, show = AccountFile.save, PaperTerminal.order_send, PaperTerminal.account_info
        with (
            super().watching(),
            patch("bot.paper.prices._BREAK_SECONDS", float("inf")),  # its polls are hours apart
            patch.object(AccountFile, "save", lambda *args: self._save(save, *args)),
            patch.object(PaperTerminal, "order_send", lambda *args: self._to_paper(send, *args)),
            patch.object(PaperTerminal, "account_info", lambda paper: self._show(show, paper)),
        ):
            yield

    def _save(self, save, file, account, paper):
        try:
            self.reaper.step(writes=True)
        except OSError:
            raise file._failure(file._db.OperationalError("disk is full")) from None
        save(file, account, paper)
        if paper.login == self.books.login:
            self.fills.follow(paper)
            self.auditor.copy(paper)
        else:
            check(7, not paper.positions, "a paper trade was made on another account's prices")
        self.reaper.step()

    def _show(self, show, terminal):
        with patch.object(self.terminal.faults, "bars_downloaded", self.bars_loaded):
            info = show(terminal)
        if info.login == self.books.login:
            self.auditor.copy(terminal._account.books)
            self.auditor.limits.note_equity()
        return info

    def _to_paper(self, send, terminal, given):
        request, result = arguments.trade_request((given,), {}), None
        self.auditor.before_send(request)
        self.counts["paper requests"] += 1
        if not self.is_calm and self.rng.random() < 0.2:
            self.reaper.countdown = self.rng.randrange(40)
        if not self.is_calm and self.rng.random() < 0.1:
            self.calls_to_stall = self.rng.randrange(25)
        try:
            reply = send(terminal, given)
            result = structs.make(structs.OrderSendResult, **reply._asdict() | {"request": request})
        finally:
            self.auditor.after_send(result)
        return result

    def _send(self, send, request):
        check(10, False, f"a request reached the terminal: {request}")

    def _before_call(self, name):
        check(10, name not in ("order_send", "order_check"), f"the terminal was given an {name}")
        # Margin is asked for whenever a paper position is valued, and not only near an order.
        is_routine = name == "order_calc_margin" and self.rng.random() < 0.95
        super()._before_call("" if is_routine or name == "account_info" else name)
        self.fills.before_call(name, self.terminal.faults)

    def _calm_spell(self, resumes=True):
        super()._calm_spell(resumes)
        self.fills.after_a_calm_spell(self.auditor.books)

    def _mend(self, everything=False):
        faults = self.terminal.faults
        super()._mend(everything)
        if self.terminal.faults is not faults:
            self.bars_loaded = None
        self.terminal.faults.algo_trading = self.books.trade_mode != mt5.ACCOUNT_TRADE_MODE_REAL

    def _is_sound(self):
        faults = self.terminal.faults
        was_on, faults.algo_trading = faults.algo_trading, True
        is_sound, faults.algo_trading = super()._is_sound(), was_on
        return is_sound and not self.reaper.disk_is_full and not self.world.service._failing_since

    def _delay(self):
        """The real account's deals matter little here, but the history of prices does."""
        self.bars_loaded = self.rng.choice([None, 1, 3])

    def _turn_stubborn(self):
        """No server is asked. In its place, a live bot with the same magic number trades."""
        for symbol in open_symbols(self.exchange)[:1]:
            self.world.trade_by_hand(Side.SELL, 0.5, symbol, magic=MAGIC)

    def _move_prices(self):
        super()._move_prices()
        self.fills.note_a_move()

    def _spoil_quotes(self):
        super()._spoil_quotes()
        self.fills.note_a_move()

    def _close_everything(self):
        self.world.journal.add_request("flatten")
        self._calm_spell(resumes=False)

    def run(self):
        counts = super().run()
        check(9, not self.auditor.books.positions, "flatten left a paper position")
        check(4, not self.world.logged("unknown_position"), "a real position was seen")
        lines = [*self.world.events(), *self.world.logged()]
        check(10, all(line.get("dry_run") for line in lines), "a log line is not marked")
        return counts + self.fills.counts
