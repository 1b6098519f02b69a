"""Figures as the commands print them."""

from typing import Any

from bot.ops.readable import forecast_text


def figure(value: float | None, pattern: str) -> str:
    """Format a number that the data may not have given.

    >>> figure(0.375, ".1%"), figure(None, ".1%")
    ('37.5%', '-')
    """
    return "-" if value is None else format(value, pattern)


def model_scores(model: dict[str, Any]) -> str:
    if model["forecasts"]:
        return f"it {forecast_text(model['forecasts'])}"
    ours, constant = (figure(model[key], ".4f") for key in ("log_loss", "base_rate_log_loss"))
    auc = figure(model["auc"], ".3f")
    return f"AUC {auc} (0.5 is chance), log-loss {ours} against {constant} for a constant"
