"""Telling a server that takes no stops on an entry order from stops that are too close."""

from bot.broker.adapter import Broker
from bot.fills.bracket import Bracket, place_bracket
from bot.market.symbols import Quote, Side, SymbolSpec

# A stops level of 0 can hide a limit of a few spreads.
_HIDDEN_LIMIT_SPREADS = 3
_FAR = 5


def nearest_stop(side: Side, quote: Quote, spec: SymbolSpec) -> float:
    """Return a stop as close to the price as a server can be expected to take."""
    spreads = _HIDDEN_LIMIT_SPREADS * (quote.ask - quote.bid)
    reach = max(spreads, spec.stops_level * spec.point) + spec.tick_size
    return place_bracket(side, quote.closing(side), reach, reach, spec.tick_size, spec.digits).stop


def without_levels(bracket: Bracket) -> Bracket:
    return bracket._replace(stop=0.0, target=0.0)


def may_be_too_close(
    broker: Broker, symbol: str, bracket: Bracket, lots: float, quote: Quote
) -> bool:
    """Say whether "invalid stops" may be about these levels, though the stops level allows them."""
    price = quote.closing(bracket.side)
    nearest = min(abs(price - bracket.stop), abs(price - bracket.target))
    if nearest < _HIDDEN_LIMIT_SPREADS * (quote.ask - quote.bid):
        return True
    spec, reach = broker.spec(symbol), min(_FAR * bracket.distance, price / 2)
    far = place_bracket(bracket.side, bracket.entry, reach, reach, spec.tick_size, spec.digits)
    return bool(broker.check_order(symbol, bracket, lots, 0)) and not broker.check_order(
        symbol, far, lots, 0
    )
