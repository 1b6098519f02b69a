"""Statistics of trades, and the verdict on a filter. No I/O."""
