"""From bars to signals, features, brackets, outcomes and lots. No I/O."""
