"""Finds the models that are stored under a digest of their function's text, not of its meaning.

Such a model keeps its name. The first start that finds it records which code that name stands
for, so that a reformat still leads to it, and an edit to an imported module no longer does. The
record is in both the journal and the weights folder, as either alone can bring a model back.
"""

import json
from contextlib import suppress

from bot.config.market import Market
from bot.config.settings import Settings
from bot.journal.journal import Journal
from bot.ops.home import Home
from bot.strategy.functions import Code

_NOTE = "older_names"


def with_older_names(settings: Settings, journal: Journal | None) -> Settings:
    """Return the settings in which each market's `model_id` is the one that its home uses."""
    home = Home(settings.home_path)
    markets = tuple(with_older_name(market, home, journal) for market in settings.markets)
    return settings.model_copy(update={"markets": markets})


def with_older_name(market: Market, home: Home, journal: Journal | None) -> Market:
    def is_stored(model: str) -> bool:
        return bool(journal and journal.model(model)) or home.weights(model).exists()

    def renamed(code: Code) -> Code:
        is_free = code.text_digest and code.text_digest not in names.values()
        return code.named(names.get(code.digest, code.text_digest if is_free else code.digest))

    if not market.strategy.functions:
        return market
    names, older = _recorded(home, journal), market.model_dump()
    for section in (older["signal"], *older["features"]["extra"]):
        if section.get("function"):
            section["function"] = renamed(section["function"])
    candidate = Market.model_validate(older)
    if journal and journal.model(candidate.model_id):
        return candidate
    return candidate if is_stored(candidate.model_id) and not is_stored(market.model_id) else market


def keep_older_names(settings: Settings, journal: Journal) -> Settings:
    """Do as `with_older_names`, and record the names found. The caller has claimed the home."""
    home, found = Home(settings.home_path), with_older_names(settings, journal)
    names = _recorded(home, journal)
    for market, stored in zip(settings.markets, found.markets, strict=True):
        for new, old in zip(market.strategy.functions, stored.strategy.functions, strict=True):
            if new.code.digest != old.code.digest:
                names[new.code.digest] = old.code.digest
    if names != (journal.note(_NOTE) or {}):
        journal.set_note(_NOTE, names)
    if names != _recorded(home, None):
        with suppress(OSError):  # the journal has them, and the next start tries again
            home.weights(_NOTE).write_text(json.dumps(names), encoding="utf-8")
    return found


def _recorded(home: Home, journal: Journal | None) -> dict[str, str]:
    """Return the older digest for each digest of meaning."""
    names: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        names |= json.loads(home.weights(_NOTE).read_bytes())
    return names | ((journal and journal.note(_NOTE)) or {})
