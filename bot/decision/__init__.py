"""From a signal to an order, or to the reason for none. No I/O."""
