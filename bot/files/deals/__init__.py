"""Another program's deals, as MetaTrader saves them, and the trades that they add up to."""
