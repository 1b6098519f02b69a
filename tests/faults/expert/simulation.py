"""The same troubles for a bot that follows a program, which goes on trading through them all."""

from bot.execution.tracker import SEARCH_SECONDS
from tests.expert_advisor import FOLLOWS
from tests.faults.dry_run import DrySimulation, PaperAuditor, PaperWorld
from tests.faults.expert.auditor import ExpertAuditor
from tests.faults.expert.program import RandomProgram
from tests.faults.setups import strategy_file
from tests.faults.simulation import Simulation
from tests.world import MAGIC


class ExpertSimulation(Simulation):
    def __init__(self, seed, home, is_plain):
        super().__init__(seed, home, is_plain)
        self.program = RandomProgram(self.rng, self.world, self.auditor.exits)
        self.is_over = False
        if not self.program.touches_copies:
            self.trader.spares.add(MAGIC)

    def _draw_world(self, home):
        world = super()._draw_world(home)
        world.books.netting = world.books.exchange_model = world.books.fifo = False
        strategy_file(world).unlink(missing_ok=True)
        world.settings |= {"signal": FOLLOWS, "risk": self._draw_risk()}
        rates = {feed.listing.commission_per_lot for feed in world.exchange.feeds.values()}
        if len(rates) == 1 and self.rng.random() < 0.7:
            world.settings["costs"]["commission_per_lot"] = rates.pop()
        return world

    def _draw_risk(self):
        return {"max_positions": self.rng.randint(1, 3), "stop_atr": self.rng.choice([1, 1.5, 3])}

    def _new_auditor(self):
        return ExpertAuditor(self.world, self.terminal)

    def run(self):
        return super().run() + self.auditor.counts

    def _act(self):
        self.auditor.exits.follow()
        before = {(held.id, held.stop) for held in self.world.positions}
        self.program.act()
        after = {(held.id, held.stop) for held in self.world.positions}
        self.auditor.limits.changed_unseen |= {number for number, _ in after - before}
        self.auditor.exits.follow()
        self.sound_polls = 0

    def _upset_exits(self, is_bars_first_poll):
        """The program acts: most often just before a poll, and sometimes with none near."""
        super()._upset_exits(is_bars_first_poll)
        rng = self.rng
        if rng.random() < 0.05:
            delay = rng.choice([rng.randrange(3600), 3598 - self.exchange.now % 3600])
            self.exchange.later(max(delay, 0), lambda: self.is_calm or self._act())
        if rng.random() < 0.25:
            self._act()
            if rng.random() < 0.1:
                self.exchange.wait(1)
                self._move_prices()
            for _ in range(rng.choice([0, 1, 1, 2])):
                self._poll()
                self.exchange.wait(rng.choice([1, 1, 6]))
                if rng.random() < 0.15:
                    self._act()

    def _before_call(self, name):
        super()._before_call(name)
        is_read = name in ("positions_get", "history_deals_get")
        if is_read and not self.is_calm and self.rng.random() < 0.004:
            self._act()
        if name == "positions_get":
            self.auditor.limits.changed_unseen.clear()

    def _stall(self):
        super()._stall()
        if self.rng.random() < 0.3:
            self._act()

    def _poll(self):
        self.auditor.exits.can_write = not self.reaper.disk_is_full
        super()._poll()

    def _after_a_poll(self):
        super()._after_a_poll()
        self.auditor.after_a_poll(self.sound_polls)

    def _calm_spell(self, resumes=True):
        super()._calm_spell(resumes)
        if self.auditor.exits.too_large():
            since = self.exchange.now
            for seconds in (SEARCH_SECONDS, 10):
                self.exchange.wait(seconds)
                self._poll()
            self.auditor.exits.after_waiting_for_parts(since)
        if resumes and self.auditor.following.has_stopped() and self.rng.random() < 0.8:
            self._resume()
        if not self.is_over and self.rng.random() < 0.7:
            self._act()
            self._poll()
            self.auditor.after_a_watched_act()

    def _resume(self):
        super()._resume()
        self.auditor.following.on_resume()

    def _wind_up(self):
        self.is_over = True
        self.exchange.wait(1)  # a stubborn server must not relent in the second of an entry
        super()._wind_up()
        for _ in range(3):  # markets open in turn, and a label waits for its own bar to close
            self.exchange.next_bar()
            self._calm_spell(resumes=False)

    def _change_rules(self):
        """The user edits the settings, which may retire a model or bring one back."""
        rng, settings = self.rng, self.world.settings
        if rng.random() < 0.5:
            settings["risk"] = self._draw_risk()
        else:
            settings["markets"] = rng.sample(self.markets, rng.randint(1, len(self.markets)))
        if rng.random() < 0.7:
            self._go_down(hours=rng.choice([0, 0, 2]))


class PaperExpertAuditor(PaperAuditor, ExpertAuditor):
    pass


class DryExpertSimulation(ExpertSimulation, DrySimulation):
    def __init__(self, seed, home, is_plain):
        super().__init__(seed, home, is_plain)
        self.fills.rounding_per_lot = 1.0  # half a cent in each of two deals of 0.01 lots

    def _new_auditor(self):
        return PaperExpertAuditor(PaperWorld(self.world), self.terminal)

    def _is_sound(self):
        return super()._is_sound() and self.bars_loaded is None

    def _close_everything(self):
        super()._close_everything()
        for held in self.world.positions:
            self.books.close(held)
