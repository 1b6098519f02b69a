"""Bars, quotes, symbols and accounts as plain values, and the reader for users' files."""
