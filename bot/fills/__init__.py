"""What a trade comes to on bars or ticks: its entry, exit, costs and result in R. No I/O."""
