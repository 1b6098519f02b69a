"""What `status` says of a market that follows an Expert Advisor."""

from dataclasses import asdict
from typing import Any

from bot.config.market import Market
from bot.journal.journal import Journal
from bot.journal.records import HISTORY
from bot.live.expert.following import why_not_following
from bot.live.state.comparison import Results, compare
from bot.live.state.comparison_text import answer_text, cost_lines, left_out_text


def followed_program(journal: Journal, market: Market) -> dict[str, Any]:
    model, sql = market.model_id, "SELECT id FROM signals WHERE model = ? AND reason = ?"
    history = {signal for (signal,) in journal.query(sql, model, HISTORY)}
    positions = journal.program_positions(model)
    found = compare(positions, journal.orders(model), history)
    remarks = [left_out_text(found), answer_text(found), *cost_lines(found.cost)]
    if not positions:
        remarks = [
            f"The bot has scored no trade with magic number {market.signal.magic} in "
            f"{market.symbol} yet.",
            "If the program has made some, run 'tradesieve doctor'.",
        ]
    return {
        "magic": market.signal.magic,
        "following": why_not_following(journal, market) is None,
        "program": _figures(found.program),
        "copy": _figures(found.copy),
        "copying_cost": found.cost and asdict(found.cost),
        "answer": found.answer,
        "remarks": [*filter(None, remarks)],
    }


def _figures(results: Results) -> dict[str, Any]:
    return {
        "trades": len(results.closed),
        "mean_r": results.mean_r,
        "total_r": results.total_r,
        "profits": results.profits,
        "still_open": results.still_open,
        "unknown": results.unknown,
    }
