"""What the service reads of a market from the terminal: quotes, closed bars and costs."""
