"""The speed and memory of `pipeloom profile`, whole process, for the table in docs/performance.md.

python bench/profile_speed.py
"""

from __future__ import annotations

import json
import sys

from common import Word, host, measure, pipeloom, table
from measured_cases import FOLDER, cases

# Below this many pipe instructions, starting the process would hide the rate.
LEAST_FOR_A_RATE = 1_000_000
HUGE = 2**30
ADD_TILE = 2048


def row(name: str, words: list[Word]) -> tuple[float, list[str]]:
    run = measure([pipeloom(), "profile", *words, "--json"])
    if run.code != 0:
        sys.exit(f"{name} failed:\n{run.stderr}")
    result = json.loads(run.stdout)
    count = sum(unit["instructions"] for unit in result["units"])
    rate = f"{count / run.cpu_seconds / 1e6:.1f}" if count >= LEAST_FOR_A_RATE else ""
    return run.seconds, [name, f"{count:,}", f"{run.seconds:.2f}", rate, f"{run.peak_mb:.0f}"]


def main() -> None:
    slowest: dict[str, tuple[float, list[str]]] = {}
    for case in cases():
        timed = row(case.name, [*case.words, "--machine", case.device])
        slowest[case.family] = max(timed, slowest.get(case.family, timed))
    huge: list[Word] = [FOLDER / "ir" / "add.mlir", "--grid", f"{HUGE // ADD_TILE},1,1"]
    slowest["huge"] = row("add, 2^30 elements", [*huge, *[f"--arg=random:{HUGE}"] * 3, f"--arg={HUGE}"])
    print(f"{host()}. The slowest case of each family:\n")
    header = ["Case", "Pipe instructions", "Seconds", "Million a CPU second", "Peak MB"]
    table(header, (cells for _, cells in slowest.values()))


if __name__ == "__main__":
    main()
