"""The service at full speed over a series of bars, and what came of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bot.cli.report import PAGE
from bot.cli.wiring import open_service
from bot.config.market import Market
from bot.config.settings import NO_LIMITS, Settings, TerminalSettings
from bot.decision.planning import spread_terms
from bot.fills.spreads import asks, spreads
from bot.journal.journal import Journal
from bot.journal.records import ACCEPTED
from bot.learning.metrics import max_drawdown_percent, score_model, score_trades
from bot.live.models.model import Model
from bot.market.timeframes import DAY, iso
from bot.ops.home import Home, HomeKind
from bot.research.course import MarketData
from bot.sim.worlds import listing_for, replaying


def demo_settings(settings: Settings, market: Market, home: Path) -> Settings:
    """One market from an empty model, with no limits and nothing of the user's terminal."""
    fresh = market.model_dump()
    fresh["model"]["pretrain_bars"] = 0
    fresh["costs"]["commission_per_lot"] = market.costs.commission_per_lot or 0.0
    return Settings(
        home=str(home),
        markets=(Market.model_validate(fresh),),
        terminal=TerminalSettings(simulated=True),
        limits=NO_LIMITS,
        service=settings.service.model_copy(update={"checkpoint_seconds": 90 * DAY}),
    )


def replay(
    settings: Settings, series: MarketData, synthetic: bool, out: Path, on_bar: Callable[[], None]
) -> dict[str, Any]:
    settings = demo_settings(settings, series.market, out)
    market, kind = settings.markets[0], HomeKind.DEMO
    terms, bars = series.terms, series.bars
    listing = listing_for(terms.spec, market.costs, terms.lot_value)
    spread = spreads(bars, spread_terms(market, terms))  # a file has bids only
    terminal = replaying(listing, market.timeframe, bars, asks(bars, spread), spread.jump)
    books = terminal.books
    books.netting, books.leverage, books.stop_out_percent = series.account
    equity = [books.equity]
    with (
        Home(out).claim(kind),
        open_service(settings, terminal, terminal.exchange, kind, synthetic) as bot,
    ):
        (out / PAGE).unlink(missing_ok=True)  # an earlier demo's must not outlive its journal
        runner = bot.runners[market.model_id]
        runner.lookahead.has_passed = True  # on all the bars, by the caller
        bot.step()  # a first answer about history counts only once it is repeated
        while True:
            bot.step()
            equity.append(books.equity)
            on_bar()
            if not terminal.exchange.next_bar():
                break
        return _summary(series, bot.journal, runner.model, equity) | {"synthetic": synthetic}


def _summary(
    series: MarketData, journal: Journal, model: Model, equity: list[float]
) -> dict[str, Any]:
    market = model.market
    signals = {signal.id: signal for signal in journal.signals(market.model_id)}
    labels = journal.labels(market.model_id)
    traded = [label.r for label in labels if label.source == "deals"]
    refused = [label.r for label in labels if signals[label.signal].reason == "below_threshold"]
    scored = [signals[label.signal].probability for label in labels]
    return {
        "symbol": market.symbol,
        "timeframe": market.timeframe,
        "from": iso(series.bars["time"][0]),
        "to": iso(series.bars["time"][-1]),
        "bars": len(series.bars),
        "signals": len(signals),
        "skipped": dict(
            Counter(s.reason for s in signals.values() if s.reason != ACCEPTED).most_common()
        ),
        "filtered": asdict(score_trades(traded))
        | {"max_drawdown_percent": max_drawdown_percent(equity), "final_equity": equity[-1]},
        "refused": asdict(score_trades(refused)),
        "model": asdict(score_model(scored, [label.label > 0 for label in labels]))
        | {"kind": market.model.kind, "weights": model.weights},
    }
