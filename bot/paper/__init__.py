"""The dry run's paper account, which trades on a real terminal's prices and sends nothing."""
