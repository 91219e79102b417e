"""Builds small HIVM kernels around one op, and runs kernels through the `pipeloom` binary."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

PIPELOOM = Path(os.environ.get("PIPELOOM") or Path(__file__).parents[2] / "target/release/pipeloom").resolve()

f16, bf16, f32, f64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
i1, i8, i16, i32, i64 = np.bool_, np.int8, np.int16, np.int32, np.int64
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64


def type_name(dtype: DTypeLike) -> str:
    """The MLIR spelling of a NumPy type."""
    name = np.dtype(dtype).name
    return "i1" if name == "bool" else name.replace("float", "f").replace("int", "i")


def sample(shape: int | Shape, dtype: DTypeLike, seed: int = 0) -> Array:
    """Floats of both signs around 1, or integers from all of the type's range."""
    rng, kind = np.random.default_rng(seed), np.dtype(dtype)
    if kind == i1:
        return np.asarray(rng.random(shape) < 0.5)
    if np.issubdtype(kind, np.integer):
        limits = np.iinfo(kind.name)
        return np.asarray(rng.integers(limits.min, limits.max, shape, kind.name, endpoint=True))
    return np.asarray(rng.standard_normal(shape) * 2).astype(kind)


def assert_same(got: Array, want: Array) -> None:
    """Equal values, NaN included."""
    assert got.shape == want.shape
    wide = got.dtype if np.issubdtype(got.dtype, np.integer) else f64
    np.testing.assert_array_equal(got.astype(wide), want.astype(got.dtype).astype(wide))


def assert_close(got: Array, want: Array, ulps: float = 1, scale: float = 0) -> None:
    """Within `ulps` of the exact `want`, or of `scale` where terms of that size cancel."""
    limits = ml_dtypes.finfo(got.dtype)
    bound = ulps * float(limits.eps)
    np.testing.assert_allclose(got.astype(f64), want, bound, bound * max(scale, float(limits.tiny)))


@dataclass
class Result:
    code: int
    output: str
    kinds: list[str]
    buffers: dict[int, Array]


