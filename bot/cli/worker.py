"""The process that `run` starts and watches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

from bot.cli.output import forgive_encoding, report_failure
from bot.cli.wiring import import_terminal, open_service
from bot.config.settings import Settings
from bot.errors import BotError, StorageError
from bot.live.clock import HostClock
from bot.ops.home import Home, HomeKind
from bot.ops.readable import readable
from bot.ops.schedule import Step, poll_until


def work(settings: Settings, should_stop: Callable[[], bool], restarts: int) -> int:
    forgive_encoding()
    opened = _simulated if settings.terminal.simulated else _live
    timing = settings.service
    try:
        poll_until(
            should_stop, opened(settings, restarts > 0), timing.poll_seconds, timing.hang_seconds
        )
    except (BotError, OSError) as error:
        if restarts and isinstance(error, OSError | StorageError):
            raise  # nobody is watching, and the disk may recover: let the parent try again
        return report_failure(error)
    return 0


def _show(event: Mapping[str, Any]) -> None:
    with suppress(OSError):  # a closed console must not stop the trading
        print(readable(event), flush=True)


@contextmanager
def _live(settings: Settings, restarted: bool) -> Iterator[Step]:
    terminal, kind = import_terminal(), HomeKind.LIVE
    with (
        Home(settings.home_path).claim(kind),
        open_service(settings, terminal, HostClock(), kind, {}, [_show], restarted) as service,
    ):
        yield service.step


@contextmanager
def _simulated(settings: Settings, restarted: bool) -> Iterator[Step]:
    from bot.sim.worlds import GeneratedWorld

    home, kind = Home(settings.home_path), HomeKind.SIMULATED
    tags = {"simulated": True, "synthetic": True}
    with (
        home.claim(kind),
        closing(GeneratedWorld(settings, home.simulated_books)) as world,
        open_service(
            settings, world.terminal, HostClock(), kind, tags, [_show], restarted
        ) as service,
    ):

        def step() -> None:
            service.step()
            world.next_bar()

        yield step
