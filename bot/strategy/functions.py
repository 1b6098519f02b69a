"""A user's function from bars to values for each, run so that its faults stay its own."""

import copy
import inspect
import io
import json
import pickle
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bot.errors import InputError
from bot.market.bars import BAR, Bars
from bot.strategy.columns import BadResultError, Table, as_table
from bot.strategy.imports import Module
from bot.strategy.loader import OwnModules
from bot.strategy.source import text_digest

_LONG_TABLE = 500  # values
_ONE_AT_A_TIME = threading.RLock()  # a Dask worker's threads share stdout and the user's globals

Runner = Callable[["Function", Bars], Table]
_RUNNER: ContextVar[Runner | None] = ContextVar("runner", default=None)


class FunctionError(InputError):
    """A user's function cannot be run, or cannot be trusted."""


class NoValueError(FunctionError):
    """A user's function ran, but gave NaN for the bar, as a ratio does on a flat one."""


class StillRunningError(Exception):
    """A runner has no answer yet: make the same call again later."""


@contextmanager
def calls_go_to(runner: Runner) -> Iterator[None]:
    """Have `runner` make the calls of users' functions that are asked for inside."""
    token = _RUNNER.set(runner)
    try:
        yield
    finally:
        _RUNNER.reset(token)


class Code:
    """A function's name and the text of its file and `modules`, as when the settings were read.

    With no `source` it still names a model, and `problem` says why it cannot be run. It is no
    dataclass, so that a dump of the settings passes it on whole.
    """

    can_be_sent = True  # to another process
    holds_data = False  # a long table or array, which the look-ahead check cannot see into

    def __init__(
        self,
        file: str,
        name: str,
        digest: str,
        path: str = "",
        source: bytes | None = None,
        problem: str = "is known only by its digest",
        modules: tuple[Module, ...] = (),
    ) -> None:
        self.file, self.name, self.digest = file, name, digest
        self.path, self.source, self.problem, self.modules = path, source, problem, modules

    @property
    def text_digest(self) -> str:
        """The digest that older models and settings use: of the file's own text, if it was read."""
        return "" if self.source is None else text_digest(self.source)

    def named(self, digest: str) -> "Code":
        """Return the same code under another digest."""
        other = copy.copy(self)
        other.digest = digest
        return other

    @contextmanager
    def loaded(self, apart: bool) -> Iterator[Any]:
        """Give the function, or what else has its name. `apart` asks for a second copy."""
        main = Module(f"tradesieve_{'apart' if apart else 'user'}", self.path, self.source or b"")
        with _own_modules(main, self.modules).entered() as module:
            yield getattr(module, self.name, None)

    def __repr__(self) -> str:
        return f"{self.file}:{self.name}" + (f"@{self.digest}" if self.digest else "")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class GivenCode(Code):
    """A function that was given as a Python object, with a `copy` made before its first call.

    The copy serves the look-ahead check and worker processes. It is None if the function holds
    something that cannot be copied, such as an open connection.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        import cloudpickle

        inner = inspect.unwrap(getattr(function, "func", function))
        path = getattr(getattr(inner, "__code__", None), "co_filename", "")
        name = getattr(inner, "__name__", type(inner).__name__)
        super().__init__("<python>", name, digest="", path=path, source=b"")
        self.function, self.copy = function, None
        module = inspect.getmodule(inner) or sys.modules["__main__"]
        cloudpickle.register_pickle_by_value(module)  # or the copy would share its globals
        pickler = cloudpickle.Pickler(pickled := io.BytesIO())
        pickler.persistent_id = self._notice  # which is shown all that the function holds
        with suppress(Exception):
            pickler.dump(function)
            self.copy = cloudpickle.loads(pickled.getvalue())
        cloudpickle.unregister_pickle_by_value(module)
        self.can_be_sent, self._pickled = self.copy is not None, pickled.getvalue()

    def _notice(self, held: object) -> None:
        size = len(held) if isinstance(held, list | dict) else 0
        self.holds_data |= (held.size if isinstance(held, np.ndarray) else size) >= _LONG_TABLE

    @contextmanager
    def loaded(self, apart: bool) -> Iterator[Any]:
        yield self.copy if apart and self.copy is not None else self.function

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": None, "copy": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.can_be_sent:  # two copies again, as a worker may make the look-ahead check
            self.function, self.copy = pickle.loads(self._pickled), pickle.loads(self._pickled)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GivenCode) and other.function is self.function  # names repeat

    __hash__ = Code.__hash__


@dataclass(frozen=True)
class Function:
    """`params` is a JSON object. A value may depend on its own bar and `warm_up` before it."""

    code: Code
    params: str = "{}"
    warm_up: int = 300
    is_strategy: bool = False  # it gives entries, and not a feature
    apart: bool = False  # run in a second copy of its files, with globals of its own

    def __str__(self) -> str:
        return f"{self.code.file}:{self.code.name}"

    def __call__(self, bars: Bars) -> Table:
        """Return its columns, or raise `FunctionError`."""
        if runner := _RUNNER.get():
            return runner(self, bars)
        result = self._run(_frame(bars))
        with self.blamed():
            return as_table(result, bars, self.is_strategy)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put its name to a mistake that is found in what it returned."""
        try:
            yield
        except BadResultError as error:
            raise FunctionError(f"{self} {error}") from None

    def source(self) -> bytes:
        """Return the text of its file, or raise `FunctionError` with why there is none."""
        code = self.code
        if code.source is None:
            raise FunctionError(f"{self}: {code.path or code.file} {code.problem}.")
        return code.source

    def _run(self, frame: Any) -> Any:
        self.source()
        with self._guarded(), self.code.loaded(self.apart) as function:
            if callable(function):
                return function(frame, **json.loads(self.params))
        raise FunctionError(f"{self.code.file} has no function named {self.code.name}.")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with _ONE_AT_A_TIME, redirect_stdout(io.StringIO()):
                yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.code.path]
            where = f" at line {lines[-1]}" if lines else ""
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:300].rstrip(".:")
            if re.search(r"'DataFrame' object has no attribute|^KeyError", cause):
                cause += f". Its bars have only the columns {', '.join(BAR.names or ())}"
            raise FunctionError(f"{self} failed{where} with {cause}.") from error


def check_same_columns(function: Function, first: tuple[str, ...], now: tuple[str, ...]) -> None:
    if first != now:
        were, are = (", ".join(names) or "one number for each bar" for names in (first, now))
        raise FunctionError(
            f"{function} returned {were} at first, but {are} later.\n"
            "Return the same columns every time, with NaN where one has no value."
        )


@cache
def _own_modules(main: Module, imported: tuple[Module, ...]) -> OwnModules:
    return OwnModules(main, imported)


def _frame(bars: Bars) -> Any:
    """Copy the bars, with whole numbers signed, so that one volume less another cannot wrap."""
    import pandas as pd

    columns = {name: bars[name] for name in bars.dtype.names or ()}
    copies = {n: c.astype(float if c.dtype.kind == "f" else np.int64) for n, c in columns.items()}
    return pd.DataFrame(copies, copy=False)
