"""Backtests, validation and the synthetic experiments."""
