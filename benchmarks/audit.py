"""How often `audit` says ready on synthetic histories: `python -m benchmarks.audit [SEEDS]`."""

import sys

from tests.research.markets import synthetic
from tests.research.test_audit import BARS, advisor, audited, shuffled, trades_of


def main(seeds: int) -> None:
    rows: dict[str, list[dict]] = {"planted edge": [], "the same, shuffled": [], "no edge": []}
    for seed in range(100, 100 + seeds):
        planted, bars = trades_of(advisor(seed=seed)), synthetic(BARS, seed, 1.0)
        rows["planted edge"].append(audited(planted, bars).study.result)
        rows["the same, shuffled"].append(audited(shuffled(planted, seed), bars).study.result)
        flat = trades_of(advisor(seed=seed, edge=0.0))
        rows["no edge"].append(audited(flat, synthetic(BARS, seed, 0.0)).study.result)
    for name, results in rows.items():
        ready = sum(result["verdict"] == "ready" for result in results)
        judged = sum(result["signals"] for result in results) / seeds
        print(f"{name}: ready on {ready} of {seeds}, with {judged:,.0f} trades judged on average")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
