"""Runs users' functions in child processes, so that one that never returns holds up nobody else."""

import multiprocessing
import signal
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from bot.config.settings import ServiceSettings
from bot.execution.clock import Clock
from bot.market.bars import Bars
from bot.ops.exit_with_parent import end_with_this_process, exit_with_parent
from bot.ops.logs import Logs
from bot.strategy.columns import Table
from bot.strategy.functions import Function, FunctionError, StillRunningError, calls_go_to

LONGEST_WAIT_SECONDS = 5  # for an answer, before the poll goes on without it
QUEUE_SECONDS = 5  # behind another market's call, before a file gets one more process
SLOW_SECONDS = 20  # without an answer, before the market counts as unhealthy
START_METHOD = "spawn"  # the only one on Windows
_SHORTEST_WAIT_SECONDS = 0.5
_START_SECONDS = 120
_LOOK_SECONDS = 0.02

_Call = tuple[Function, bytes]
_Answer = Table | str  # the values, or why there are none


class FunctionProcesses:
    """Markets that use the same file share a process, unless one of them keeps it busy.

    A poll's wait is on the host's clock. A simulated one stands still meanwhile, so that a demo
    gives the same result on any machine.
    """

    def __init__(self, host: Clock, logs: Logs, timing: ServiceSettings) -> None:
        self._host, self._logs, self._limit = host, logs, timing.hang_seconds
        self._wait = min(max(timing.poll_seconds, _SHORTEST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
        self._idle: dict[str, _Child] = {}  # by file
        self._busy: dict[str, _Child] = {}  # by market, as are the rest
        self._answers: dict[str, dict[_Call, _Answer]] = defaultdict(dict)
        self._waiting: set[str] = set()
        self._resting: dict[str, tuple[float, str]] = {}  # after a hang: until when, and why
        self.slow: set[str] = set()
        self.being_checked: set[str] = set()  # these share a poll's time for look-ahead checks

    @contextmanager
    def calls_of(self, market: str) -> Iterator[None]:
        """Take over the calls made inside.

        One that takes long raises `StillRunningError`. Make the same calls again at the next
        poll: those that have been answered are not run twice.
        """
        try:
            with calls_go_to(partial(self._call, market)):
                yield
        finally:
            if market not in self._waiting:
                self._answers.pop(market, None)

    def abandon(self, market: str) -> None:
        """Stop a call that is still running, as nobody will ask for its answer."""
        if child := self._busy.pop(market, None):
            child.end()
        self._answers.pop(market, None)
        self._stop_waiting(market)

    def close(self) -> None:
        for children in (self._idle, self._busy):
            while children:
                children.popitem()[1].end()

    def _call(self, market: str, function: Function, bars: Bars) -> Table:
        until, why = self._resting.get(market, (-float("inf"), ""))
        if self._host.monotonic() < until:  # lets the market get past the bars that piled up
            raise FunctionError(why)
        call, answers = (function, bars.tobytes()), self._answers[market]
        while call not in answers:
            self._waiting.add(market)
            if market not in self._busy:
                self._busy[market] = self._child_for(function)
                self._busy[market].ask(function, bars, self._host.monotonic())
            child = self._busy[market]
            answers[child.call] = self._wait_for(market, child)
            self._release(market)
        if isinstance(answer := answers[call], str):
            raise FunctionError(answer)
        return {name: values.copy() for name, values in answer.items()}

    def _child_for(self, function: Function) -> "_Child":
        file, now = function.code.path, self._host.monotonic()
        if (child := self._idle.pop(file, None)) and child.is_alive():
            return child
        for other in self._busy.values():
            if other.call[0].code.path == file and now - other.asked_at < QUEUE_SECONDS:
                raise StillRunningError
        return _Child()

    def _wait_for(self, market: str, child: "_Child") -> _Answer:
        function = child.call[0]
        while (answer := child.answer()) is None:
            if child.is_overdue(self._limit):
                child.end()
                why = f"{function} did not return within {self._limit:g} s, and was stopped."
                self._resting[market] = (self._host.monotonic() + self._limit, why)
                return why
            waited = self._host.monotonic() - child.asked_at
            if waited > SLOW_SECONDS:
                self.slow.add(market)
                message = f"{market} is waiting for {function}, which has not returned."
                self._logs.trouble("function_slow", market, message)
            if waited > self._wait:
                raise StillRunningError
        return answer

    def _release(self, market: str) -> None:
        child = self._busy.pop(market)
        if self._idle.setdefault(child.call[0].code.path, child) is not child:
            child.end()
        self._stop_waiting(market)

    def _stop_waiting(self, market: str) -> None:
        self._waiting.discard(market)
        self.slow.discard(market)
        self._logs.trouble_over("function_slow", market)


class _Child:
    """A process that answers one call at a time. Its own start does not count as a call's time."""

    def __init__(self) -> None:
        context: Any = multiprocessing.get_context(START_METHOD)
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_answer_calls, args=(theirs,), daemon=True)
        self._process.start()
        end_with_this_process(self._process.sentinel)
        theirs.close()
        self._is_ready, self._since = False, time.monotonic()

    def ask(self, function: Function, bars: Bars, now: float) -> None:
        self.call, self.asked_at = (function, bars.tobytes()), now
        self._unsent: tuple[Function, Bars] | None = (function, bars)

    def answer(self) -> _Answer | None:
        """Wait a moment, and return the answer if it has come."""
        try:
            if not self._is_ready and self._pipe.poll(_LOOK_SECONDS):
                self._is_ready = self._pipe.recv()
            if self._is_ready and self._unsent:
                self._pipe.send(self._unsent)
                self._unsent, self._since = None, time.monotonic()
            return self._pipe.recv() if self._is_ready and self._pipe.poll(_LOOK_SECONDS) else None
        except (EOFError, OSError):
            self.end()
            return f"{self.call[0]} crashed the process that ran it."

    def is_overdue(self, limit_seconds: float) -> bool:
        return time.monotonic() - self._since > (
            limit_seconds if self._is_ready else _START_SECONDS
        )

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _answer_calls(pipe: Any) -> None:
    exit_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the bot, which then ends this
    multiprocessing.current_process().daemon = False  # a function may start processes of its own
    import_module("pandas")
    with suppress(EOFError, OSError):
        pipe.send(True)
        while True:
            function, bars = pipe.recv()
            try:
                pipe.send(function(bars))
            except FunctionError as error:
                pipe.send(str(error))
