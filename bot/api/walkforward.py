"""`tradesieve.walkforward`."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bot.api import arguments
from bot.api.arguments import FileOrFrame, FileOrMapping, as_list, source_of, whole_number
from bot.api.results import Result
from bot.api.study_text import study_text
from bot.config.loading import load_settings
from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import InputError
from bot.evaluation.verdict import count_tried
from bot.files.bars import BarFile
from bot.files.table import Source
from bot.fills.ticks import Steps
from bot.market.bars import Bars
from bot.report.page import check_destination, write_page
from bot.research import inputs
from bot.research.market_data import MarketData
from bot.research.parallel import cluster_map, parallel_map
from bot.research.walkforward.comparison import summarise
from bot.research.walkforward.protocol import Protocol
from bot.research.walkforward.run import Job, Study, walk_forward
from bot.research.walkforward.variants import as_yaml, variants
from bot.strategy.functions import Function
from bot.strategy.lookahead import check


def walkforward(
    bars: FileOrFrame | Sequence[FileOrFrame] | Mapping[str, FileOrFrame],
    *,
    symbol: str | None = None,
    settings: FileOrMapping | Sequence[FileOrMapping] | None = None,
    strategy: arguments.StrategyFunction | None = None,
    train: int = 6,
    validate: int = 1,
    forward: int = 1,
    fresh: bool = False,
    ticks: FileOrFrame | Sequence[FileOrFrame] | None = None,
    vary: Mapping[str, Iterable[Any]] | Sequence[str] | None = None,
    tried: int = 0,
    out: arguments.FileName | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    date_order: arguments.DayOrMonthFirst | None = None,
    progress: bool = False,
) -> Result:
    """Judge whether the strategy makes money, and whether the filter helps on unseen months.

    Several markets are a list, or a mapping from symbol to bars, and are also judged as a basket.
    `train`, `validate` and `forward` are in months. Each of the `settings` is tried with every
    combination in `vary`, such as `{"gate.margin": [0, 0.02]}`, and `tried` counts earlier runs.
    `out` names an HTML report.
    """
    protocol = Protocol(
        train=whole_number("train", train, 1, 1200),
        validate=whole_number("validate", validate, 0, 1200),
        forward=whole_number("forward", forward, 1, 1200),
        fresh=bool(fresh),
    )
    tried = whole_number("tried", tried, 0, 10**9)
    workers = None if workers is None else whole_number("workers", workers, 1, 10**9)
    markets = arguments.markets_of(bars, symbol)
    finer = arguments.ticks_for(len(markets), ticks)
    if fresh and not validate:
        raise InputError("--fresh chooses its threshold on the validation block: set --validate.")
    if out:
        check_destination(Path(out))
    choices = {
        _name(each, n): load_settings(each, strategy) for n, each in enumerate(as_list(settings), 1)
    } or {"": load_settings(None, strategy)}

    # Read everything here, so that bad input stops the run early and workers need no files.
    files, stems = [], Counter[str]()
    for (its_symbol, given), tick_source in zip(markets, finer, strict=True):
        file = inputs.read_bar_file(source := source_of(given), its_symbol, date_order)
        if not protocol.folds(int(file.bars["time"][0]), int(file.bars["time"][-1])):
            raise InputError(
                f"{inputs.name_of(source)}: the bars end within the {train + validate} full months "
                "of training and validation. Export a longer period, or shorten --train."
            )
        stem = source.stem if isinstance(source, Path) else f"{file.symbol}_{file.timeframe}"
        stems[stem] += 1
        stem += f" ({stems[stem]})" if stems[stem] > 1 else ""
        steps, tick_notes = arguments.steps_of(tick_source, file, date_order)
        tries = list(_variants(file, choices, vary or ()))
        files.append(_Input(stem, source, file, steps, tick_notes, tries))

    if not all(function.code.can_be_sent for each in files for function in each.functions):
        workers, scheduler = 1, None
    run = partial(_run, progress=progress, workers=workers, scheduler=scheduler)
    checks = [partial(_check, f, x.file.bars, len(files)) for x in files for f in x.functions]
    if checks:
        run(operator.call, checks, "Checking for look-ahead")
    names = [variant.name for variant in files[0].variants]
    counts = count_tried(len(files), len(names), tried)
    runs, about = zip(*_prepared(files), strict=True)
    jobs = [Job(data, protocol, counts.market) for data in runs]
    studies: list[Study] = run(walk_forward, jobs, "Walking forward")
    for study, described in zip(studies, about, strict=True):
        study.result.update(described)

    summary = {"protocol": asdict(protocol), **summarise(names, studies, jobs, counts.basket)}
    if out:
        from bot.report.walkforward import walkforward_page

        write_page(Path(out), walkforward_page(summary, studies, jobs))
    method = f"R is the amount risked on a trade. {protocol.description}"
    return Result(summary, study_text(method, summary))


class _Variant(NamedTuple):
    name: str  # the words that tell it from the others
    rules: Settings
    market: Market


class _Input(NamedTuple):
    name: str
    source: Source
    file: BarFile
    steps: Steps | None
    notes: list[str]
    variants: list[_Variant]

    @property
    def functions(self) -> list[Function]:
        """The user's functions, each once."""
        return [*dict.fromkeys(f for each in self.variants for f in each.market.strategy.functions)]


def _run(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    title: str,
    *,
    progress: bool,
    workers: int | None,
    scheduler: str | None,
) -> list[Any]:
    title = title if progress else ""
    if scheduler:
        return cluster_map(function, items, title, scheduler)
    return parallel_map(function, items, title, workers)


def _check(function: Function, bars: Bars, files: int) -> None:
    """Leave the values behind, as those of every file and function would fill the memory."""
    check(function, bars, files)


def _prepared(files: Sequence[_Input]) -> Iterator[tuple[MarketData, dict[str, Any]]]:
    """Yield each file with each choice of settings, and the words that describe that run.

    Their functions have passed the look-ahead check.
    """
    for each in files:
        stem, source, file, steps, tick_notes, tries = each
        checked = {function: function(file.bars) for function in each.functions}
        for name, rules, varied in tries:
            market, notes = inputs.check_functions(varied, file.bars, checked)
            inputs.check_length(source, file, market)
            about = {
                "name": f"{stem} {name}".strip(),
                "file": inputs.name_of(source),
                "notes": inputs.assumptions(rules, file, market) + notes + tick_notes,
                "settings": as_yaml(market),
            }
            yield inputs.market_data(file, market, steps), about


def _name(settings: Any, number: int) -> str:
    return str(Path(settings)) if isinstance(settings, str | PathLike) else f"settings {number}"


def _variants(file: BarFile, choices: dict[str, Settings], vary: Any) -> Iterator[_Variant]:
    for name, rules in choices.items():
        base = rules.market(file.symbol, file.timeframe)
        for change, varied in variants(base, vary, folder=Path(name).parent):
            inputs.check_own_signals(varied)
            yield _Variant(f"{name if len(choices) > 1 else ''} {change}".strip(), rules, varied)
