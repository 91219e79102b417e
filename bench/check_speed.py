"""What checking costs: `run` beside `run --no-check`, and how its time grows with the blocks and the trips."""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path

from common import Measurement, Word, host, measure, pipeloom, shared, table

REPEAT = 7
CASES = ["add_16m", "matmul_k32_fp16_2048"]
ELEMENT_BYTES = {"f16": 2, "bf16": 2, "f32": 4}


def run(*args: Word) -> Measurement:
    done = measure([pipeloom(), "run", *args], repeat=REPEAT)
    if done.code != 0:
        raise RuntimeError(
            f"pipeloom run {' '.join(map(str, args))} exited with {done.code}:\n{done.stdout}{done.stderr}"
        )
    return done


def tensor_mb(folder: Path) -> float:
    entry = next(line for line in (folder / "kernel.mlir").read_text().splitlines() if "hacc.entry" in line)
    types = [name for name in re.findall(r"memref<\?x(\w+)", entry) if name in ELEMENT_BYTES]
    args = json.loads((folder / "case.json").read_text())["args"]
    counts = [int(arg.split(":")[1]) for arg in args if isinstance(arg, str)]
    return sum(ELEMENT_BYTES[name] * count for name, count in zip(types, counts, strict=True)) / 1e6


def overhead(name: str) -> list[str]:
    folder = shared("measured") / name
    launch: list[Word] = [folder / "kernel.mlir", "--launch", folder / "case.json"]
    bare, checked = run(*launch, "--no-check"), run(*launch)
    times = [f"{done.seconds * 1e3:.0f} ms" for done in (bare, checked)]
    sizes = [f"{megabytes:.0f} MB" for megabytes in (checked.peak_mb, tensor_mb(folder))]
    ratios = [f"{checked.seconds / bare.seconds:.2f}x", f"{checked.cpu_seconds / bare.cpu_seconds:.2f}x"]
    return [f"`{name}`", *times, *ratios, *sizes]


def growth(title: str, kernel: Path, launches: list[dict[str, object]]) -> list[str]:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for launch in launches:
            (path := Path(folder) / "launch.json").write_text(json.dumps(launch))
            seconds.append(run(kernel, "--launch", path).seconds)
    return [title, *(f"{each * 1e3:.0f} ms" for each in seconds), f"{seconds[1] / seconds[0]:.1f}x"]


def add(blocks: int) -> dict[str, object]:
    count = blocks * 2048
    return {"grid": [blocks, 1, 1], "args": [*[f"zeros:{count}"] * 3, count]}


def axpy(trips: int) -> dict[str, object]:
    count = 2 * trips * 2048
    return {"grid": [2, 1, 1], "args": [*[f"zeros:{count}"] * 3, 0.75, count]}


def matmul(trips: int) -> dict[str, object]:
    k = 64 * trips
    return {"grid": [2, 2, 1], "args": [f"zeros:{128 * k}", f"zeros:{128 * k}", "zeros:16384", 128, k]}


def main() -> None:
    print(host(), end="\n\n")
    header = ["Kernel", "`--no-check`", "Checked", "Ratio", "In processor time", "Peak memory", "Tensors"]
    table(header, map(overhead, CASES))
    print()
    cases = shared("kernels/cases")
    rows = [
        growth("Add: 6,000 blocks", shared("measured/add_16m/kernel.mlir"), [add(6_000), add(60_000)]),
        growth("Axpy: 3,000 trips", cases / "axpy_persistent_f16/final.mlir", [axpy(3_000), axpy(30_000)]),
        growth("Matmul: 500 trips", cases / "matmul_f16/final.mlir", [matmul(500), matmul(5_000)]),
    ]
    table(["Checked run", "Once", "Ten times as many", "Ratio"], rows)


if __name__ == "__main__":
    main()
