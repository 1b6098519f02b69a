"""What would keep any account from a trade, such as the hour or the spread."""

from bot.config.market import RiskSettings
from bot.decision.guards import GUARDS, Situation
from bot.decision.planning import Terms
from bot.fills.bracket import Bracket
from bot.learning.gate import Skip
from bot.market.account import Account
from bot.market.symbols import Quote, SymbolSpec

_ANY_ACCOUNT = Account(0, "", "demo", "", netting=False, balance=0.0, equity=0.0, free_margin=0.0)


def market_refusal(
    risk: RiskSettings, spec: SymbolSpec, quote: Quote, bracket: Bracket, atr: float
) -> Skip | None:
    """Put a fresh signal to the guards, on an account that holds nothing."""
    terms = Terms(spec, spec.contract_size, 0.0)
    situation = Situation(risk, terms, _ANY_ACCOUNT, quote, bracket, atr, quote.time, 0.0, 0.0, 0)
    return next(filter(None, (guard(situation) for guard in GUARDS)), None)
