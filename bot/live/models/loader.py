"""Gives a market its model at start-up: the stored one, or a new one pre-trained on history."""

from dataclasses import asdict, dataclass, replace
from functools import partial

from bot.config.market import Market
from bot.decision.planning import Terms, check_costs
from bot.execution.pricing import Pricer
from bot.execution.session import Session
from bot.fills.spreads import is_raw_spread
from bot.live.exits.rules import keep_source
from bot.live.expert.pretraining import pretrain_on_trades
from bot.live.feed.closed_bars import ClosedBars, History
from bot.live.feed.recent_costs import RecentCosts
from bot.live.functions.lookahead_check import LookaheadCheck
from bot.live.models.expectations import log_expectations
from bot.live.models.model import Model
from bot.live.models.pretraining import find_seed, pretrain
from bot.live.models.relearning import relearn
from bot.live.models.repricing import reprice
from bot.live.models.store import ModelStore
from bot.market.account import Account
from bot.market.symbols import Quote
from bot.strategy.functions import FunctionError, StillRunningError

_LOOK_AGAIN_SECONDS = 10


@dataclass
class ModelLoader:
    bars: ClosedBars
    session: Session
    store: ModelStore
    lookahead: LookaheadCheck
    is_retired: bool
    _has_loaded: bool = False
    _in_use: History | None = None  # the bars of a pre-training whose function has yet to return
    _short_from: int | None = None  # the oldest bar of a pre-training that got too few
    _look_again_at: float = 0.0

    @property
    def market(self) -> Market:
        return self.lookahead.market

    def load_if_due(self, account: Account, quote: Quote) -> tuple[Model, RecentCosts] | None:
        """Return the model once it is ready, and again if more history has made a better one."""
        if not (self._has_more_history() if self._has_loaded else self.lookahead.advance()):
            return None
        market, store, broker = self.market, self.store, self.session.broker
        terms = Pricer(broker, store.journal, market, account, quote).terms()
        terms = replace(terms, is_raw=is_raw_spread(quote.bid, quote.ask))
        check_costs(market, terms, quote.bid)
        relearn(store, market, terms)
        reprice(store, market, terms, quote.bid)
        model = (not self._has_loaded and store.load(market)) or self._pretrain(terms)
        if model is None:
            return None
        if not self.is_retired:
            keep_source(store.journal, market)
            log_expectations(store.journal, store.logs, model, terms, quote.bid)
        store.journal.set_note(f"spec {market.symbol}", asdict(terms.spec))  # for the report
        store.save_if_changed(model)
        self._has_loaded = True
        return model, RecentCosts(broker, market, terms)

    def _has_more_history(self) -> bool:
        """Say whether a download that seemed finished has gone on, before the first live signal."""
        if self._in_use:
            return True
        if self._short_from is None or self.session.host.monotonic() < self._look_again_at:
            return False
        self._look_again_at = self.session.host.monotonic() + _LOOK_AGAIN_SECONDS
        if not self.store.journal.is_only_pretrained(self.market.model_id):
            self._short_from = None
            return False
        return self.bars.oldest(self.market.model.pretrain_bars) < self._short_from

    def _pretrain(self, terms: Terms) -> Model | None:
        market, wanted = self.market, self.market.model.pretrain_bars
        seed = None if self._has_loaded else find_seed(self.store, self.session, market)
        history, self._in_use = self._in_use or self.bars.newest(max(wanted, 1) + 1), None
        if history is None:
            return None
        try:
            learn = partial(pretrain_on_trades, self.session.broker)
            model = (learn if market.follows_expert else pretrain)(
                self.store, market, terms, history, seed
            )
        except StillRunningError:
            self._in_use = history
            raise
        except FunctionError as error:
            self._short_from = None
            if not self._has_loaded:  # a model that is in use goes on with the history it had
                self.lookahead.refuse(error)
            return None
        is_short = len(history.bars) < wanted and not history.is_capped
        self._short_from, self._look_again_at = history.oldest if is_short else None, 0.0
        return model
