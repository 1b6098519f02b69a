"""Trading a history on an account, with the filter and without it."""
