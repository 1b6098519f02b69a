"""Another program's deals, as MetaTrader saves them, and the trades that they add up to."""

from bot.market.deals.history import read_deals
from bot.market.deals.pairing import Trade
from bot.market.deals.trades import TradeHistory, group_deals

__all__ = ["Trade", "TradeHistory", "group_deals", "read_deals"]
