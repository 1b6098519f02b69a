"""The service at full speed over a series of bars, and what came of it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bot.cli.demo_equity import WorstEquity
from bot.cli.report import PAGE
from bot.cli.simulated_levels import poll_at_levels
from bot.cli.wiring import open_home, serving
from bot.config.market import Market
from bot.config.settings import NO_LIMITS, Settings, TerminalSettings
from bot.decision.planning import spread_terms
from bot.evaluation.statistics import trade_statistics
from bot.fills.outcomes import Outcomes
from bot.fills.spreads import asks, spreads
from bot.journal.journal import Journal
from bot.journal.records import ACCEPTED, LabelRecord
from bot.live.models.model import Model
from bot.market.timeframes import DAY
from bot.ops.home import Home, HomeKind
from bot.research.backtest.halts import limit_effects
from bot.research.backtest.ledger import Halt
from bot.research.backtest.run import Backtest
from bot.research.backtest.timeline import DEFAULT_RULES, AccountRules
from bot.research.market_data import MarketData
from bot.research.summary import (
    account_summary,
    count_reasons,
    halts_summary,
    market_summary,
    model_summary,
    rules_summary,
)
from bot.sim.worlds import listing_for, replaying

_NOT_KEPT = {"undecided_share": None}  # the journal does not say which bars reached both levels


def demo_settings(settings: Settings, market: Market, home: Path, rules: AccountRules) -> Settings:
    """One market from an empty model, with nothing of the user's terminal."""
    model = market.model.model_copy(update={"pretrain_bars": 0})
    commission = market.costs.commission_per_lot or 0.0
    costs = market.costs.model_copy(update={"commission_per_lot": commission})
    return Settings(
        home=str(home),
        markets=(market.changed(model=model, costs=costs),),
        terminal=TerminalSettings(simulated=True),
        limits=rules.limits if rules.enforces_limits else NO_LIMITS,
        service=settings.service.model_copy(update={"checkpoint_seconds": 90 * DAY}),
    )


def run_demo(
    settings: Settings,
    series: MarketData,
    synthetic: bool,
    out: Path,
    on_bar: Callable[[], None],
    rules: AccountRules = DEFAULT_RULES,
) -> dict[str, Any]:
    settings = demo_settings(settings, series.market, out, rules)
    market, kind = settings.markets[0], HomeKind.DEMO
    terms, bars = series.terms, series.bars
    listing = listing_for(terms.spec, market.costs, terms.lot_value)
    spread = spreads(bars, spread_terms(market, terms))  # a file has bids only
    terminal = replaying(
        listing, market.timeframe, bars, asks(bars, spread), spread.jump, rules.balance
    )
    books, exchange = terminal.books, terminal.exchange
    books.netting, books.leverage, books.stop_out_percent = series.account
    equity, halts = WorstEquity(books, exchange.feeds[terms.spec.name]), list[Halt]()
    utc = rules.zone.to_utc(bars["time"]) if rules.limits.reset_zone != "server" else None

    def note_halt(event: Mapping[str, Any]) -> None:
        if event["event"] == "halted":
            halts.append(Halt(int(exchange.now), event["reason"]))

    with (
        Home(out).claim(kind),
        open_home(settings, terminal.exchange, kind, synthetic, [note_halt]) as store,
        serving(settings, terminal, terminal.exchange, store) as bot,
    ):
        (out / PAGE).unlink(missing_ok=True)  # an earlier demo's must not outlive its journal
        runner = bot.runners[market.model_id]
        runner.lookahead.has_passed = True  # on all the bars, by the caller
        for number in range(len(bars)):
            if utc is not None:  # the service tells the server's zone from the host's clock
                exchange.host_clock_error = utc.item(number) - exchange.monotonic()
            if not number:
                bot.step()  # a first answer about history counts only once it is repeated
            bot.step()
            equity.begin()
            poll_at_levels(bot, exchange)
            equity.see_positions()
            on_bar()
            if exchange.next_bar():
                equity.end()
        summary = _summary(series, bot.journal, runner.model, equity)
    # A backtest makes the same trades, and is quick.
    effects = limit_effects(Backtest(series, rules=rules._replace(enforces_limits=True)).filtered)
    summary["filtered"] |= halts_summary(
        effects._replace(halts=halts) if rules.enforces_limits else effects
    )
    return summary | rules_summary(rules) | {"synthetic": synthetic}


def _summary(
    series: MarketData, journal: Journal, model: Model, equity: WorstEquity
) -> dict[str, Any]:
    market = model.market
    signals = {signal.id: signal for signal in journal.signals(market.model_id)}
    labels = journal.labels(market.model_id)
    traded = [label for label in labels if label.source == "deals"]
    refused = [label for label in labels if signals[label.signal].reason == "below_threshold"]
    exits = {order.signal: order.exit_reason or "" for order in journal.orders(market.model_id)}
    scored = [signals[label.signal].probability for label in labels]
    return market_summary(market, series.bars) | {
        "signals": len(signals),
        "skipped": count_reasons(s.reason for s in signals.values() if s.reason != ACCEPTED),
        "filtered": account_summary(
            _outcomes(traded, exits), *map(np.array, (equity.at_open, equity.worst))
        )
        | _NOT_KEPT,
        "refused": asdict(trade_statistics(_outcomes(refused, {}))) | _NOT_KEPT,
        "model": model_summary(market, model.filter, scored, [label.label for label in labels])
        | {"resets": model.start.number - 1},
    }


def _outcomes(labels: list[LabelRecord], exit_reasons: dict[str, str]) -> Outcomes:
    times, results = [label.exit_time for label in labels], [label.r for label in labels]
    reasons = np.array([exit_reasons.get(label.signal, "") for label in labels], str)
    return Outcomes.of(
        entry_time=times, exit_time=times, held_until=times, r=results, exit_reason=reasons
    )
