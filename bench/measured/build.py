"""Compiles kernels.py into ir/. Needs triton-ascend and ascendnpu-ir 1.2.0, but no device.

python bench/measured/build.py [NAME ...]
"""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ascendnpuir
import kernels
from triton._C.libtriton import ir
from triton.backends.ascend import compiler as ascend
from triton.backends.compiler import AttrsDescriptor
from triton.compiler.code_generator import ast_to_ttir
from triton.compiler.compiler import ASTSource

HERE = Path(__file__).parent
TOOLS = Path(ascendnpuir.__file__).parent / "bin"
FLAGS = [
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
    "--mlir-print-ir-after=inline-scope",
    "--mlir-print-ir-module-scope",
    "--mlir-disable-threading",
]
DUMP = re.compile(r"^// -----// IR Dump After InlineScope [^\n]*\n(.*?^})$", re.M | re.S)


@dataclass(frozen=True)
class Recipe:
    kernel: Any
    buffers: list[str]
    constants: dict[str, int]


def recipe(name: str) -> Recipe:
    """A name ends in its tile, then in `single` if multi-buffering is off."""
    tile = [int(size) for size in re.findall(r"(?<=[_x])\d+", name)]
    match name.split("_"):
        case ["add"]:
            return Recipe(kernels.sum_pair, ["fp32"] * 3, {"TILE": 2048})
        case ["rmsnorm"]:
            return Recipe(kernels.rms_rows, ["fp32"] * 3, {"TILE": 2048})
        case ["copy", _]:
            return Recipe(kernels.copy_in_bursts, ["fp32"] * 2, {"SHARE": 524288, "BURST": tile[0] // 4})
        case ["chain", _]:
            return Recipe(kernels.copy_then_chain, ["fp32"] * 4, {"TILE": 2048, "LINKS": 512})
        case ["matmul", _, dtype]:
            return Recipe(kernels.dense_masked, [dtype] * 4, {"TILE": 128, "STEP": 32})
        case ["gemm", *_]:
            # The source measured this one tile without grouping.
            group = 1 if tile == [128, 256, 32] else 8
            constants = {"ROWS": tile[0], "COLS": tile[1], "STEP": tile[2], "GROUP": group}
            return Recipe(kernels.dense_grouped, ["fp16"] * 3, constants)
        case ["attention", mask, *_]:
            constants = {"SEQ": 2048, "DIM": 64, "GROUP": 4, "ROWS": tile[0], "KEYS": tile[1]}
            return Recipe(kernels.attend, ["fp16"] * 4 + ["fp32"], constants | {"CAUSAL": mask == "causal"})
    sys.exit(f"there is no recipe for {name}")


def to_linalg(recipe: Recipe, args: list[str | int | float]) -> str:
    """Runs Triton's front end, with the alignment hints that a real launch adds."""
    types = [f"*{dtype}" for dtype in recipe.buffers]
    types += ["i32" if isinstance(arg, int) else "fp32" for arg in args[len(types) :]]
    names = [name for name in recipe.kernel.arg_names if name not in recipe.constants]
    aligned = [at for at, arg in enumerate(args) if isinstance(arg, str) or (isinstance(arg, int) and arg % 16 == 0)]
    properties = {"tt.divisibility": aligned, "tt.equal_to": []}
    hints = AttrsDescriptor.from_dict({"cls": "AttrsDescriptor", "arg_properties": properties})
    source = ASTSource(recipe.kernel, dict(zip(names, types, strict=True)), recipe.constants, hints)
    context, options = ir.context(), ascend.NPUOptions()
    ir.load_dialects(context)
    module = ast_to_ttir(recipe.kernel, source, context, options, {"min_dot_size": ascend.min_dot_size(None)}, {})
    metadata = dict(options.__dict__)
    return str(ascend.ttir_to_linalg(ascend.make_ttir(module, metadata, options), metadata, options, named_ops=True))


def to_hivm(linalg: str, flags: list[str]) -> str:
    """The module after the last InlineScope pass. The compiler then fails, as `hivmc` is off its search path."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(linalg)
        command = [str(TOOLS / "bishengir-compile"), "kernel.mlir", *FLAGS, *flags, "-o", "kernel.o"]
        log = subprocess.run(command, cwd=folder, env={"PATH": folder}, capture_output=True, text=True, check=False)
    if "External hivmc run fails" not in log.stderr:
        sys.exit(log.stderr[-2000:])
    return subprocess.check_output([TOOLS / "bishengir-opt"], input=DUMP.findall(log.stderr)[-1], text=True)


def main() -> None:
    cases = {case["ir"]: case for case in json.loads((HERE / "cases.json").read_text()) if case["ir"]}
    for name in sys.argv[1:] or cases:
        # The compiler does not know the 910B4-1, which has the 910B4's cores and buffers.
        target = cases[name]["device"].removesuffix("-1")
        flags = [f"--target={target}", f"--enable-auto-multi-buffer={str(not name.endswith('single')).lower()}"]
        text = to_hivm(to_linalg(recipe(name), cases[name]["args"]), flags)
        (HERE / "ir" / f"{name}.mlir").write_text(text.rstrip() + "\n")
        print(name, flush=True)


if __name__ == "__main__":
    main()
