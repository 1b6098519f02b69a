"""From bars to signals and their features, by the built-in cross or a user's functions."""
