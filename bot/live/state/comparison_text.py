"""The comparison of a program with its copy, in the words that `status` and the report share."""

from bot.evaluation.verdict import FEWEST_TRADES
from bot.live.state.comparison import Comparison, CopyingCost
from bot.ops.readable import counted


def answer_text(found: Comparison) -> str:
    program, copy = found.program, found.copy
    if found.answer == "too few trades":
        return f"There are too few trades to tell which does better: each needs {FEWEST_TRADES}."
    if found.answer == "no evidence":
        return "The gap between the copies and the program, per trade, could be luck."
    if found.answer == "worse":
        return "Per trade, the copies do worse than the program alone."
    better = "Per trade, the copies do better than the program alone"
    if copy.total_r <= 0:
        return f"{better}, but they still lose."
    if program.total_r > copy.total_r:
        return f"{better}, but the program made more R in all."
    return f"{better}."


def left_out_text(found: Comparison) -> str | None:
    """Count the trades that are in neither total. An open one may hide a loss."""
    program, copy = found.program, found.copy
    parts = []
    for own, copies, why in (
        (program.still_open, copy.still_open, "still open"),
        (program.unknown, copy.unknown, "with no known result"),
    ):
        counts = [f"{own:,} of the program's positions"] * bool(own)
        counts += [counted(copies, "copy", "copies")] * bool(copies)
        if counts:
            parts.append(f"{' and '.join(counts)}, {why}")
    return f"Not counted: {'; '.join(parts)}." if parts else None


def cost_lines(cost: CopyingCost | None) -> list[str]:
    if cost is None:
        return []
    slipped = f"{abs(cost.slippage_r):.3f} R {'worse' if cost.slippage_r > 0 else 'better'} than"
    if not round(cost.slippage_r, 3):
        slipped = "the same as"
    trades = counted(cost.trades, "trade")
    return [
        f"On the {trades} that both closed, a copy averaged {cost.copy_r:+z.2f} R and the "
        f"program {cost.program_r:+z.2f} R.",
        f"A copy's entry price was {slipped} the program's, on average.",
        f"Copies stopped out of trades that the program won: {cost.stopped_out_of_wins:,}.",
    ]
