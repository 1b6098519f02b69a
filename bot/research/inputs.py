"""A user's bar file, with the settings that apply to it and all that had to be assumed."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from bot.config.market import Market, Rules
from bot.config.settings import Settings
from bot.decision.planning import Terms, check_costs, spread_terms
from bot.errors import InputError
from bot.files.bars import BarFile, read_bars
from bot.files.table import Source
from bot.files.times import DateOrder
from bot.fills.spreads import missing_spreads, spreads
from bot.fills.ticks import Steps
from bot.market.account import AccountTerms
from bot.market.bars import Bars
from bot.market.hours import any_within
from bot.market.timeframes import DAY, HOUR, readable_time
from bot.research.market_data import MarketData
from bot.research.news import news_notes, news_on_bars
from bot.strategy.columns import UNNAMED, Table, column_names
from bot.strategy.functions import Function
from bot.strategy.lookahead import check


def name_of(source: Source) -> str:
    return str(source) if isinstance(source, Path) else "DataFrame"


def date_order_of(given: str | None) -> DateOrder | None:
    if given not in (None, *DateOrder):
        raise InputError(f"--date-order {given}: give dmy or mdy.")
    return DateOrder(given) if given else None


def read_bar_file(source: Source, symbol: str | None, date_order: str | None) -> BarFile:
    file = read_bars(source, symbol, date_order_of(date_order))
    try:
        Market(symbol=file.symbol, timeframe=file.timeframe)
    except ValidationError:
        raise InputError(
            f"{name_of(source)}: {file.symbol!r:.60} cannot be its symbol. Give one with --symbol."
        ) from None
    return file


def load_market(
    settings: Settings,
    source: Source,
    symbol: str | None,
    date_order: str | None,
    with_news: bool = True,
    files: int = 1,
) -> tuple[BarFile, MarketData, list[str]]:
    """Read the bars, check them and the user's functions, and note what had to be assumed.

    `files` counts those that share the look-ahead check.
    """
    file = read_bar_file(source, symbol, date_order)
    market = settings.market(file.symbol, file.timeframe)
    if not with_news:
        market = market.changed(risk=market.risk.model_copy(update={"news": None}))
    notes = assumptions(settings, file, market)
    checked = {each: check(each, file.bars, files) for each in market.strategy.functions}
    market, own_notes = check_functions(market, file.bars, checked)
    return file, market_data(file, market), notes + own_notes


def check_own_signals(market: Market) -> None:
    """Refuse a market whose signals cannot be found in bars."""
    if market.follows_expert:
        raise InputError(
            f"{market.name} follows an Expert Advisor (signal.kind: expert), so bars alone do not "
            "show its trades.\nTest it on a history of them, with 'tradesieve audit TRADES BARS'."
        )


def check_length(source: Source, file: BarFile, market: Market) -> None:
    if len(file.bars) < (least := market.strategy.warm_up + 2):
        raise InputError(
            f"{name_of(source)}: {len(file.bars):,} bars are too few, as the first {least - 2:,} "
            "only warm the indicators up. Export a longer period."
        )


def market_data(file: BarFile, market: Market, steps: Steps | None = None) -> MarketData:
    """Put bars on their broker's terms, and refuse any cost that cannot be right."""
    costs, given, terms = market.costs, file.spec_file, _terms(file, market)
    if file.unknown_point and (costs.spread_points or costs.swap_points or costs.slippage_points):
        raise InputError(file.unknown_point)
    check_costs(market, terms, float(file.bars["close"][-1]))
    market, news = news_on_bars(file, market)
    account = (given and given.account) or AccountTerms()
    return MarketData(market, terms, file.bars, steps, account, news)


def _terms(file: BarFile, market: Market) -> Terms:
    ticks = file.spec_file.tick_spreads if file.spec_file else None
    return Terms(file.spec, file.lot_value, market.costs.commission_per_lot or 0.0, ticks)


