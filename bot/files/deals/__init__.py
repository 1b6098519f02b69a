"""Another program's deals, as MetaTrader saves them, and the trades that they add up to."""

from bot.files.deals.pairing import Trade
from bot.files.deals.reading import read_deals
from bot.files.deals.trades import TradeHistory, group_deals

__all__ = ["Trade", "TradeHistory", "group_deals", "read_deals"]
