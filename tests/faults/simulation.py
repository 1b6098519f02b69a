"""One run: a few days of a broker, a host and a foreign trader all misbehaving, from one seed."""

import random
from collections import Counter
from contextlib import suppress
from math import inf

from bot.decision.limits import LossMarks
from bot.errors import BotError
from bot.market.timeframes import DAY, HOUR
from bot.sim import arguments
from bot.sim import constants as mt5
from bot.sim.faults import Faults, Mishap
from tests.faults.auditor import Auditor
from tests.faults.crashes import Killed, Reaper
from tests.faults.setups import draw_rules, draw_world, strategy_file, write_strategy
from tests.faults.trader import Trader, open_symbols

BARS = 120
LONGEST_DELAY = 120
DOUBT_SECONDS = 600  # for which the bot doubts quotes that are hours from the host's clock
READS = (
    "account_info",
    "copy_rates_from_pos",
    "copy_ticks_range",
    "history_deals_get",
    "history_orders_get",
    "order_calc_profit",
    "order_check",
    "orders_get",
    "positions_get",
    "symbol_info",
    "symbol_info_tick",
    "terminal_info",
)


class Simulation:
    def __init__(self, seed, home, is_plain):
        self.is_plain = is_plain  # a fixed bracket, and none of the mishaps of other exits
        self.rng = random.Random(seed // 3 if self.is_plain else f"exits {seed}")
        self.world = world = self._draw_world(home)
        self.markets = world.settings["markets"]
        self.terminal, self.exchange, self.books = world.terminal, world.exchange, world.books
        self.other_account = world.exchange.open_account(login=2)
        self.reaper, self.auditor, self.counts = Reaper(home), self._new_auditor(), Counter()
        self.trader = Trader(self.rng, world, self.auditor)
        self.is_calm, self.down_until, self.calls_to_stall = True, 0, None
        self.stubborn = None  # the fate of every change and close, for some hours
        self.sound_polls = 0  # in a row, in this bar
        self.forming = []  # each market's bar at the last poll
        self.terminal.faults.before_call = self._before_call
        send = self.terminal.order_send
        self.terminal.order_send = lambda request: self._send(send, request)

    def _draw_world(self, home):
        return draw_world(self.rng, home, self.is_plain)

    def _new_auditor(self):
        return Auditor(self.world)

    def watching(self):
        return self.reaper.watching()

    def run(self):
        self._calm_spell()
        for _ in range(BARS):
            before = self.exchange.now
            self.exchange.next_bar()
            if self.exchange.now - before > DAY:  # the weekend, when clocks change
                self.exchange.utc_offset += self.rng.choice([-HOUR, 0, HOUR])
            if not self.is_plain and self.rng.random() < 0.15:
                self._end_long_troubles()
            is_days_start = self.exchange.now % DAY < 2 * HOUR
            if self.rng.random() < (0.3 if is_days_start else 0.07 if self.is_plain else 0.12):
                self._calm_spell()
            else:
                self._rough_bar()
        self._wind_up()
        self.auditor.at_the_end()
        events = self.world.events()
        return self.counts + Counter(e.get("source", e["event"]) for e in events)

    def _rough_bar(self):
        rng, trader, self.is_calm = self.rng, self.trader, False
        for seconds in (
            0,
            rng.choice([1, 1, 5, 40]),
            rng.choice([1, 10, 200]),
            rng.randint(1, 1500),
        ):
            self.exchange.wait(seconds)
            self._mend()
            if rng.random() < 0.12:
                self._happen(self._break_link, self._fail_call, self._delay, self._upset_host)
            if rng.random() < 0.03:
                self._happen(self._misdate_quotes, self._misdate_quotes, self._spoil_quotes)
            if rng.random() < 0.10:
                self._happen(trader.foreign_trade, trader.meddle, trader.meddle, trader.transfer)
            if not self.is_plain:
                self._upset_exits(is_bars_first_poll=not seconds)
            self._poll()
            if not seconds:
                self._poll_until_trading_opens(every=rng.choice([20, 45, 90]))
        if rng.random() < 0.15:  # a poll during which the bar ends, and stops fire
            self.exchange.wait(max(-self.exchange.now % HOUR - 1, 0))
            self.calls_to_stall = rng.randrange(20)
            self._poll()

    def _upset_exits(self, is_bars_first_poll):
        rng = self.rng
        if rng.random() < 0.1:
            self._happen(self._move_levels)
        is_holding = any(
            position in self.auditor.entries for position in self.auditor.books.positions
        )
        if rng.random() < (0.1 if is_holding else 0.003):
            self._happen(self._steer, self._go_down, self._turn_stubborn, self._change_rules)
        if not is_bars_first_poll and rng.random() < 0.3:
            self._move_prices()

    def _poll_until_trading_opens(self, every):
        feeds = self.exchange.feeds.values()
        while any(feed.is_open and not feed.is_trading(self.exchange.now) for feed in feeds):
            self.exchange.wait(every)
            self._poll()

    def _calm_spell(self, resumes=True):
        """Long enough, with nothing wrong, for the bot to put everything right."""
        self.is_calm, self.down_until = True, 0
        self._mend(everything=True)
        for seconds in (0, 1, 1, 5, 10, LONGEST_DELAY, 70, 10):
            self.exchange.wait(seconds)
            self._poll()
            if seconds == 10:
                self._poll_until_trading_opens(every=20)
            if seconds == LONGEST_DELAY and not self.is_plain:
                self.exchange.wait(1)
                self._move_prices()
                self._poll()
                self.auditor.after_a_watched_move()
        if any("stamped ahead" in text for text in self.world.service.logs.troubles):
            for seconds in (DOUBT_SECONDS, 1, 1, 10):
                self.exchange.wait(seconds)
                self._poll()
        self.auditor.after_a_calm_spell()
        ledger = self.world.journal.note(
            LossMarks.note_key(f"{self.books.login}@{self.books.server}")
        )
        is_held = self.world.journal.note("pause") or (ledger and ledger["drawdown_halt"])
        if is_held and resumes:
            self._resume()

    def _resume(self):
        self.world.journal.add_request("resume")
        self.auditor.limits.forget_the_peak()
        self.counts["resumes"] += 1

    def _wind_up(self):
        self._end_long_troubles()
        self._calm_spell()
        self._close_everything()
        for _ in range(2):
            self.exchange.next_bar()
            self._calm_spell(resumes=False)

    def _close_everything(self):
        self.world.journal.add_request("pause")
        self._poll()
        for held in self.world.positions:
            self.books.close(held)

    def _poll(self):
        world, reaper = self.world, self.reaper
        if self.exchange.now < self.down_until:
            return
        if world.service is None:
            self.auditor.before_a_start()
        self.auditor.before_a_poll()
        forming = [feed.index for feed in self.exchange.feeds.values()]
        if forming != self.forming:  # a market may open within the hour, and its bars are new
            self.sound_polls, self.forming = 0, forming
        self.sound_polls = (self.sound_polls + 1) * bool(world.service and self._is_sound())
        reaper.in_bot = True
        try:
            if world.service is None:
                with suppress(BotError, OSError):  # the supervisor will try again
                    world.launch(restarted=True)
            if world.service:
                world.service.step()
                reaper.in_bot = False
                self._after_a_poll()
        except Killed:
            with suppress(Killed):
                world.stop()
            world.service = None
            self.counts["kills"] += 1
            self.down_until = self.exchange.now + self.rng.choice([0, 0, 0, 30, 5 * HOUR])
            reaper.revive()
        finally:
            reaper.in_bot = False

    def _after_a_poll(self):
        self.auditor.exits.after_a_poll()
        if self.is_calm:
            self.auditor.after_a_calm_poll()
        if self.sound_polls >= 3:
            self.auditor.exits.after_sound_polls()

    def _is_sound(self):
        """Say whether the terminal shows things as they are, and takes requests."""
        terminal, faults, now = self.terminal, self.terminal.faults, self.exchange.now
        return (
            faults == Faults(before_call=faults.before_call, lax_order_check=faults.lax_order_check)
            and (terminal.books, terminal._offline, terminal._linked) == (self.books, None, True)
            and now >= terminal._stale_bars[0]
            and all(until < now or not by for until, by in terminal._misstamped.values())
        )

    def _before_call(self, name):
        self.reaper.step()
        if name == "account_info":
            self.auditor.limits.note_equity()
        if self.is_calm:
            return
        if name == "positions_get" and not self.is_plain and self.rng.random() < 0.01:
            self._happen(self._move_levels)  # perhaps between a look and a request
        if name == "order_calc_margin":  # an order is near
            if self.rng.random() < 0.2:
                self.reaper.countdown = self.rng.randrange(32)
            if self.rng.random() < 0.2:
                self.calls_to_stall = self.rng.randrange(22)
        if self.calls_to_stall is not None and name != "order_send":
            self.calls_to_stall -= 1
            if self.calls_to_stall < 0:
                self._stall()

    def _stall(self):
        """The host or the terminal freezes in mid-poll, while the world goes on."""
        self.calls_to_stall, self.sound_polls = None, 0
        self.counts["stalls"] += 1
        seconds, trader = self.rng.choice([2, 20, 100]), self.trader
        self.exchange.wait(seconds)
        if seconds > 2 and self.rng.random() < 0.5:
            self._happen(self._break_link, trader.foreign_trade, trader.meddle, trader.transfer)
        elif seconds > 2 and not self.is_plain:
            self._happen(self._move_levels, self._move_prices)
        self.auditor.exits.follow()
        self.auditor.levels.note_quotes()

    def _send(self, send, request):
        faults = self.terminal.faults
        faults.mishaps.clear()
        if self.stubborn and request.get("position"):
            faults.mishaps.append(self.stubborn)
        elif not self.is_calm and self.rng.random() < 0.45:
            faults.mishaps.append(self._mishap())
            self.counts["mishaps"] += 1
        self.reaper.step()
        self.auditor.before_send(arguments.trade_request((request,), {}))
        self.counts["requests"] += 1
        result = None
        try:
            result = send(request)
        finally:  # the bot may be killed before the request leaves
            self.auditor.after_send(result)
        if request.get("position"):
            self.counts["stop changes" if "sl" in request else "closes"] += 1
            if not (self.is_calm or self.is_plain) and self.rng.random() < 0.05:
                self.reaper.countdown = self.rng.randrange(8)
        return result

    def _mishap(self):
        rng = self.rng
        unclear = rng.choice([None, 10008, 10011, 10012, 10012, 10031])
        after = rng.choice([0, 0, 3, rng.randint(1, LONGEST_DELAY // 2)])
        return rng.choice(
            [
                Mishap(rng.choice([10004, 10004, 10020, 10024, 10018, 10006]), fills=0),
                Mishap(mt5.TRADE_RETCODE_DONE_PARTIAL, fills=rng.uniform(0.1, 0.9)),
                Mishap(bare=True),
                Mishap(rng.choice([10008, 10009]), after=after, ends=rng.choice([2, 5, 5])),
                Mishap(unclear, rng.choice([1, 1, 0.5]), after, bare=rng.random() < 0.7),
                Mishap(unclear, rng.choice([1, 0]), after, bare=True),
            ]
        )

    def _happen(self, *choices):
        choice = self.rng.choice(choices)
        self.counts[choice.__name__.strip("_")] += 1
        choice()

    def _mend(self, everything=False):
        faults, terminal = self.terminal.faults, self.terminal
        if everything or self.rng.random() < 0.35:
            terminal.faults = Faults(
                before_call=faults.before_call, lax_order_check=faults.lax_order_check
            )
            terminal.regain_broker(bars_after=0 if everything else self.rng.choice([0, 5, 100]))
            terminal.books = self.books
            self.reaper.disk_is_full = False
        if everything:
            self.reaper.revive()
            for symbol in self.exchange.feeds:
                terminal.misstamp_quote(symbol, by=0)

    def _break_link(self):
        how = self.rng.randrange(4)
        if how == 0:
            self.terminal.lose_broker()
        elif how == 1:
            self.terminal.faults.running = self.rng.random() < 0.5
            self.terminal.restart()
        elif how == 2:
            self.terminal.faults.algo_trading = False
        elif self.terminal._offline is None:
            self.terminal.books = self.other_account

    def _fail_call(self):
        self.terminal.faults.failing.add(self.rng.choice(READS))

    def _delay(self):
        faults = self.terminal.faults
        faults.history_delay = self.rng.choice([0, 3, LONGEST_DELAY])
        faults.position_delay = self.rng.choice([0, 3, LONGEST_DELAY])

    def _misdate_quotes(self):
        rng = self.rng
        by, lasts = rng.choice([DAY, DAY, 3 * HOUR, 400 * DAY, -DAY]), rng.choice([0, 0, 3, 100])
        self.terminal.misstamp_quote(rng.choice(list(self.exchange.feeds)), by, lasts)

    def _spoil_quotes(self):
        if self.rng.random() < 0.5:  # all zeros for a while
            self.terminal.faults.first_quote_delay = self.rng.choice([3, 100])
            self.terminal.restart()
        elif symbols := open_symbols(self.exchange):  # crossed, until the bar ends
            bid = self.exchange.feeds[symbol := self.rng.choice(symbols)].bid
            self.exchange.set_price(symbol, bid, round(bid - 0.00005, 5))

    def _upset_host(self):
        how, files = self.rng.randrange(8), sorted(self.world.home.path.glob("weights/*.json"))
        if how == 0:
            self.reaper.disk_is_full = True
        elif how == 1 and files:
            file = self.rng.choice(files)
            file.write_bytes(file.read_bytes()[: self.rng.randrange(200)])
        elif how == 7:
            self.exchange.host_clock_error = self.rng.choice([-HOUR, 0, HOUR])
        elif how < 5:
            self.reaper.countdown = self.rng.randrange(60)
        else:
            self.calls_to_stall = self.rng.randrange(30)

    def _move_levels(self):
        self.trader.move_levels()
        self.sound_polls = 0

    def _move_prices(self):
        """Take each price to some point of its bar's range, often to one end."""
        self.auditor.exits.follow()
        for symbol in open_symbols(self.exchange):
            feed = self.exchange.feeds[symbol]
            _, _, high, low, _, _, spread, _ = feed.bars[feed.index].item()
            bid = round(self.rng.choice([high, low, self.rng.uniform(low, high)]), 5)
            self.exchange.glide(symbol, bid, round(bid + spread * 0.00001, 5))
        self.auditor.exits.follow()
        self.auditor.levels.note_quotes()

    def _turn_stubborn(self):
        """For some hours, the server refuses, ignores or falsely confirms each change and close."""
        self.stubborn = Mishap(self.rng.choice([10006, 10024, None, 10009, 10009]), fills=0)
        self.auditor.server_is_stubborn = True

    def _end_long_troubles(self):
        self.stubborn, self.auditor.server_is_stubborn = None, False
        strategy_file(self.world).with_suffix(".broken").unlink(missing_ok=True)
        self.auditor.exits.function_fails_from = inf

    def _steer(self):
        if self.world.service:
            self.world.journal.add_request(self.rng.choice(["pause", "pause", "pause", "flatten"]))

    def _go_down(self, hours=None):
        if self.world.service:
            self.rng.choice([self.world.stop, self.world.kill])()
        hours = self.rng.uniform(1, 8) if hours is None else hours
        self.down_until = self.exchange.now + hours * HOUR

    def _change_rules(self):
        """The user edits the settings or the strategy file, which counts from the next start."""
        rng, world, file = self.rng, self.world, strategy_file(self.world)
        how = rng.randrange(6) if file.exists() else rng.choice([0, 0, 1])
        if how == 0:
            draw_rules(rng, world)
        elif how == 1:
            world.settings["markets"] = rng.sample(self.markets, rng.randint(1, len(self.markets)))
        elif how == 2:
            write_strategy(rng, world)
        elif how == 3:
            file.unlink()
        else:
            file.with_suffix(".broken").touch()
            exits = self.auditor.exits
            exits.function_fails_from = min(exits.function_fails_from, self.exchange.now)
        if how < 4 and rng.random() < 0.7:
            self._go_down(hours=rng.choice([0, 0, 2]))
