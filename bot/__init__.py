"""tradesieve: a MetaTrader 5 bot that learns which signals to refuse."""
