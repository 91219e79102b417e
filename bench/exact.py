"""Schedules straight-line mini programs with `--strategy exact`, with the default search, and with OR-Tools CP-SAT.

All three keep the registers as written and use one thread. pipeloom's times are of the whole process; CP-SAT's are of
the solver alone, without building its model.

    python bench/exact.py               the blocks in $PIPELOOM_DATA/mini/blocks, whose optima are known
    python bench/exact.py --random 30   as many new blocks, of 20 to 150 instructions
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ortools.sat.python import cp_model

from common import geomean, host, measure, pipeloom, shared, table
from mini_programs import block

# The machine `mini`: each opcode's unit and cycles, and each unit's count.
COSTS = {"MM": ("MXU", 4), "VADD": ("VEC", 2), "VMUL": ("VEC", 2), "LOAD": ("DMA", 3), "STORE": ("DMA", 3)}
UNITS = {"MXU": 1, "VEC": 1, "DMA": 2}


@dataclass(frozen=True)
class Instruction:
    unit: str
    cycles: int
    reads: set[str]
    writes: set[str]


@dataclass(frozen=True)
class Result:
    cycles: int
    is_proved: bool
    seconds: float


def read(path: Path) -> list[Instruction]:
    instructions = []
    for line in path.read_text().splitlines():
        opcode, first, *rest = re.split(r"[\s,]+", line.strip())
        reads, writes = ({first}, set(rest)) if opcode == "STORE" else (set(rest), {first})
        instructions.append(Instruction(*COSTS[opcode], reads - {"R0"}, writes - {"R0"}))
    return instructions


def cp_sat(path: Path, limit: float) -> Result:
    code, model = read(path), cp_model.CpModel()
    horizon = sum(instruction.cycles for instruction in code)
    starts = [model.new_int_var(0, horizon, "") for _ in code]
    total = model.new_int_var(0, horizon, "total")
    for at, first in enumerate(code):
        model.add(total >= starts[at] + first.cycles)
        for later, second in enumerate(code[at + 1 :], at + 1):
            if first.writes & (second.reads | second.writes) or first.reads & second.writes:
                model.add(starts[later] >= starts[at] + first.cycles)
    for unit, count in UNITS.items():
        own = [(start, each.cycles) for start, each in zip(starts, code, strict=True) if each.unit == unit]
        intervals = [model.new_fixed_size_interval_var(start, cycles, "") for start, cycles in own]
        if count == 1:
            model.add_no_overlap(intervals)
        else:
            model.add_cumulative(intervals, [1] * len(intervals), count)
    model.minimize(total)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, limit
    status = solver.solve(model)
    return Result(round(solver.objective_value), status == cp_model.OPTIMAL, solver.wall_time)


def ours(path: Path, strategy: str, limit: float) -> Result:
    flags = ["--keep-registers", "--strategy", strategy, "--time-limit", limit, "--json"]
    run = measure([pipeloom(), "schedule", path, *flags], repeat=1 if strategy == "exact" else 3)
    report = json.loads(run.stdout)
    return Result(report["total_cycles"], report["optimal"], run.seconds)


def compare(paths: list[Path], limit: float, optima: dict[str, int]) -> None:
    results = {
        "`exact`": [ours(path, "exact", limit) for path in paths],
        "default": [ours(path, "best", limit) for path in paths],
        "CP-SAT": [cp_sat(path, limit) for path in paths],
    }
    best = []
    for path, *each in zip(paths, *results.values(), strict=True):
        best.append(min(optima.get(path.name, sys.maxsize), *(result.cycles for result in each)))
        if any(result.is_proved and result.cycles != best[-1] for result in each):
            sys.exit(f"{path}: a proof is wrong: {each}")

    def row(name: str, own: list[Result]) -> list[object]:
        excess = geomean(result.cycles / cycles for result, cycles in zip(own, best, strict=True)) - 1
        seconds = [result.seconds for result in own]
        proved = sum(result.is_proved for result in own)
        return [name, f"{proved} of {len(own)}", f"{excess:.2%}", f"{sum(seconds):.2f}", f"{max(seconds):.3f}"]

    table(["", "Proved", "Above the best", "Total, s", "Slowest, s"], (row(*item) for item in results.items()))
    print(f"\n{host()}; at most {limit:g} s for each")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", type=int, metavar="N", help="generate N blocks")
    parser.add_argument("--limit", type=float, default=10, metavar="SECONDS")
    args = parser.parse_args()
    if args.random is None:
        folder = shared("mini/blocks")
        optima = {name: known["optimum"] for name, known in json.loads((folder / "optima.json").read_text()).items()}
        compare([folder / name for name in optima], args.limit, optima)
        return
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"block{seed}.npu") for seed in range(args.random)]
        for seed, path in enumerate(paths):
            path.write_text("".join(block([20, 40, 60, 100, 150][seed % 5], seed)))
        compare(paths, args.limit, {})


if __name__ == "__main__":
    main()
