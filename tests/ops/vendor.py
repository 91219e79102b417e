"""Compiles Triton kernels to HIVM with the vendor's compiler. No NPU is needed."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ascendnpuir
import numpy as np
from harness import Array, run, type_name
from triton._C.libtriton import ir
from triton.backends.ascend import compiler as ascend
from triton.compiler.code_generator import ast_to_ttir
from triton.compiler.compiler import ASTSource

COMPILER = Path(ascendnpuir.__file__).parent / "bin/bishengir-compile"
FLAGS = [
    "--target=Ascend910B3",
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
    "--enable-auto-multi-buffer=true",
    "--mlir-print-ir-before=convert-hivm-to-std",
    "--mlir-print-ir-module-scope",
    "--mlir-print-local-scope",
    "--mlir-disable-threading",
]


def triton_type(arg: Array | int) -> str:
    if not isinstance(arg, np.ndarray):
        return "i32"
    return "*" + re.sub(r"^f", "fp", type_name(arg.dtype)).replace("ui", "u")


def compile_kernel(kernel: Any, args: Sequence[Array | int], constants: dict[str, Any]) -> str:
    """The module as it stands before its ops become library calls."""
    names = [name for name in kernel.arg_names if name not in constants]
    signature = {name: triton_type(arg) for name, arg in zip(names, args, strict=True)}
    context, options = ir.context(), ascend.NPUOptions()
    ir.load_dialects(context)
    hooks = {"min_dot_size": ascend.min_dot_size(None)}
    module = ast_to_ttir(kernel, ASTSource(kernel, signature, constants), context, options, hooks, {})
    metadata = dict(options.__dict__)
    linalg = ascend.ttir_to_linalg(ascend.make_ttir(module, metadata, options), metadata, options, named_ops=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(linalg)
        # With `hivmc` off the path, the compiler stops after its last dump.
        command = [str(COMPILER), "kernel.mlir", *FLAGS, "-o", "kernel.o"]
        log = subprocess.run(
            command, cwd=folder, env={"PATH": folder}, capture_output=True, text=True, check=False
        ).stderr
    dumps = re.findall(r"^module .*?^}$", log, re.MULTILINE | re.DOTALL)
    assert dumps, f"the vendor's compiler failed: {log[:2000]}"
    return str(dumps[-1])


def launch(kernel: Any, args: Sequence[Array | int], uses: str = "", blocks: int = 1, **constants: Any) -> Array:
    """Compiles and runs a kernel, which must hold the text `uses` and check clean. Gives its first argument after."""
    text = compile_kernel(kernel, args, constants)
    assert uses in text, text
    result = run(text, args, {"grid": [blocks, 1, 1]})
    assert result.code == 0, result.output + text
    return result.buffers[0]
