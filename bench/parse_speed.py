"""How fast pipeloom reads MLIR, beside `bishengir-opt`, and how fast it refuses. For the tables in docs/inputs.md.

python bench/parse_speed.py

The inputs are made in a temporary folder from the 45 kernels of the full test set. Whole processes are timed.
"""

from __future__ import annotations

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from common import Word, host, measure, pipeloom, shared, table, tool
from round_trip import reprinter

MODULE_BYTES = 50_000_000
LOG_BYTES = 200_000_000
DEPTH = 100_000


def write(path: Path, parts: Iterable[str], size: float = float("inf")) -> Path:
    with path.open("w") as file:
        for part in parts:
            if file.tell() >= size:
                break
            file.write(part)
    return path


def renamed_kernels() -> Iterator[str]:
    """The kernels' modules over and over, each with its own names for functions and maps."""
    texts = [path.read_text() for path in sorted(shared("kernels/cases").glob("*/final.mlir"))]
    for copy, text in enumerate(itertools.cycle(texts)):
        yield re.sub(r"(@|#map)", rf"\g<1>k{copy}_", text)


def pass_log() -> Iterator[str]:
    text = shared("kernels/cases/flash_attention_f16/final.mlir").read_text()
    for number in itertools.count():
        yield f"// -----// IR Dump After Pass{number} (pass-{number}) //----- //\n{text}\n"


def row(name: str, command: list[Word], path: Path, code: int = 0) -> list[str]:
    run = measure([*command, path])
    if run.code != code:
        sys.exit(f"{name} exited with {run.code}:\n{run.stderr[:2000]}")
    megabytes = path.stat().st_size / 1e6
    rate = f"{megabytes / run.seconds:.0f}" if code == 0 else ""
    return [name, f"{megabytes:.1f}", f"{run.seconds:.2f}", f"{run.cpu_seconds:.2f}", rate, f"{run.peak_mb:.0f}"]


def reading(folder: Path) -> Iterator[list[str]]:
    reprint, opt = reprinter(), tool("bishengir-opt")
    module = write(folder / "module.mlir", renamed_kernels(), MODULE_BYTES)
    yield row("pipeloom: parse and verify", [reprint, "nothing"], module)
    # The shell keeps the printed text out of this process, whose size would count in later peaks.
    yield row("pipeloom: and print", ["sh", "-c", f'exec "$0" custom "$1" >{os.devnull}', reprint], module)
    if opt:
        yield row("bishengir-opt: parse, verify and print", [opt, "-o", os.devnull], module)
    yield row("`pipeloom lower` on a pass log", [pipeloom(), "lower"], write(folder / "log", pass_log(), LOG_BYTES))


def refusing(folder: Path) -> Iterator[list[str]]:
    kernel = shared("kernels/cases/flash_attention_f16/final.mlir").read_text()
    inputs = {
        "100,000 nested regions": ["func.func @f(%c: i1) {\n", "scf.if %c {\n" * DEPTH, "}\n" * DEPTH, "return\n}"],
        "100,000 nested types": ["func.func private @f(", "memref<" * DEPTH, "f32", ">" * DEPTH, ")"],
        "A buffer of 2^60 elements": [f"func.func @f() {{\n%0 = memref.alloc() : memref<{2**60}xf32>\nreturn\n}}"],
        "A truncated file": [kernel[: len(kernel) // 2]],
    }
    for name, parts in inputs.items():
        yield row(name, [pipeloom(), "check"], write(folder / "refused.mlir", parts), code=2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [*reading(Path(folder)), *refusing(Path(folder))]
    print(f"{host()}\n")
    table(["Work", "MB", "Seconds", "CPU seconds", "MB/s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
