"""What an audit says beside the walk-forward study's own words."""

from typing import Any

from bot.config.market import Market, ModelSettings
from bot.research.walkforward.variants import as_yaml

METHOD = (
    "Each trade is scored from the last bar closed before its entry, knowing only the trades "
    "closed by then. Folds are calendar months."
)


def unit(market: Market) -> str:
    return f"a result over what a move of {market.risk.stop_atr:g} ATR was worth at entry"


def settings_used(market: Market) -> str:
    """Write a settings file with only the keys that bear on an audit."""
    used: dict[str, Any] = dict.fromkeys(("symbol", "timeframe", "features", "label", "gate"), True)
    used |= {"model": set(ModelSettings.model_fields) - {"pretrain_bars"}, "risk": {"stop_atr"}}
    if market.costs.spread_points is not None:
        used["costs"] = {"spread_points"}
    return as_yaml(market, used)


def matters(bar_note: str) -> bool:
    """Costs and the worth of a lot come from the deals, so what was assumed of them is moot."""
    return not any(word in bar_note for word in ("units a lot", "spread"))


def notes(history: dict[str, Any]) -> list[str]:
    judged = history["trades"] - history["without_bars"] - history["only_learned"]
    lines = [
        f"At their own sizes, the {judged:,} judged trades made {history['judged_profit']:+,.2f} "
        f"and those kept {history['kept_profit']:+,.2f}.",
        f"The history has {history['trades']:,} closed trades, which made "
        f"{history['net_profit']:+,.2f} after costs; {history['only_learned']:,} only taught the "
        f"model. {history['fills_that_fit']:.0%} of fills fit the bars.",
    ]
    cautions = {
        "scored_earlier": "Fills on bars this long cannot show whether the clocks differ by up to "
        f"{history['clock_doubt_hours']:g} h, so trades entered that soon after a bar closed are "
        "scored from the bar before it: {:,}. Shorter bars avoid this.",
        "without_bars": "Trades that the bars do not cover, warm-up included, are left out: {:,}.",
        "still_open": "Positions still open are left out of the filter's test: {:,}.",
        "overlapping": "Trades entered while another was open: {:,}. If they depend on it, as in "
        "a grid, a veto would have changed them, and the filtered result could not have been had.",
    }
    return lines + [text.format(history[key]) for key, text in cautions.items() if history[key]]
