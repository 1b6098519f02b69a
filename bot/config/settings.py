"""The whole settings file."""

from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import Field, ValidationError, field_validator, model_validator

from bot.config.market import ClockTime, CostSettings, Market, Rules
from bot.config.section import KeyMistakeError, Section, Text
from bot.errors import InputError
from bot.market.timeframes import Timeframe

DRY_RUN_FOLDER = "dry-run"  # in the home

Percent = Annotated[float, Field(gt=0, le=100)]


class TerminalSettings(Section):
    path: Text | None = None
    login: int | None = Field(None, gt=0, lt=2**63)
    server: Text | None = None
    allow_real_account: bool = False
    simulated: bool = False


class LimitSettings(Section):
    open_risk_percent: Percent | None = 2.0
    daily_loss_percent: Percent | None = 3.0
    drawdown_percent: Percent | None = 20.0
    reset_time: ClockTime = "00:00"
    reset_zone: str = "server"
    close_positions: bool = False

    @field_validator("reset_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name.lower() == "server":
            return "server"
        zones = {zone.lower(): zone for zone in available_timezones()}
        if name.lower() not in zones:
            raise ValueError("should be 'server' or a time zone such as UTC or Europe/Prague")
        return zones[name.lower()]


NO_LIMITS = LimitSettings(open_risk_percent=None, daily_loss_percent=None, drawdown_percent=None)


class ChallengeSettings(Section):
    """A prop firm's rules. Percentages are of the starting balance, and `days` of the calendar."""

    target_percent: float = Field(10.0, gt=0, le=1000)
    daily_loss_percent: Percent | None = 5.0
    total_loss_percent: Percent = 10.0
    days: int | None = Field(None, ge=1, le=3650)


class ServiceSettings(Section):
    poll_seconds: float = Field(1.0, ge=0.001, le=3600)
    magic: int = Field(26012, gt=0, lt=2**63)
    checkpoint_seconds: float = Field(300.0, gt=0)
    hang_seconds: float = Field(120.0, ge=1, le=86_400)


class AlertSettings(Section):
    urls: tuple[Text, ...] = Field((), repr=False)
    trades: bool = True
    heartbeat_url: Text | None = Field(None, repr=False)
    heartbeat_seconds: float = Field(60.0, ge=1)

    @field_validator("heartbeat_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("should start with https:// or http://")
        return url


class SimulationSettings(Section):
    seed: int = Field(1, ge=0, lt=2**32)
    edge: float = Field(1.0, ge=0, le=10)


class DryRunSettings(Section):
    balance: float | None = Field(None, ge=1, le=1e12)


class Settings(Rules):
    home: Text = "."
    terminal: TerminalSettings = TerminalSettings()
    limits: LimitSettings = LimitSettings()
    challenge: ChallengeSettings | None = None
    service: ServiceSettings = ServiceSettings()
    alerts: AlertSettings = AlertSettings()
    simulation: SimulationSettings = SimulationSettings()
    dry_run: DryRunSettings = DryRunSettings()
    markets: tuple[Market, ...] = Field(min_length=1)
    _is_dry_run: bool = False

    @model_validator(mode="before")
    @classmethod
    def _markets_inherit(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("markets"), list | tuple):
            return given
        markets = [_inherit(m, given) if isinstance(m, dict) else m for m in given["markets"]]
        return {**given, "markets": markets}

    @field_validator("markets")
    @classmethod
    def _each_market_once(cls, markets: tuple[Market, ...]) -> tuple[Market, ...]:
        for name in (market.name.upper() for market in markets):
            same = [market for market in markets if market.name.upper() == name]
            if len({market.signal.magic for market in same if market.follows_expert}) > 1:
                raise ValueError(f"lists {name} twice; give each program its own timeframe")
            if len(same) > 1:
                raise ValueError(f"lists {name} twice; keep one")
        return markets

    @model_validator(mode="after")
    def _follows_each_program_once(self) -> Self:
        followed = [(m.symbol, m.signal.magic) for m in self.markets if m.follows_expert]
        for symbol, magic in followed:
            if magic == self.service.magic:
                raise KeyMistakeError(
                    ("service", "magic"),
                    f"the bot and the Expert Advisor that it follows both have the magic number "
                    f"{magic}, which marks the bot's own trades. Check signal.magic. If the "
                    "program really has that number, set service.magic to another",
                )
            if followed.count((symbol, magic)) > 1:
                raise KeyMistakeError(
                    ("markets",),
                    f"two markets follow magic number {magic} on {symbol}, which would copy each "
                    "of its trades twice. Keep one timeframe",
                )
        return self

    @property
    def home_path(self) -> Path:
        return Path(self.home)

    @property
    def is_dry_run(self) -> bool:
        return self._is_dry_run

    def for_dry_run(self) -> "Settings":
        """Give it a home of its own, and no heartbeat: that would hide a dead live bot."""
        alerts = self.alerts.model_copy(update={"heartbeat_url": None})
        dry = self.model_copy(
            update={"home": str(self.home_path / DRY_RUN_FOLDER), "alerts": alerts}
        )
        dry._is_dry_run = True
        return dry

    def costs_of(self, symbol: str) -> CostSettings:
        """Return the costs of the first market in a symbol, or else the top-level ones."""
        return next((m.costs for m in self.markets if m.symbol == symbol), self.costs)

    def market(self, symbol: str, timeframe: Timeframe) -> Market:
        """Return the listed market, or one that follows the top-level sections."""
        for market in self.markets:
            if (market.symbol.upper(), market.timeframe) == (symbol.upper(), timeframe):
                return market
        rules = {section: getattr(self, section) for section in Rules.model_fields}
        try:
            return Market(symbol=symbol, timeframe=timeframe, **rules)
        except ValidationError as invalid:
            mistake = invalid.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"With these settings, {mistake}.") from None


def _inherit(market: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    """Fill in, key by key, what a market does not say itself."""
    merged = dict(market)
    for section, field in Rules.model_fields.items():
        shared, own = top.get(section), market.get(section) or {}
        if isinstance(shared, dict) and isinstance(own, dict):
            if "kind" in own:
                shared = field.default.applicable(shared, str(own["kind"]).lower())
            merged[section] = {**shared, **own}
            if shared.get("news") and own.get("news"):
                merged[section]["news"] = _news_keys(shared["news"]) | _news_keys(own["news"])
    return merged


def _news_keys(given: Any) -> dict[str, Any]:
    return {**given} if isinstance(given, dict) else {"file": given}


DEFAULTS = Settings(markets=(Market(symbol="EURUSD", timeframe=Timeframe.H1),))
