"""A market's settings in the form that the journal stores, and back.

The names on the left are in users' journals, so only a migration changes them. If a setting is
renamed or moved, change the right side alone.
"""

from typing import Any

from bot.config.market import Market

SETTINGS = {
    "symbol": "symbol",
    "timeframe": "timeframe",
    "signal_kind": "signal.kind",
    "signal_fast": "signal.fast",
    "signal_slow": "signal.slow",
    "signal_function": "signal.function",
    "signal_params": "signal.params",
    "signal_warm_up": "signal.warm_up",
    "signal_magic": "signal.magic",
    "features_align_to_side": "features.align_to_side",
    "features_drop": "features.drop",
    "features_extra": "features.extra",
    "model_kind": "model.kind",
    "model_pretrain_bars": "model.pretrain_bars",
    "model_reset_on_alarm": "model.reset_on_alarm",
    "model_learning_rate": "model.learning_rate",
    "model_l2": "model.l2",
    "model_decay": "model.decay",
    "model_decay_floor": "model.decay_floor",
    "label_kind": "label.kind",
    "label_cost_r": "label.cost_r",
    "label_stop_atr": "label.stop_atr",
    "label_target_atr": "label.target_atr",
    "label_max_bars": "label.max_bars",
    "gate_threshold": "gate.threshold",
    "gate_margin": "gate.margin",
    "gate_min_labels": "gate.min_labels",
    "risk_percent": "risk.percent",
    "risk_stop_atr": "risk.stop_atr",
    "risk_target_atr": "risk.target_atr",
    "risk_trail_atr": "risk.trail_atr",
    "risk_break_even_atr": "risk.break_even_atr",
    "risk_max_bars": "risk.max_bars",
    "risk_close_on_opposite": "risk.close_on_opposite",
    "risk_flat_hours": "risk.flat_hours",
    "risk_news": "risk.news",
    "risk_max_positions": "risk.max_positions",
    "risk_max_spread_atr": "risk.max_spread_atr",
    "risk_max_signal_age_seconds": "risk.max_signal_age_seconds",
    "risk_trading_hours": "risk.trading_hours",
    "costs_spread_points": "costs.spread_points",
    "costs_commission_per_lot": "costs.commission_per_lot",
    "costs_swap_points": "costs.swap_points",
    "costs_slippage_points": "costs.slippage_points",
}
_COLUMNS = "signal_columns"  # no setting, but what its function was found to return
EXTRA_FEATURE = {
    "kind": "kind",
    "function": "function",
    "name": "name",
    "params": "params",
    "warm_up": "warm_up",
    "mirror": "mirror",
    "neutral": "neutral",
}


def to_stored(market: Market) -> dict[str, Any]:
    stored = _flat(market.model_dump(mode="json"), SETTINGS)
    extras = [_flat(extra, EXTRA_FEATURE) for extra in stored["features_extra"]]
    return stored | {"features_extra": extras, _COLUMNS: market.columns}


def from_stored(stored: dict[str, Any]) -> Market:
    """Return the settings. Any that came into being after they were stored has its default."""
    extras = [_nested(extra, EXTRA_FEATURE) for extra in stored["features_extra"]]
    settings, columns = stored | {"features_extra": extras}, tuple(stored.get(_COLUMNS, ()))
    settings.pop(_COLUMNS, None)
    return Market.model_validate(_nested(settings, SETTINGS)).with_columns(columns)


def _flat(nested: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    flat = {}
    for name, path in names.items():
        section, _, key = path.rpartition(".")
        if key in (values := nested[section] if section else nested):  # unless of another `kind`
            flat[name] = values[key]
    return flat


def _nested(flat: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        section, _, key = names[name].rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[key] = value
    return nested
