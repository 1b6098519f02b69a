"""The hidden risk in plain sentences, from its figures."""

from typing import Any

from bot.ops.readable import counted

_FAR_DEEPER = 1.25  # times the rebuilt drawdown
_WORTH_SAYING = 1.1  # likewise


def warnings(figures: dict[str, Any]) -> list[str]:
    adds, raises, stops = (figures[key] for key in ("adds_to_losers", "raises_size", "stops"))
    lines = []
    if adds["to_losers"]:
        larger = f", {adds['larger']:,} of them with more lots" if adds["larger"] else ""
        lines.append(
            f"It {'adds to losers' if adds['is_habit'] else 'has added to a loser'}: "
            f"{adds['to_losers']:,} of {adds['entries']:,} entries came while an earlier one on "
            f"the same side was losing{larger}."
            + " The bot stops following a program that does so."
            * (not adds["is_habit"])
        )
    if raises["is_habit"]:
        lines.append(
            f"It raises its size after a loss, usually {raises['factor']:.2g} times: after "
            f"{raises['after_loss']:,} of {raises['losses']:,} losses, and after "
            f"{raises['after_win']:,} of {raises['wins']:,} wins."
        )
    if stops["missing"]:
        lines.append(
            f"It trades with no stop: the history shows none to limit the loss of "
            f"{stops['missing']:,} of {stops['trades']:,} trades."
        )
    if stops["is_far"]:
        lines.append(
            f"Its stop is usually {stops['usual_atr']:,.0f} ATR away, which is little protection."
        )
    return lines


def dependent(figures: dict[str, Any]) -> str | None:
    habits = {
        "adds_to_losers": "adds to losers, as a grid does",
        "raises_size": "raises its size after a loss, as a martingale does",
    }
    found = ", and ".join(words for key, words in habits.items() if figures[key]["is_habit"])
    return f"The program {found}, so its trades depend on each other." if found else None


def equity_lines(figures: dict[str, Any]) -> list[str]:
    lots, positions = figures["most_lots"], figures["most_positions"]
    most = (
        f"It held at most {counted(positions, 'position')} at once, and at most "
        f"{lots:,g} lot{'s' * (lots != 1)}, on {figures['most_lots_time'][:10]}."
    )
    if (money := figures["equity_drawdown"]) is None:
        return ["The bars cover none of the trades, so floating losses are unknown.", most]
    percent, largest = figures["equity_drawdown_percent"], figures["largest_equity_drawdown"]
    fall = (
        f"With floating losses, equity fell {_amount(percent, money)} from its peak, to a low on "
        f"{figures['equity_drawdown_time'][:10]}."
    )
    if largest["money"] > money:
        fall += (
            f" The largest fall in money was {largest['money']:,.2f} ({largest['percent']:.1f}%), "
            f"on {largest['time'][:10]}."
        )
    lines = [fall if money else "Equity never fell, even with floating losses."]
    if percent is None:
        lines.append("The history has no starting balance, so the fall is given in money only.")
    elif percent >= 100:
        lines.append("That is the whole account, unless the history lacks some of its deposits.")
    size = "money" if percent is None else "percent"
    worst = figures.get("equity_drawdown_at_worst")
    if worst and worst[size] > _WORTH_SAYING * (money if percent is None else percent):
        lines.append(
            "A bar does not say when its high and low came, so the fall could have been "
            f"{_amount(worst['percent'], worst['money'])}. Shorter bars would tell."
        )
    if figures["has_other_trades"]:
        lines.append("The account's other trades count in its balance, but not in the fall.")
    period = f"{figures['equity_from'][:10]} to {figures['equity_to'][:10]}"
    if outside := figures["trades_outside_bars"]:
        cover = (
            f"The bars cover only {period}, so this leaves out {counted(outside, 'trade')} from "
            "other times."
        )
    else:
        cover = f"The bars cover all the trades, from {period}."
    return [*lines, cover, most]


def stated_lines(figures: dict[str, Any]) -> list[str]:
    """Repeat the report's own drawdowns, and say why the deepest is not the rebuilt one."""
    if not (stated := figures["stated_drawdowns"]):
        return []
    listed = "; ".join(f"{s['name']} {_amount(s['percent'], s['money'], 'g')}" for s in stated)
    lines = [f"The report itself states: {listed}."]
    rebuilt, of_equity = (
        figures["equity_drawdown_percent"],
        [s for s in stated if s["is_of_equity"]],
    )
    deepest = max(of_equity, key=lambda each: each["percent"], default=None)
    if deepest and rebuilt is not None and deepest["percent"] > _FAR_DEEPER * rebuilt:
        lines.append(
            f"The report's fall of {deepest['percent']:g}% {_why_unseen(deepest, figures)}"
        )
    return lines


def trade_lines(figures: dict[str, Any]) -> list[str]:
    lines, stops = [], figures["stops"]
    if worst := figures["worst_moments"]:
        line = f"The worst moment of any trade was {abs(worst['worst_r']):,.1f} R behind."
        if worst["winners"]:
            line += (
                f" The typical winner was {abs(worst['winners_median_r']):,.1f} R behind first, "
                f"and {worst['winners_beyond_1r']:,} of {worst['winners']:,} were over 1 R behind."
            )
        lines.append(line)
        if 2 * worst["shorter_than_a_bar"] > worst["trades"]:
            lines.append(
                "Most trades lasted less than a bar, so their worst moments were probably worse. "
                "Shorter bars would tell."
            )
    if stops["unknown"] == stops["trades"]:
        lines.append("Whether it uses a stop is unknown: the history does not show.")
    elif stops["usual_atr"] and not stops["is_far"]:
        known = stops["trades"] - stops["missing"] - stops["unknown"]
        lines.append(
            f"The history shows a stop on {known:,} of {stops['trades']:,} trades, usually "
            f"{stops['usual_atr']:.1f} ATR away."
        )
    return lines


def _why_unseen(stated: dict[str, Any], figures: dict[str, Any]) -> str:
    if stated["over_by"] and stated["over_by"] <= figures["equity_from"]:
        return f"came before the bars begin. The account had recovered by {stated['over_by'][:10]}."
    if figures["has_other_trades"]:
        return "is that of the whole account, which has other trades too."
    if figures["trades_outside_bars"]:
        return "is far deeper, so it probably came at a time that the bars do not cover."
    return "is far deeper than these bars show. Trust the report, which saw every tick."


def _amount(percent: float | None, money: float | None, digits: str = ".1f") -> str:
    if percent is None:
        return f"{money:,.2f}"
    return f"{percent:{digits}}%" + ("" if money is None else f" ({money:,.2f})")
