"""A followed market's first lessons, from the program's trades in the account's history."""

from bot.broker.adapter import Broker
from bot.config.market import Market
from bot.decision.planning import Terms, spread_terms
from bot.fills.prices import Prices
from bot.journal.records import SignalRecord
from bot.learning.weights_file import Checkpoint
from bot.live.expert.copy_shadows import with_result
from bot.live.expert.program import deals_by_position, program_entries
from bot.live.feed.closed_bars import History
from bot.live.models.model import Model
from bot.live.models.pretraining import Past, create_model, log_seed
from bot.live.models.store import ModelStore
from bot.market.spacing import longer_bars
from bot.research.copies import past_copies


def pretrain_on_trades(
    broker: Broker,
    store: ModelStore,
    market: Market,
    terms: Terms,
    closed: History,
    seed: Checkpoint | None,
) -> Model:
    """Create a model from the entries in the closed bars. A `seed` learns those after its own."""
    journal, asked, magic = store.journal, market.model.pretrain_bars, market.signal.magic
    newest = int(closed.bars["time"][-1]) if len(closed.bars) else closed.forming - 1
    bars = closed.bars[-asked:] if asked else closed.bars[:0]
    bars = bars[~longer_bars(bars["time"], market.timeframe)]
    after = seed.last_bar if seed else -1
    account = broker.real.account().key
    history = broker.real.deals_with_levels(bars["time"][0]) if len(bars) else []
    deals = deals_by_position(history, market.symbol)
    entries = program_entries(deals, magic)
    past = None
    if entries:
        prices = Prices(bars, spread_terms(market, terms))
        found = past_copies(market, terms, bars, prices, [each.trade for each in entries])
        rows = (found.signals.bar_time > after) & ~found.is_too_tight
        past = Past(found.signals, found.plans, found.outcomes, found.examples).only(rows)
        entries = [entries[row] for row in found.rows[rows].tolist()]

    def add_signal(row: int, signal: SignalRecord) -> str:
        signal, position = entries[row].records(signal, account)
        if not entries[row].trade.share_left:
            own = deals[position.position_id]
            position = with_result(position, own, signal.plan, terms.lot_value)
        journal.add_signal(signal)
        journal.add_program_position(position)
        return signal.id

    model = create_model(journal, market, seed, bars, max(newest, after), past, add_signal)
    if seed and seed.trained_on:
        log_seed(store.logs, model, seed, seed.trained_on)
    else:
        message = (
            f"{market.name}: the account has {len(entries):,} trades with magic number {magic} in "
            f"the last {len(bars):,} bars, which gave {model.labels:,} labels."
        )
        counts = {"bars": len(bars), "bars_asked": asked, "labels": model.labels}
        store.logs.info("pretrained", message, **market.log_fields, **counts)
    return model
