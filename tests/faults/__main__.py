"""Run a range of seeds on all cores: `python -m tests.faults 0 2000`."""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from bot.research.parallel import parallel_map
from tests.faults.seeds import attempt, simulate


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("end", type=int, nargs="?", help="one past the last seed")
    parser.add_argument("--keep", type=Path, help="with one seed: a new folder for the bot's files")
    parser.add_argument("--dry-run", action="store_true", help="run the bot on a paper account")
    parser.add_argument("--step", type=int, default=1, help="run only every so many seeds")
    options = parser.parse_args()
    if options.end is None:
        print(dict(simulate(options.first, options.keep, options.dry_run)))
        return 0
    seeds = range(options.first, options.end, options.step)
    results = parallel_map(partial(attempt, is_dry=options.dry_run), seeds, "Seeds")
    failures = [result for result in results if isinstance(result, str)]
    totals = sum((result for result in results if not isinstance(result, str)), Counter())
    print(", ".join(f"{count:,} {what}" for what, count in sorted(totals.items())))
    print(
        *failures, f"seeds: {len(seeds) - len(failures)} passed, {len(failures)} failed", sep="\n"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
