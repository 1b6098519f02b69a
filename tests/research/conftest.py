import pytest

from bot.strategy import lookahead


@pytest.fixture
def brief_check(monkeypatch):
    """Check users' functions on fewer pieces of history, where the check is not the point."""
    monkeypatch.setattr(lookahead, "CUTS", 20)
