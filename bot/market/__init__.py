"""Bars, quotes, symbols and accounts as plain values."""
