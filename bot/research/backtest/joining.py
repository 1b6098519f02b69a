"""What bar files must agree on to be traded on one account."""

from collections.abc import Sequence

from bot.config.settings import Settings
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.market.timeframes import iso
from bot.market.zones import USUAL_SERVER, Zone, parse_zone
from bot.research.market_data import MarketData
from bot.research.news import shown_zone

_LEAST_SHARED = 0.9  # of the whole period, for files to pass without a note


def acting_order(
    settings: Settings, datas: Sequence[MarketData], names: Sequence[str]
) -> list[int]:
    """Put the markets in the service's order if the settings list them all, or else leave them.

    `names` are those of their files.
    """
    markets = [data.market.name.upper() for data in datas]
    for number, market in enumerate(markets):
        if (first := markets.index(market)) < number:
            raise InputError(
                f"{names[first]} and {names[number]} both hold {datas[number].market.name}, and an "
                "account trades each market once. Leave one out, or join them into one file."
            )
    listed, order = [market.name.upper() for market in settings.markets], [*range(len(datas))]
    return (
        sorted(order, key=lambda n: listed.index(markets[n])) if {*markets} <= {*listed} else order
    )


def on_one_account(
    files: Sequence[BarFile], datas: Sequence[MarketData]
) -> tuple[list[MarketData], list[str]]:
    """Give all the markets the strictest terms in any spec file. Leverage stays each symbol's."""
    given = [terms for file in files if (terms := file.spec_file and file.spec_file.account)]
    if not given:
        return [*datas], []
    netting = any(terms.netting for terms in given)
    stop_out = max(terms.stop_out_percent for terms in given)
    notes = []
    if len({(terms.netting, terms.stop_out_percent) for terms in given}) > 1:
        notes.append(
            "The spec files come from different accounts. The strictest terms are used: "
            f"{'netting' if netting else 'hedging'}, with a stop-out at {stop_out:g}%."
        )
    accounts = (data.account._replace(netting=netting, stop_out_percent=stop_out) for data in datas)
    return [d._replace(account=terms) for d, terms in zip(datas, accounts, strict=True)], notes


def period_notes(datas: Sequence[MarketData]) -> list[str]:
    """Warn if for much of the run some market has no bars."""
    starts, ends = ([int(data.bars["time"][at]) for data in datas] for at in (0, -1))
    since, until = max(starts), min(ends)
    slack = (1 - _LEAST_SHARED) * (max(ends) - min(starts))
    late, early = since - min(starts), max(ends) - until
    if late + early <= slack:
        return []
    causes = [
        f"{datas[times.index(time)].market.name} {verb} on {iso(time)[:10]}"
        for times, time, verb, missing in (
            (starts, since, "starts", late),
            (ends, until, "ends", early),
        )
        if missing > slack / 2
    ]
    share = (until - since) / (max(ends) - min(starts))
    together = (
        f"trade together for only {share:.0%} of the time"
        if share > 0
        else "never all trade together"
    )
    return [
        f"The files cover different periods: {' and '.join(causes)}. So the markets {together}."
    ]


def zone_of(
    settings: Settings, files: Sequence[BarFile], datas: Sequence[MarketData]
) -> tuple[Zone, list[str]]:
    """Find the bars' time zone, if the limits' days begin by another."""
    if (reset_zone := settings.limits.reset_zone) == "server":
        return USUAL_SERVER, []
    for data in datas:
        if (news := data.market.risk.news) and news.bars_zone:
            return parse_zone(news.bars_zone), []
    zone = next(filter(None, map(shown_zone, files)), None)
    why = "as their weeks show" if zone else "like most MT5 servers, as they do not show it"
    zone = zone or USUAL_SERVER
    return zone, [
        f"Days begin by the time in {reset_zone}. The bars are taken to be in {zone}, {why}."
    ]
