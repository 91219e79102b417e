"""The mini scheduler on the example loops, on four cores, and on a million instructions."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from common import ROOT, host, measure, pipeloom, report, table
from mini_programs import block

EXAMPLES = ROOT / "examples" / "mini"


def milliseconds(path: Path) -> str:
    return f"{1000 * measure([pipeloom(), 'schedule', path]).seconds:.0f}"


def loop_row(name: str, scratch: Path) -> list[object]:
    source, output, long = EXAMPLES / f"{name}.npu", scratch / "out.npu", scratch / "long.npu"
    long.write_text(re.sub(r"(\.loop \w+, \d+)", r"\g<1>000000", source.read_text(), count=1))
    best = report("schedule", source, "-o", output)
    others = [["--strategy", "fifo"], ["--keep-loads"], ["--cores", "4"]]
    fifo, every_load, four = (report("schedule", source, *flags)["total_cycles"] for flags in others)
    lines = len(output.read_text().splitlines())
    times = [milliseconds(source), milliseconds(long)]
    return [f"`{name}`", fifo, best["total_cycles"], best["lower_bound"], lines, every_load, four, *times]


def million_row(path: Path, flags: str) -> list[object]:
    run = measure([pipeloom(), "schedule", path, *flags.split()])
    total = re.search(r'total(?:_cycles")?: ([\d,]+\d)', run.stdout)
    assert total, run.stderr
    cycles = int(total[1].replace(",", ""))
    return [f"`{flags}`", f"{cycles:,}", f"{run.seconds:.2f}", f"{run.peak_mb:.0f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        header = [
            "Loop",
            "`fifo`",
            "Default",
            "Bound",
            "Lines",
            "`--keep-loads`",
            "`--cores 4`",
            "ms",
            "ms, trips x 10^6",
        ]
        table(header, [loop_row(name, scratch) for name in ["axpy", "gemm", "mlp", "recurrence"]])
        million = scratch / "million.npu"
        with million.open("w") as file:
            file.writelines(block(1_000_000, seed=1))
        print()
        # The JSON comes last, as holding it here would count in the peak of later runs.
        flags = ["--strategy fifo", "--strategy critical-path", "--strategy best", "--strategy critical-path --json"]
        table(["A million instructions", "Cycles", "s", "MB"], [million_row(million, each) for each in flags])
    print(f"\n{host()}")


if __name__ == "__main__":
    main()