def run(text: str, args: Sequence[Array | int | float], launch: dict[str, Any], *flags: str) -> Result:
    """Runs a kernel with all checks on. `kinds` are those of its error findings."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arrays = {i: arg for i, arg in enumerate(args) if isinstance(arg, np.ndarray)}
        for i, array in arrays.items():
            np.save(folder / f"in{i}.npy", np.ascontiguousarray(array))
        listed = [f"in{i}.npy" if i in arrays else arg for i, arg in enumerate(args)]
        (folder / "launch.json").write_text(json.dumps({"args": listed, **launch}))
        (folder / "kernel.mlir").write_text(text)
        command = [str(PIPELOOM), "run", "kernel.mlir", "--launch", "launch.json", "--out", "out", "--json", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)
        if done.returncode not in (0, 1):
            return Result(done.returncode, done.stdout + done.stderr, [], {})
        kinds = [found["kind"] for found in json.loads(done.stdout)["findings"] if found["severity"] == "error"]
        buffers = {
            i: np.load(folder / f"out/arg{i}.npy").ravel().view(a.dtype).reshape(a.shape) for i, a in arrays.items()
        }
        return Result(done.returncode, done.stdout + done.stderr, kinds, buffers)


@dataclass(frozen=True)
class Value:
    """An SSA value. A memref also has a shape and a place: an address on chip, or an argument's number in GM."""

    name: str
    type: str
    dtype: DTypeLike
    shape: Shape = ()
    place: int = 0

    @property
    def size(self) -> int:
        """In bytes."""
        count = int(np.prod(self.shape))
        return -(-count // 8) if self.dtype == i1 else count * np.dtype(self.dtype).itemsize


def memref(shape: Shape, dtype: DTypeLike, space: str, layout: str = "") -> str:
    sizes = "".join(f"{size}x" for size in shape)
    return f"memref<{sizes}{type_name(dtype)}, {layout and layout + ', '}#hivm.address_space<{space}>>"


def typed(*values: Value) -> str:
    return f"{', '.join(value.name for value in values)} : {', '.join(value.type for value in values)}"


class Kernel:
    """A kernel for one core, with a barrier after every op."""

    def __init__(self, core: str = "AIV") -> None:
        self.core = core
        self.lines: list[str] = []
        self.params: list[Value] = []
        self.args: list[Array] = []
        self.free = 0

    def define(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def scalar(self, value: float, dtype: DTypeLike) -> Value:
        kind = np.dtype(dtype)
        text = str(int(value)) if kind.kind in "iub" else hex(np.array(value, kind).view(f"u{kind.itemsize}"))
        name = self.define(f"arith.constant {text} : {type_name(kind)}")
        return Value(name, type_name(kind), dtype)

    def index(self, value: int) -> Value:
        return Value(self.define(f"arith.constant {value} : index"), "index", i64)

    def tensor(self, array: Array) -> Value:
        """A new argument in GM."""
        value = Value(
            f"%arg{len(self.args)}", memref(array.shape, array.dtype, "gm"), array.dtype, array.shape, len(self.args)
        )
        self.params.append(value)
        self.args.append(array)
        return value

    def buffer(self, shape: Shape, dtype: DTypeLike, space: str = "ub", at: int | None = None) -> Value:
        """Unwritten on-chip memory, or another view of the bytes `at` an address."""
        place, kind = self.free if at is None else at, memref(shape, dtype, space)
        name = self.define(f"hivm.hir.pointer_cast({self.scalar(place, i64).name}) : {kind}")
        value = Value(name, kind, dtype, shape, place)
        if at is None:
            self.free += -(-value.size // 512) * 512
        return value

    def view(self, of: Value, shape: Shape, strides: Shape, offset: int = 0) -> Value:
        space = of.type.split("address_space<")[1].rstrip(">")
        kind = memref(shape, of.dtype, space, f"strided<{list(strides)}, offset: {offset}>")
        where = f"offset: [{offset}], sizes: {list(shape)}, strides: {list(strides)}"
        return Value(
            self.define(f"memref.reinterpret_cast {of.name} to {where} : {of.type} to {kind}"), kind, of.dtype, shape
        )

    def emit(self, text: str) -> None:
        self.lines += [f"hivm.hir.{text}", "hivm.hir.pipe_barrier[<PIPE_ALL>]"]

    def op(self, name: str, ins: Sequence[Value], outs: Sequence[Value], tail: str = "") -> None:
        self.emit(f"{name} ins({typed(*ins)}) outs({typed(*outs)}) {tail}")

    def load(self, array: Array) -> Value:
        """A buffer in UB that holds `array`."""
        value = self.buffer(array.shape, array.dtype)
        raw = np.packbits(array, bitorder="little") if array.dtype == i1 else np.ascontiguousarray(array).ravel()
        self.op("load", [self.tensor(raw.view(i8))], [self.buffer((value.size,), i8, at=value.place)])
        return value

    def launch(self, *flags: str) -> Result:
        params = ", ".join(f"{param.name}: {param.type}" for param in self.params)
        attributes = "hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>"
        body = "".join(f"  {line}\n" for line in self.lines)
        core = f"hivm.func_core_type = #hivm.func_core_type<{self.core}>"
        text = f"func.func @test({params}) attributes {{{attributes}, {core}}} {{\n{body}  return\n}}\n"
        return run(text, self.args, {"blocks": 1}, *flags)

    def store(self, value: Value) -> Value:
        """A new argument that receives the bytes of a whole buffer."""
        raw = self.tensor(np.zeros(value.size, i8))
        self.op("store", [self.buffer((value.size,), i8, at=value.place)], [raw])
        return raw

    def read(self, *values: Value) -> list[Array]:
        """Runs the kernel, which must check clean, and gives what some whole buffers or tensors hold at its end."""
        places = [(value if "<gm>" in value.type else self.store(value)).place for value in values]
        result = self.launch()
        assert result.code == 0, result.output

        def decode(value: Value, raw: Array) -> Array:
            if value.dtype == i1:
                return np.unpackbits(raw.view(u8), bitorder="little").astype(i1).reshape(value.shape)
            return raw.ravel().view(value.dtype).reshape(value.shape)

        return [decode(value, result.buffers[place]) for value, place in zip(values, places, strict=True)]


def apply(name: str, inputs: Sequence[Array | np.generic], like: Array, tail: str = "") -> Array:
    """The result of one vector op. It has the shape and type of `like`."""
    kernel = Kernel()
    ins = [kernel.load(x) if isinstance(x, np.ndarray) else kernel.scalar(x.item(), x.dtype) for x in inputs]
    out = kernel.buffer(like.shape, like.dtype)
    kernel.op(name, ins, [out], tail)
    return kernel.read(out)[0]


def check(name: str, inputs: Sequence[Array | np.generic], want: Array, tail: str = "") -> None:
    assert_same(apply(name, inputs, want, tail), want)
