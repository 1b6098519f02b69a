"""Logs how a model is doing, and resets it on an alarm if the settings say so."""

from dataclasses import asdict

from bot.live.models.model import Model
from bot.live.models.store import ModelStore

HEALTH_EVERY = 10


def check_health(store: ModelStore, model: Model) -> None:
    """Judge the model, once after each label."""
    if model.is_checked:
        return
    model.is_checked = True
    market, health = model.market, model.filter.health()
    fields = {"symbol": market.symbol, "timeframe": market.timeframe, **asdict(health)}
    fields |= model.filter.beliefs() | {"window": health.labels, "labels": model.labels}
    if health.alarm_began:
        message = (
            f"{market.name}: the model has scored losers above winners for too long to be chance."
        )
        store.logs.warning("model_alarm", message, **fields)
    elif model.labels % HEALTH_EVERY == 0 and health.separation is not None:
        message = (
            f"{market.name}: over the last {health.labels} labels, separation "
            f"{health.separation:+.3f}, log-loss {health.log_loss:.3f} against "
            f"{health.base_rate_log_loss:.3f} for a constant."
        )
        store.logs.info("model_health", message, **fields)
    if health.alarm and market.model.reset_on_alarm:
        store.reset(model, "model.reset_on_alarm is set")
