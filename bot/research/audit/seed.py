"""A seed for a market that follows a program, from a file of that program's trades."""

from typing import Any, NamedTuple

from bot.config.market import Market
from bot.config.settings import Settings
from bot.errors import InputError
from bot.files.bars import BarFile
from bot.files.deals.history_file import HistoryFile
from bot.files.deals.pairing import Trade
from bot.files.deals.trades import group_deals
from bot.learning.weights_file import Checkpoint, Period
from bot.ops.readable import counted
from bot.research.audit import selection
from bot.research.audit.copied import copy_trades
from bot.research.audit.following import program_in
from bot.research.audit.risk import hidden_risk
from bot.research.audit.verdicts import guessed_exits
from bot.research.inputs import check_functions
from bot.research.train import seed_of


class Program(NamedTuple):
    """One program's trades on one symbol, and the market of the settings that follows it."""

    market: Market
    trades: list[Trade]
    notes: list[str]


def followed_program(
    settings: Settings, history: HistoryFile, file: BarFile, magic: int | None, insist: bool
) -> Program:
    grouped = group_deals(history.deals, file.lot_value)
    own = selection.of_magic(grouped, magic)
    (name,) = filter(None, selection.match_symbols(own, [file.symbol], insist))
    market, chosen = program_in(settings, grouped, own, name, file)
    if not market.follows_expert:
        followed = ", ".join(each.name for each in settings.markets if each.follows_expert)
        fix = "Name with -c the settings that 'tradesieve audit' gave you."
        if followed:
            fix = f"They follow one on {followed}. Give bars of that timeframe, or use --symbol."
        raise InputError(
            f"To learn from a program's trades, {market.name} needs "
            f"'signal: {{kind: expert, magic: N}}' in the settings.\n{fix}"
        )
    if magic is None and chosen.magic not in (0, market.signal.magic):
        raise InputError(
            f"These trades have magic number {chosen.magic}, but {market.name} follows "
            f"{market.signal.magic}.\nIf that is the same program, add --magic {chosen.magic}."
        )
    notes = [*history.notes, *chosen.notes, *check_functions(market, file.bars)[1]]
    return Program(market, chosen.trades, notes)


def train_on_trades(
    program: Program, history: HistoryFile, file: BarFile, shift: float, simulated: bool
) -> tuple[Checkpoint, dict[str, Any], list[str]]:
    """Learn what each trade's copy would have made. Return the seed, its score and notes."""
    market, trades, notes = program
    if guessed := sum(trade.guessed for trade in trades):
        raise InputError(guessed_exits(guessed))
    if dependent := hidden_risk(trades, file, history, shift, market).dependent:
        raise InputError(f"{dependent}\nA filter cannot be trusted on them, so none is trained.")
    copied = copy_trades(market, trades, file, history, shift)
    if copied.fit.warning or not copied.has_result.any():
        cause = copied.fit.warning or "The bars cover no closed trade."
        raise InputError(
            f"{cause}\nGive bars of the trades' period, from {market.strategy.warm_up:,} bars "
            "before the first."
        )
    learned = copied.outcomes[copied.has_result]
    period = Period(int(learned.entry_time.min()), int(learned.exit_time.max()))
    notes = notes + copied.notes
    if left := len(trades) - len(learned) - int(copied.is_too_tight.sum()):
        which = counted(left, "trade is", "trades are")
        notes.append(f"{which} left out: still open, outside the bars, or in their warm-up.")
    return *seed_of(market, copied.examples, copied.signals.bar_time, period, simulated), notes