def check_functions(
    market: Market, bars: Bars, checked: dict[Function, Table] | None = None
) -> tuple[Market, list[str]]:
    """Refuse functions that cannot be trusted on `bars`, and note where they have no value.

    Returns the market as its strategy's columns make it. `checked` remembers the functions already
    checked on the same bars.
    """
    checked, strategy, notes = {} if checked is None else checked, market.strategy, []
    for function in strategy.functions:
        if function not in checked:
            checked[function] = check(function, bars)
        if gaps := int(np.isnan(checked[function].get(UNNAMED, [])[strategy.warm_up :]).sum()):
            notes.append(
                f"{function} returns NaN on {gaps:,} bars, which therefore give no signal."
            )
        if function.code.holds_data:
            notes.append(
                f"{function} uses data from outside its bars, which the look-ahead check "
                "cannot test. If that data knows later prices, these results are false."
            )
    if strategy.entries:
        strategy.check_table(checked[strategy.entries], bars)
        market = market.with_columns(column_names(checked[strategy.entries]))
    return market, notes


def assumptions(settings: Settings, file: BarFile, market: Market) -> list[str]:
    notes, costs = list(file.notes), market.costs
    if settings.market(file.symbol, file.timeframe) not in settings.markets and (
        own := [listed.name for listed in settings.markets if _overrides(listed, settings)]
    ):
        notes.append(
            f"'markets' does not list {market.name}, so the settings of {', '.join(own)} are not "
            "used. If this is one of them, give --symbol."
        )
    notes += _spread_notes(file, market)
    notes += _flat_hours_notes(file, market)
    notes += news_notes(file, market)
    if market.risk.max_positions > 1 and not (file.spec_file and file.spec_file.account):
        notes.append(
            "The account is taken to allow several positions in a symbol (hedging). For a netting "
            "account, set risk.max_positions: 1."
        )
    unknown = ["commission"] if costs.commission_per_lot is None else []
    if file.spec_assumed and costs.swap_points is None:
        unknown.append("swap")
    if unknown:
        notes.append(f"No {' or '.join(unknown)} is charged: set 'costs' to your broker's.")
    return notes


def _spread_notes(file: BarFile, market: Market) -> Iterator[str]:
    terms, spec = spread_terms(market, _terms(file, market)), file.spec
    if terms.usual_points is not None:
        if terms.usual_points and file.spec_assumed:
            yield (
                f"costs.spread_points is {terms.usual_points * spec.point:.{spec.digits}f} in "
                f"price, as a point is taken to be {spec.point:.{spec.digits}f}."
            )
    elif missing := int(missing_spreads(file.bars, terms).sum()):
        yield f"The {missing:,} bars with no spread are charged one basis point of their price."
    elif free := int((file.bars["spread"] == 0).sum()):
        yield (
            f"The spread is 0 on {free / len(file.bars):.0%} of the bars, as on a raw-spread "
            "account. Such accounts charge commission."
        )
    usual = spreads(file.bars, terms).open / spec.point
    hours = file.bars["time"] % DAY // HOUR
    by_hour = np.bincount(hours, usual) / np.maximum(np.bincount(hours), 1)
    typical = float(np.partition(usual, len(usual) // 2)[len(usual) // 2])
    if by_hour.max() > 1.25 * typical + 1:
        source = "measured on the broker's ticks" if terms.from_ticks else "estimated from the bars"
        yield (
            f"The spread charged is usually {typical:,.0f} points, and {by_hour.max():,.0f} on "
            f"average at {by_hour.argmax():02}:00, {source}."
        )


def _flat_hours_notes(file: BarFile, market: Market) -> Iterator[str]:
    hours, opens = market.risk.flat_hours, file.bars["time"]
    if not hours:
        return
    ends = opens + market.timeframe.seconds
    is_shut = (opens[1:] > ends[:-1]) & any_within(hours, ends[:-1], opens[1:] - 1)
    if len(missed := np.flatnonzero(is_shut & ~any_within(hours, opens, ends - 1)[:-1])):
        yield (
            f"The market had already shut when flat_hours began, {len(missed):,} times, last on "
            f"{readable_time(ends[missed[-1]])}. Trades were then held until it opened again."
        )


def _overrides(market: Market, settings: Settings) -> bool:
    sections = set(Rules.model_fields)
    return market.model_dump(include=sections) != settings.model_dump(include=sections)
