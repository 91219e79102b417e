"""What the benchmarks share: finding programs and data, timing whole processes, and printing tables."""

from __future__ import annotations

import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

Word = object
"""Part of a command line, which goes through `str`."""


@dataclass(frozen=True)
class Measurement:
    """One run of a whole process. `code` is None when it timed out."""

    seconds: float
    cpu_seconds: float
    peak_mb: float
    code: int | None
    stdout: str
    stderr: str


def pipeloom() -> Path:
    """The binary to measure: $PIPELOOM, or the release build."""
    binary = Path(os.environ.get("PIPELOOM", ROOT / "target" / "release" / "pipeloom"))
    if not binary.is_file():
        sys.exit(f"{binary} does not exist: run `cargo build --release`")
    return binary.resolve()


def shared(part: str) -> Path:
    """A part of the full test sets, which are in $PIPELOOM_DATA or in `shared` beside the checkout."""
    path = Path(os.environ.get("PIPELOOM_DATA", ROOT.parent / "shared")) / part
    if not path.exists():
        sys.exit(f"{path} does not exist: set PIPELOOM_DATA to the folder of the full test sets")
    return path


def tool(name: str) -> Path | None:
    """A peer's program, from PATH or from beside this Python."""
    found = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
    return Path(found) if found else None


def measure(command: Sequence[Word], repeat: int = 3, timeout: float = 600) -> Measurement:
    """The fastest of `repeat` runs. A run that times out is not repeated."""
    runs = [_measure_once(command, timeout)]
    while len(runs) < repeat and runs[-1].code is not None:
        runs.append(_measure_once(command, timeout))
    return min(runs, key=lambda run: run.seconds)


def _measure_once(command: Sequence[Word], timeout: float) -> Measurement:
    # Linux counts this process's memory at the fork in the child's peak, so keep large arrays out of this process.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=stdout, stderr=stderr)
        timer = threading.Timer(timeout, process.kill)
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        return Measurement(
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_mb=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
            code=None if seconds >= timeout else process.returncode,
            stdout=stdout.read().decode(errors="replace"),
            stderr=stderr.read().decode(errors="replace"),
        )


def report(*args: Word) -> dict[str, Any]:
    """What `pipeloom ARGS --json` prints. Findings are part of it; bad or unsupported input raises."""
    done = subprocess.run([pipeloom(), *map(str, args), "--json"], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"pipeloom {' '.join(map(str, args))} exited with {done.returncode}:\n{done.stderr}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def geomean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, with the first column to the left and the others to the right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in lines:
        cells = [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))]
        print(f"| {' | '.join(cells)} |")


def host() -> str:
    """One line about this computer, to stand beside its figures."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{model}, {cores} cores, {platform.system()}"
