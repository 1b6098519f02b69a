"""How often `audit` says ready on synthetic histories: `python -m benchmarks.audit [SEEDS]`."""

import sys

from bot.files.deals.trades import group_deals
from bot.research.audit.advice import Follow, advise
from tests.files.reports import terminal_deals
from tests.research.markets import advisor, synthetic
from tests.research.test_audit import BARS, audited

# The edge, and the program's stop and target in ATRs. The audit is not told those.
PROGRAMS = {
    "planted edge": (1.0, 2.0, 2.0),
    "no edge": (0.0, 2.0, 2.0),
    "no edge, sits through dips": (0.0, 4.5, 1.5),
}


def main(seeds: int) -> None:
    for name, (edge, stop, target) in PROGRAMS.items():
        results = []
        for seed in range(100, 100 + seeds):
            books = advisor.__wrapped__(BARS, seed, edge, stop, target).books
            trades = group_deals(terminal_deals(books), 1.0).trades
            results.append(audited(trades, synthetic(BARS, seed, edge)).study.result)
        judged = sum(result["signals"] for result in results) / seeds
        # A program that counts as a grid is never ready, which must not hide the test's own errors.
        passed = sum(set(result["reasons"]) <= {result["dependent"]} for result in results)
        grids = sum(bool(result["dependent"]) for result in results)
        advice = [advise(result, [result]).follow for result in results]
        followed = sum(each in (Follow.FILTERED, Follow.EVERY_TRADE) for each in advice)
        print(
            f"{name}: of {seeds}, the filter passed on {passed}, {grids} counted as grids, and "
            f"{followed} were to be followed; {judged:,.0f} trades judged on average"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
