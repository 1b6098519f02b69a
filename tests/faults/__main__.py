"""Run a range of seeds on all cores: `python -m tests.faults 0 2000`."""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from bot.research.parallel import parallel_map
from tests.faults.dry_run import DrySimulation
from tests.faults.simulation import attempt, simulate


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int, nargs="?", help="one past the last seed")
    parser.add_argument("--keep", type=Path, help="with one seed: a new folder for the bot's files")
    parser.add_argument("--dry-run", action="store_true", help="run the bot on a paper account")
    options = parser.parse_args()
    kind = DrySimulation if options.dry_run else None
    if options.end is None:
        print(dict(simulate(options.first, options.keep, kind)))
        return 0
    seeds = range(options.first, options.end)
    results = parallel_map(partial(attempt, kind=kind), seeds, "Seeds")
    failures = [result for result in results if isinstance(result, str)]
    totals = sum((result for result in results if not isinstance(result, str)), Counter())
    print(", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
    print(
        *failures, f"seeds: {len(seeds) - len(failures)} passed, {len(failures)} failed", sep="\n"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
