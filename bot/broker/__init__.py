"""The one adapter that speaks the MetaTrader5 API."""
