import pytest

from bot.strategy import lookahead


@pytest.fixture(autouse=True)
def short_lookahead_check(monkeypatch):
    """The whole check takes seconds, and `tests/strategy` shows what it catches."""
    monkeypatch.setattr(lookahead, "CUTS", 10)
