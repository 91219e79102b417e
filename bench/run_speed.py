"""Times `pipeloom run --no-check` on random data beside NumPy, which reads the same files and does the same arithmetic.

    python bench/run_speed.py

pipeloom is timed as a whole process. NumPy is timed inside its process, so starting Python is not counted against it.
Both may use every core. Each result is compared with NumPy's before it is timed.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import common
from measured_cases import FOLDER

Array = NDArray[Any]
REPEAT = 7


def rmsnorm(x: Array, _: Array, gain: Array) -> Array:
    rows = x.reshape(-1, gain.size)
    scaled = rows * (1 / np.sqrt((rows * rows).mean(1, keepdims=True) + np.float32(1e-6)))
    scaled *= gain
    return np.asarray(scaled)


def matmul(a: Array, b: Array, bias: Array, _: Array) -> Array:
    product = a.reshape(bias.size, -1) @ b.reshape(-1, bias.size)
    product += bias
    return np.asarray(np.maximum(product, 0, out=product))


@dataclass(frozen=True)
class Case:
    """`reference` takes the kernel's tensors in order. Both sides start the one at `output` as zeros, from no file."""

    output: int
    reference: Callable[..., Array]


CASES = {
    "add_16m": Case(2, lambda a, b, _: a + b),
    "rmsnorm_8192x2048": Case(1, rmsnorm),
    "matmul_k32_fp32_2048": Case(3, matmul),
}


def measured(name: str) -> dict[str, Any]:
    """A launch in bench/measured."""
    entries: list[dict[str, Any]] = json.loads((FOLDER / "cases.json").read_text())
    return next(entry for entry in entries if entry["name"] == name)


def prepare(name: str, folder: Path) -> None:
    """Writes random inputs, NumPy's result, and a launch with and without that expectation."""
    launch, case = {key: measured(name)[key] for key in ("device", "grid", "args")}, CASES[name]
    rng = np.random.default_rng(0)
    for position, arg in enumerate(launch["args"]):
        if isinstance(arg, str) and position != case.output:
            launch["args"][position] = f"arg{position}.npy"
            np.save(folder / f"arg{position}.npy", rng.standard_normal(int(arg.split(":")[1]), np.float32))
    (folder / "launch.json").write_text(json.dumps(launch))
    np.save(folder / "expect.npy", run_numpy(name, folder).ravel())
    expectation = {"expect": {case.output: "expect.npy"}, "rtol": 1e-4, "atol": 1e-3}
    (folder / "compared.json").write_text(json.dumps(launch | expectation))


def run_numpy(name: str, folder: Path) -> Array:
    args = [arg for arg in json.loads((folder / "launch.json").read_text())["args"] if isinstance(arg, str)]
    return CASES[name].reference(*(np.load(folder / arg) if arg.endswith(".npy") else None for arg in args))


def time_numpy(name: str, folder: Path) -> None:
    start = time.perf_counter()
    run_numpy(name, folder)
    print(time.perf_counter() - start)


def compare(name: str, folder: Path) -> tuple[common.Measurement, float]:
    """The fastest run of each side. They take turns, so that a busy spell slows both."""
    script = [sys.executable, __file__]
    subprocess.run([*script, "prepare", name, folder], check=True)
    kernel = FOLDER / "ir" / f"{measured(name)['ir']}.mlir"
    run: list[str | Path] = [common.pipeloom(), "run", "--no-check", kernel, "--launch"]
    subprocess.run([*run, folder / "compared.json"], check=True, stdout=subprocess.DEVNULL)
    ours, theirs = [], []
    for _ in range(REPEAT):
        ours.append(common.measure([*run, folder / "launch.json"], repeat=1))
        theirs.append(float(common.measure([*script, "time", name, folder], repeat=1).stdout))
    return min(ours, key=lambda measurement: measurement.seconds), min(theirs)


def main() -> None:
    rows, ratios = [], []
    for name in CASES:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = compare(name, Path(folder))
        ratios.append(ours.seconds / theirs)
        times = [f"{1000 * seconds:.0f} ms" for seconds in (ours.seconds, theirs)]
        rows.append([f"`{name}`", *times, f"{ratios[-1]:.2f}", f"{ours.peak_mb:.0f} MB"])
    rows.append(["Geometric mean", "", "", f"{common.geomean(ratios):.2f}", ""])
    common.table(["Kernel", "pipeloom", "NumPy", "Ratio", "pipeloom's peak memory"], rows)
    print(f"\n{common.host()}; NumPy {np.__version__}")


if __name__ == "__main__":
    # The steps that hold large arrays run in processes of their own.
    if len(sys.argv) == 4:
        {"prepare": prepare, "time": time_numpy}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
    else:
        main()
