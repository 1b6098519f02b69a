"""Checks of a terminal, its account and its symbols, and of what the bot assumes of them."""
