"""Drives the vendor's compiler: from a Python function to Triton IR, and from there to HIVM."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import ascendnpuir
from triton._C.libtriton import ir
from triton.backends.ascend import compiler as ascend
from triton.compiler.code_generator import ast_to_ttir
from triton.compiler.compiler import ASTSource
from triton.compiler.errors import CompilationError

from .._errors import PipeloomError

OPTION_NAMES = frozenset(field.name for field in dataclasses.fields(ascend.NPUOptions))

# The launch options that triton-ascend hands on to the compiler, with their flags.
_FLAGS = {
    "multibuffer": "enable-auto-multi-buffer",
    "enable_auto_bind_sub_block": "enable-auto-bind-sub-block",
    "enable_hivm_auto_cv_balance": "enable-hivm-auto-cv-balance",
    "sync_solver": "enable-hivm-graph-sync-solver",
    "unit_flag": "enable-hivm-unit-flag-sync",
    "inject_barrier_all": "enable-hivm-inject-barrier-all-sync",
    "inject_block_all": "enable-hivm-inject-block-all-sync",
    "limit_auto_multi_buffer_only_for_local_buffer": "limit-auto-multi-buffer-only-for-local-buffer",
    "limit_auto_multi_buffer_of_local_buffer": "limit-auto-multi-buffer-of-local-buffer",
    "set_workspace_multibuffer": "set-workspace-multibuffer",
    "tile_mix_vector_loop": "tile-mix-vector-loop",
    "tile_mix_cube_loop": "tile-mix-cube-loop",
    "disable_auto_inject_block_sync": "disable-auto-inject-block-sync",
}
_COMPILE = ["--enable-hfusion-compile=true", "--enable-hivm-compile=true", "--enable-triton-kernel-compile=true"]
_DUMP = [
    "--mlir-print-ir-before=convert-hivm-to-std",
    "--mlir-print-ir-module-scope",
    "--mlir-print-local-scope",
    "--mlir-print-debuginfo",
    "--mlir-disable-threading",
]
_MODULE = re.compile(r"^// -----// IR Dump Before [^\n]*\n(module .*?^\}[^\n]*\n)", re.MULTILINE | re.DOTALL)
_NO_LINES = "TRITON_DISABLE_LINE_INFO"
_environment_lock = threading.Lock()


class CompileError(PipeloomError):
    """Triton or the vendor's compiler rejects the kernel, for example because its tiles do not fit."""


@dataclasses.dataclass(frozen=True)
class Unit:
    """A kernel specialised for one call. Unlike the function, it can be sent to another process."""

    ttir: str
    options: tuple[tuple[str, Any], ...]
    target: str


def specialise(
    kernel: Any, signature: Mapping[str, str], constants: Mapping[str, Any], options: Mapping[str, Any], target: str
) -> Unit:
    """Runs Triton's front end."""
    context, settings = ir.context(), ascend.NPUOptions(**options)
    ir.load_dialects(context)
    source, hooks = ASTSource(kernel, dict(signature), dict(constants)), {"min_dot_size": ascend.min_dot_size(None)}
    with _line_info():
        try:
            module = ast_to_ttir(kernel, source, context, settings, hooks, {})
        except CompilationError as error:
            raise CompileError(f"Triton rejects {kernel.__name__}: {error}") from error
        ttir = str(ascend.make_ttir(module, dict(vars(settings)), settings))
    return Unit(ttir, tuple(sorted(options.items())), target)


def to_linalg(unit: Unit) -> str:
    """What Triton dumps as `kernel.ttadapter.mlir`."""
    settings = ascend.NPUOptions(**dict(unit.options))
    try:
        with _line_info():
            return str(ascend.ttir_to_linalg(unit.ttir, vars(settings), settings, named_ops=True))
    except subprocess.CalledProcessError as error:
        raise CompileError(_reasons("triton-adapter-opt", error.stderr.decode(errors="replace"))) from None


@functools.lru_cache(maxsize=256)
def to_hivm(unit: Unit) -> str:
    """The module as it is before it becomes library calls, with the Python lines that it came from."""
    settings, linalg = ascend.NPUOptions(**dict(unit.options)), to_linalg(unit)
    flags = [f"--{flag}={value}" for name, flag in _FLAGS.items() if (value := getattr(settings, name)) is not None]
    compiler = Path(ascendnpuir.__file__).parent / "bin" / "bishengir-compile"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(linalg, encoding="utf-8")
        command = [str(compiler), "kernel.mlir", f"--target={unit.target}", *_COMPILE, *flags, *_DUMP, "-o", "kernel.o"]
        # With nothing on its search path it stops where it would call `hivmc` for machine code, which is not needed.
        done = subprocess.run(command, cwd=folder, env={"PATH": folder}, capture_output=True, check=False)
    log = done.stderr.decode(errors="replace")
    modules: list[str] = _MODULE.findall(log)
    if not modules:
        raise CompileError(_reasons("bishengir-compile", log))
    return modules[-1]


def _reasons(tool: str, log: str) -> str:
    lines = dict.fromkeys(line[:500] for line in log.splitlines() if re.search("error|Assertion", line, re.IGNORECASE))
    return f"{tool} rejects the kernel:\n" + ("\n".join(list(lines)[:10]) or log[-2000:])


@contextlib.contextmanager
def _line_info() -> Iterator[None]:
    """triton-ascend drops source locations unless the environment asks for them."""
    with _environment_lock:
        before = os.environ.get(_NO_LINES)
        os.environ[_NO_LINES] = "0"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_NO_LINES]
            else:
                os.environ[_NO_LINES] = before
