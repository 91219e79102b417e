"""The manual's way out of the vendor's compiler, through `schedule`, and back in."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ascendnpuir = pytest.importorskip("ascendnpuir", reason="needs pipeloom's `triton` extra")

import triton  # noqa: E402
import triton.language as tl  # noqa: E402

from pipeloom.triton import _compiler  # noqa: E402

DOCS = Path(__file__).parents[2] / "docs"


@triton.jit
def squares(x, out, rows):
    col = tl.arange(0, 256)
    for row in range(rows):
        tile = tl.load(x + row * 256 + col).to(tl.float32)
        tl.store(out + row * 256 + col, tile * tile)


@triton.jit
def exp_of_products(x, out, rows):
    tile = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    for row in range(rows):
        a = tl.load(x + row * 1024 + tile)
        tl.store(out + row * 1024 + tile, tl.exp(tl.dot(a, a)))


def commands(page: str, heading: str) -> list[str]:
    section = (DOCS / page).read_text(encoding="utf-8").split(f"## {heading}\n")[1]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[0].replace("\\\n", "").splitlines()


@pytest.mark.parametrize("kernel", [squares, exp_of_products], ids=["vector", "mixed"])
def test_a_scheduled_kernel_reaches_the_last_tool(kernel, tmp_path: Path) -> None:
    unit = _compiler.specialise(kernel, {"x": "*fp16", "out": "*fp32", "rows": "i32"}, {}, {}, "Ascend910B3")
    (tmp_path / "kernel.ttadapter.mlir").write_text(_compiler.to_linalg(unit), encoding="utf-8")
    path = f"{Path(ascendnpuir.__file__).parent / 'bin'}{os.pathsep}{os.environ['PATH']}"

    for command in commands("inputs.md", "Getting a dump") + commands("scheduling.md", "Back into the vendor's flow"):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True)
        # The compiler fails at its end, for want of `hivmc`.
        assert done.returncode == 0 or command.startswith("bishengir-compile"), done.stdout + done.stderr
        assert "schedule" not in command or "x faster" in done.stdout

    def calls(name: str) -> list[str]:
        return re.findall(r"call @(\w+)", (tmp_path / name).read_text(encoding="utf-8"))

    assert calls("std.mlir")
    assert calls("out/module.hivm.opt.mlir") == calls("std.mlir")
