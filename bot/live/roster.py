"""The service's traders: starting each one, and saving its model."""

from contextlib import suppress
from dataclasses import asdict, replace

from bot.config.market import Market
from bot.decision.planning import check_costs
from bot.errors import TerminalError
from bot.execution.context import Context
from bot.execution.entries import Entries
from bot.execution.pricing import current_terms
from bot.fills.spreads import is_raw_spread
from bot.journal.records import OrderRecord
from bot.live.closed_bars import Closed, ClosedBars
from bot.live.expectations import outlook
from bot.live.function_check import Vetting
from bot.live.function_runner import FunctionRunner
from bot.live.models.labelling import check_health
from bot.live.models.model import Model
from bot.live.models.pretraining import pretrain
from bot.live.models.recovery import find_seed, recover_model, reset_model, save_model
from bot.live.models.repricing import reprice
from bot.live.recent_costs import RecentCosts
from bot.live.trader import Trader
from bot.market.account import Account
from bot.market.symbols import Quote
from bot.market.timeframes import iso
from bot.strategy.functions import FunctionError, StillRunningError

_BEHIND_SECONDS = 60
_LOOK_AGAIN_SECONDS = 10


class Roster:
    """`markets` also holds those that have left the settings with labels still to come."""

    def __init__(self, context: Context, entries: Entries) -> None:
        self._context, self._entries = context, entries
        self.markets = {market.model_id: market for market in context.settings.markets}
        self._retired = set(context.journal.models_with_pending_signals()) - set(self.markets)
        for model in sorted(self._retired):
            self.markets[model] = Market.model_validate(context.journal.starts(model)[-1].settings)
        self._histories = {model: ClosedBars(context, m) for model, m in self.markets.items()}
        self.vetting = Vetting(context)
        self.traders: dict[str, Trader] = {}
        self._saved: dict[str, tuple[int, int]] = {}
        self._behind_since: dict[str, tuple[float, float]] = {}  # by the host and by the quotes
        self._short: dict[str, tuple[int, float]] = {}  # oldest bar learned, and when to look again
        self.resets: dict[str, int] = {}  # the models to reset, each with its request
        self._pretraining: dict[str, Closed] = {}  # the bars, while a function is at work on them
        self._runner = FunctionRunner(context.session.host, context.logs, context.settings.service)

    @property
    def has_function_trouble(self) -> bool:
        """Say whether a market's own functions are refused, failing or not returning."""
        failing = any(trader.is_failing for trader in self.traders.values())
        return failing or bool(self.vetting.refused or self._runner.slow)

    def drop_if_retired(self, model: str) -> bool:
        is_retired = model in self._retired
        if is_retired:
            self._retired.remove(model)
            self.markets.pop(model)
            self.traders.pop(model, None)
        return is_retired

    def poll(
        self, market: Market, account: Account, quote: Quote, closed: list[OrderRecord]
    ) -> None:
        """Raises `TerminalError` once the market has been behind its quotes for a while."""
        if market.model_id in self._retired or not market.strategy.functions:
            self._poll(market, account, quote, closed)
            return
        with self._runner.calls_of(market.name), suppress(StillRunningError):
            self._poll(market, account, quote, closed)

    def _poll(
        self, market: Market, account: Account, quote: Quote, closed: list[OrderRecord]
    ) -> None:
        model, now = market.model_id, self._context.session.host.monotonic()
        if model not in self.traders and not self.vetting.passes(market, self._histories[model]):
            return
        is_starting = model not in self.traders or model in self._pretraining
        if is_starting or self._has_more_history(market, now):
            try:
                self._start(market, account, quote)
            except FunctionError as error:
                self._short.pop(model, None)
                if model not in self.traders:  # one that is goes on with the history it had
                    self.vetting.refuse(market, error)
                    return
        trader = self.traders.get(model)
        if trader and model in self.resets:
            reset_model(self._context, trader.model, "you asked", self.resets[model])
            del self.resets[model]
        if trader and trader.poll(account, quote, [o for o in closed if o.model == model]):
            self._behind_since.pop(model, None)
            return
        since, quoted = self._behind_since.setdefault(model, (now, quote.time))
        if min(now - since, quote.time - quoted) > _BEHIND_SECONDS:
            raise TerminalError(f"{market.name} is still catching up on its bars.")

    def _has_more_history(self, market: Market, now: float) -> bool:
        """Say whether a download that seemed finished has gone on, before the first live signal."""
        model = market.model_id
        if model not in self._short or now < self._short[model][1]:
            return False
        self._short[model] = (oldest := self._short[model][0], now + _LOOK_AGAIN_SECONDS)
        if not self._context.journal.is_only_pretrained(model):
            del self._short[model]
            return False
        return self._histories[model].oldest(market.model.pretrain_bars) < oldest

    def _start(self, market: Market, account: Account, quote: Quote) -> None:
        context, history = self._context, self._histories[market.model_id]
        terms = current_terms(context.broker, context.journal, market, account, quote)
        terms = replace(terms, is_raw=is_raw_spread(quote.bid, quote.ask))
        check_costs(market, terms, quote.bid)
        reprice(context, market, terms, quote.bid)
        model = None if market.model_id in self.traders else recover_model(context, market)
        if model is None:
            seed = None if market.model_id in self.traders else find_seed(context, market)
            closed = self._pretraining.pop(market.model_id, None)
            closed = closed or history.newest(max(market.model.pretrain_bars, 1) + 1)
            if closed is None:
                return
            try:
                model = pretrain(context, market, terms, closed, seed)
            except StillRunningError:
                self._pretraining[market.model_id] = closed
                raise
            self._short.pop(market.model_id, None)
            if len(closed.bars) < market.model.pretrain_bars and not closed.is_capped:
                self._short[market.model_id] = (closed.oldest, 0.0)
        entries = None if market.model_id in self._retired else self._entries
        if entries:
            expected = outlook(context.journal, model, terms, quote.bid)
            context.logs.info(
                "market_ready",
                f"{market.name}: {expected.describe(market.gate.min_labels)}",
                symbol=market.symbol,
                timeframe=market.timeframe,
                model=market.model_id,
                **asdict(expected),
            )
        context.journal.set_note(f"spec {market.symbol}", asdict(terms.spec))  # for the report
        costs = RecentCosts(context.broker, market, terms)
        trader = Trader(context, model, market.strategy, history, costs, entries)
        self.traders[market.model_id] = trader
        self._save(model)

    def check_models(self) -> None:
        for trader in self.traders.values():
            check_health(self._context, trader.model)

    def record_bars(self) -> None:
        """Write the handled bars in one go, after every market's order is out.

        None of them holds a signal that is not in the journal, so losing them costs nothing.
        """
        context = self._context
        traders = [trader for trader in self.traders.values() if trader.handled]
        if not traders:
            return
        with context.journal.transaction():
            for trader in traders:
                context.journal.add_bars(trader.market.name, trader.handled)
                context.journal.set_last_bar(trader.market.model_id, trader.model.last_bar)
        for trader in traders:
            market, bars, trader.handled = trader.market, trader.handled, []
            for time, _, _, _, close, *_ in () if market.model_id in self._retired else bars:
                context.logs.info(
                    "bar_closed",
                    f"{market.name} {iso(time)[:16].replace('T', ' ')} closed at {close:.10g}",
                    symbol=market.symbol,
                    timeframe=market.timeframe,
                    bar_time=iso(time),
                )

    def checkpoint(self) -> None:
        """Save the models that have changed, and let go of retired ones that are finished."""
        for trader in self.traders.values():
            if self._saved.get(trader.market.model_id) != _progress(trader.model):
                self._save(trader.model)
        for model in self._retired - set(self._context.journal.models_with_pending_signals()):
            self.drop_if_retired(model)

    def stop(self) -> None:
        self._runner.close()
        self.save_all()

    def save_all(self) -> None:
        for trader in self.traders.values():
            self._save(trader.model)

    def _save(self, model: Model) -> None:
        if save_model(self._context, model):
            self._saved[model.start.model] = _progress(model)


def _progress(model: Model) -> tuple[int, int]:
    return model.start.number, model.labels
