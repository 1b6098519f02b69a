"""The SQLite record of every signal, order and label."""
