"""The `risk` settings: a trade's size and exits, and the times at which to stay out."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bot.config.news import NewsSettings
from bot.config.section import Section
from bot.market.hours import checked_span


def _span(given: Any) -> str:
    """YAML takes `Mon-Fri: 08:00-20:00` for a key with its value."""
    if isinstance(given, dict):
        raise ValueError("should have no colon after its days, as in Mon-Thu 08:00-20:00")
    return checked_span(str(given))


def _in_order(spans: tuple[str, ...]) -> tuple[str, ...]:
    """Their order must not start a new model."""
    return tuple(sorted(set(spans)))


Hours = Annotated[str, BeforeValidator(_span)]


class RiskSettings(Section):
    percent: float = Field(0.5, gt=0, le=100)
    stop_atr: float = Field(1.5, gt=0, le=100)
    target_atr: float | None = Field(2.5, gt=0, le=100)
    trail_atr: float | None = Field(None, gt=0, le=100)
    break_even_atr: float | None = Field(None, gt=0, le=100)
    max_bars: int | None = Field(None, ge=1, le=1_000_000)
    close_on_opposite: bool = False
    max_positions: int = Field(1, ge=1)
    max_spread_atr: float = Field(0.3, gt=0)
    max_signal_age_seconds: float = Field(60.0, gt=0)
    trading_hours: tuple[Hours, ...] = ()
    flat_hours: Annotated[tuple[Hours, ...], AfterValidator(_in_order)] = ()
    news: NewsSettings | None = None

    @property
    def exits(self) -> dict[str, Any]:
        """The settings in use that move a stop or close a trade."""
        keys = ("trail_atr", "break_even_atr", "max_bars", "close_on_opposite", "flat_hours")
        return {key: getattr(self, key) for key in keys if getattr(self, key)}

    @property
    def ends_trades(self) -> bool:
        """Say whether a trade can end without coming back to its stop or its entry."""
        return bool(self.target_atr or self.exits.keys() - {"break_even_atr"})
