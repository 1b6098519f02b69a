"""A simulated terminal with the MetaTrader5 API, and a generated market to feed it."""
