"""`tradesieve.walkforward`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from bot.api import arguments
from bot.api.arguments import FileOrFrame, FileOrMapping, source_of, whole_number
from bot.api.results import Result
from bot.api.text import study_text
from bot.config.loading import load_settings
from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.report.page import check_destination, write_page
from bot.research import inputs
from bot.research.parallel import cluster_map, parallel_map
from bot.research.walkforward.protocol import Protocol
from bot.research.walkforward.run import Job, Study, walk_forward
from bot.research.walkforward.variants import as_yaml, variants
from bot.strategy.columns import Table
from bot.strategy.functions import Function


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
    """Judge whether the filter works on each market, on months that it had not seen.

    Several markets are a list, or a mapping from symbol to bars. `train`, `validate` and `forward`
    are in months. Each of the `settings` is tried with every combination in `vary`, such as
    `{"gate.margin": [0, 0.02]}`, and `tried` counts earlier runs. `out` names an HTML report.
    """
    protocol = Protocol(
        train=whole_number("train", train, 1, 1200),
        validate=whole_number("validate", validate, 0, 1200),
        forward=whole_number("forward", forward, 1, 1200),
        fresh=bool(fresh),
    )
    tried = whole_number("tried", tried, 0, 10**9)
    workers = None if workers is None else whole_number("workers", workers, 1, 10**9)
    markets = _markets(bars, symbol)
    finer = [None] * len(markets) if ticks is None else _list(ticks)
    if fresh and not validate:
        raise InputError("--fresh chooses its threshold on the validation block: set --validate.")
    if len(finer) != len(markets):
        raise InputError(f"Give --ticks once for each of the {len(markets)} bar files, in order.")
    if out:
        check_destination(Path(out))
    choices = {
        _name(each, n): load_settings(each, strategy) for n, each in enumerate(_list(settings), 1)
    } or {"": load_settings(None, strategy)}

    # Read everything here, so that bad input stops the run early and workers need no files.
    runs, about, stems = [], [], Counter[str]()
    for (its_symbol, given), tick_source in zip(markets, finer, strict=True):
        file = inputs.read_bar_file(source := source_of(given), its_symbol, date_order)
        where = inputs.name_of(source)
        if not protocol.folds(int(file.bars["time"][0]), int(file.bars["time"][-1])):
            raise InputError(
                f"{where}: the bars end within the {train + validate} full months of training "
                "and validation. Export a longer period, or shorten --train."
            )
        steps, tick_notes = arguments.steps_of(tick_source, file, date_order)
        stem = source.stem if isinstance(source, Path) else f"{file.symbol}_{file.timeframe}"
        stems[stem] += 1
        stem += f" ({stems[stem]})" if stems[stem] > 1 else ""
        for words, market, notes in _variants(file, choices, vary or ()):
            inputs.check_length(source, file, market)
            runs.append(inputs.market_data(file, market, steps))
            named = {"name": " ".join(filter(None, [stem, *words])), "file": where}
            about.append(named | {"notes": notes + tick_notes, "settings": as_yaml(market)})

    jobs = [Job(history, protocol, len(runs) + tried) for history in runs]
    studies = _run(jobs, "Walking forward" if progress else "", workers, scheduler)
    for study, described in zip(studies, about, strict=True):
        study.result.update(described)
    if out:
        from bot.report.walkforward import study_page

        write_page(Path(out), study_page("Walk-forward", protocol.description, studies))
    results = [study.result for study in studies]
    summary = {"protocol": asdict(protocol), "markets": results}
    return Result(summary, study_text(protocol.description, results))


def _run(jobs: list[Job], title: str, workers: int | None, scheduler: str | None) -> list[Study]:
    if not all(f.code.can_be_sent for job in jobs for f in job.data.market.strategy.functions):
        workers, scheduler = 1, None
    if scheduler:
        return cluster_map(walk_forward, jobs, title, scheduler)
    return parallel_map(walk_forward, jobs, title, workers)


def _markets(bars: Any, symbol: str | None) -> list[tuple[str | None, Any]]:
    markets = [*bars.items()] if isinstance(bars, Mapping) else [(symbol, b) for b in _list(bars)]
    if not markets:
        raise InputError("Give the bars of at least one market.")
    if symbol and len({getattr(b, "attrs", {}).get("symbol") for _, b in markets} - {None}) > 1:
        raise InputError("The DataFrames are of different symbols. Leave symbol= out.")
    return markets


def _list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _name(settings: Any, number: int) -> str:
    return str(Path(settings)) if isinstance(settings, str | PathLike) else f"settings {number}"


def _variants(
    file: BarFile, choices: dict[str, Settings], vary: Any
) -> Iterator[tuple[list[str], Market, list[str]]]:
    """Yield each market to try on the file, after the words that tell it apart, with its notes."""
    checked: dict[Function, Table] = {}
    for name, rules in choices.items():
        base = rules.market(file.symbol, file.timeframe)
        for change, varied in variants(base, vary, folder=Path(name).parent):
            market, notes = inputs.check_functions(varied, file.bars, checked)
            notes = inputs.assumptions(rules, file, market) + notes
            yield [name if len(choices) > 1 else "", change], market, notes
