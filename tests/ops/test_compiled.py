"""Triton kernels, as the vendor's compiler turns them into HIVM, against NumPy."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator, no-untyped-call"
# Triton reads a kernel's annotations itself, so its pointer arguments have none.

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from harness import Array, assert_close, assert_same, bf16, f16, f32, f64, i8, i16, i32, i64, sample
from numpy.typing import DTypeLike

pytest.importorskip("ascendnpuir", reason="needs the packages ascendnpu-ir and triton-ascend")
pytest.importorskip("triton", reason="needs the packages ascendnpu-ir and triton-ascend")

import triton
import triton.language as tl
from triton.language.extra.ascend import libdevice
from vendor import launch

each = pytest.mark.parametrize


@triton.jit
def grid(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def lanewise(out, left, right, OP: tl.constexpr):
    at = tl.arange(0, 128)
    a, b = tl.load(left + at), tl.load(right + at)
    if OP == "cast":
        y = a.to(out.dtype.element_ty)
    elif OP == "quotient":
        y = a // b
    elif OP == "remainder":
        y = a % b
    elif OP == "where":
        y = tl.where((a < b) | (a == 3), a + b, a * b)
    elif OP == "bits":
        y = (a ^ b) + (a >> 3) - (b << 2) + tl.abs(a)
    elif OP == "mulhi":
        y = tl.umulhi(a, b)
    elif OP == "floor":
        y = tl.floor(a) + tl.ceil(b)
    elif OP == "sin":
        y = tl.sin(a) + tl.cos(b)
    elif OP == "tanh":
        y = libdevice.tanh(a) + libdevice.atan(b)
    elif OP == "log":
        y = tl.log2(tl.abs(a)) + tl.exp2(b) + tl.rsqrt(tl.abs(b))
    elif OP == "pow":
        y = libdevice.pow(tl.abs(a), b)
    tl.store(out + at, y)


@each(
    ("source", "target"),
    [
        (f32, i8),
        (f32, i16),
        (f32, i64),
        (f16, i8),
        (f16, bf16),
        (bf16, i32),
        (i8, i32),
        (i8, bf16),
        (i16, i8),
        (i32, i16),
        (i32, f16),
        (i64, i8),
        (i64, i32),
        (i64, f32),
        (i16, i64),
    ],
)
def test_cast(source: DTypeLike, target: DTypeLike) -> None:
    x = sample(128, source)
    x = x * 10 if source in (f32, f16, bf16) else x >> 17 if target == f16 else x
    assert_same(
        launch(lanewise, [np.zeros(128, target), x.astype(source), x.astype(source)], OP="cast"), x.astype(target)
    )


INTEGER: dict[str, Callable[[Array, Array], Array]] = {
    "quotient": lambda a, b: (a - np.fmod(a, b)) // b,
    "where": lambda a, b: np.where((a < b) | (a == 3), a + b, a * b),
    "bits": lambda a, b: (a ^ b) + (a >> 3) - (b << 2) + np.abs(a),
}


@each("dtype", [i8, i16, i32, i64])
@each("name", INTEGER)
def test_integer_arithmetic(name: str, dtype: DTypeLike) -> None:
    a, b = (sample(128, i8) // 2).astype(dtype), (sample(128, i8, 1) // 4 | 1).astype(dtype)
    assert_same(launch(lanewise, [np.zeros_like(a), a, b], OP=name), INTEGER[name](a, b))


@each("dtype", [i32, i64])
def test_remainder(dtype: DTypeLike) -> None:
    a, b = np.abs(sample(128, i16).astype(dtype)), np.abs(sample(128, i8, 1).astype(dtype)) + 1
    assert_same(launch(lanewise, [np.zeros_like(a), a, b], OP="remainder"), a % b)


def test_high_product() -> None:
    a, b = sample(128, i32) & 0x7FFFFFFF, sample(128, i32, 1) & 0x7FFFFFFF
    assert_same(launch(lanewise, [np.zeros_like(a), a, b], OP="mulhi"), a.astype(i64) * b >> 32)


FLOAT: dict[str, Callable[[Array, Array], Array]] = {
    "floor": lambda a, b: np.floor(a) + np.ceil(b),
    "sin": lambda a, b: np.sin(a) + np.cos(b),
    "tanh": lambda a, b: np.tanh(a) + np.arctan(b),
    "log": lambda a, b: np.log2(np.abs(a)) + np.exp2(b) + np.abs(b) ** -0.5,
    "pow": lambda a, b: np.abs(a) ** b,
}


@each("name", FLOAT)
def test_functions_that_the_compiler_expands(name: str) -> None:
    a, b = sample(128, f32), sample(128, f32, 1)
    assert_close(
        launch(lanewise, [np.zeros_like(a), a, b], OP=name), FLOAT[name](a.astype(f64), b.astype(f64)), 32, scale=1
    )


@triton.jit
def reduced(out, source, OP: tl.constexpr, AXIS: tl.constexpr):
    x = tl.load(source + grid(16, 32))
    if OP == "sum":
        y = tl.sum(x, AXIS)
    elif OP == "min":
        y = tl.min(x, AXIS)
    elif OP == "xor":
        y = tl.xor_sum(x, AXIS)
    elif OP == "argmax":
        y = tl.argmax(x, AXIS)
    elif OP == "argmin":
        y = tl.argmin(x, AXIS)
    tl.store(out + tl.arange(0, y.shape[0]), y)


REDUCTIONS: dict[str, Any] = {
    "sum": np.sum,
    "min": np.min,
    "xor": np.bitwise_xor.reduce,
    "argmax": np.argmax,
    "argmin": np.argmin,
}


@each("axis", [0, 1])
@each(
    ("name", "dtype"),
    [
        ("sum", i16),
        ("sum", i64),
        ("sum", f16),
        ("min", i8),
        ("min", bf16),
        ("xor", i32),
        ("argmax", f16),
        ("argmax", i32),
        ("argmin", f32),
    ],
)
def test_reduce(name: str, dtype: DTypeLike, axis: int) -> None:
    x = (sample((16, 32), i8) // 8).astype(dtype)
    want = REDUCTIONS[name](x, axis).astype(i32 if name.startswith("arg") else dtype)
    assert_same(launch(reduced, [np.zeros_like(want), x], OP=name, AXIS=axis), want)


@triton.jit
def rearranged(out, source, indices, OP: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    x = tl.load(source + grid(16, 32))
    if OP == "cumsum":
        y = tl.cumsum(x, 1)
    elif OP == "cumsum_up":
        y = tl.cumsum(x, 0, reverse=True)
    elif OP == "cumprod":
        y = tl.cumprod(x % 2 + 1, 0)
    elif OP == "sort":
        y = tl.sort(x, 1, descending=True)
    elif OP == "flip":
        y = tl.flip(x, 1)
    elif OP == "transpose":
        y = tl.trans(x) + 1
    elif OP == "permute":
        y = tl.reshape(tl.permute(tl.reshape(x, (4, 4, 32)), (1, 0, 2)) + 1, (16, 32))
    elif OP == "interleave":
        y = tl.interleave(x, x + 1)
    elif OP == "split":
        even, odd = tl.split(tl.reshape(x, (16, 16, 2)))
        y = even - odd
    elif OP == "gather":
        y = tl.gather(x, tl.load(indices + grid(16, 32)), 1)
    elif OP == "cat":
        y = tl.reshape(tl.cat(tl.ravel(x), tl.ravel(x) + 1, can_reorder=True), (32, 32))
    elif OP == "slice":
        y = tl.insert_slice(x, tl.extract_slice(x, (2, 3), (4, 8), (1, 1)) + 1, (8, 5), (4, 8), (1, 1))
    tl.store(out + grid(ROWS, COLUMNS), y)


def with_slice_moved(x: Array, _: Array) -> Array:
    y = x.copy()
    y[8:12, 5:13] = x[2:6, 3:11] + 1
    return y


REARRANGEMENTS: dict[str, tuple[str, Callable[[Array, Array], Array]]] = {
    "cumsum": ("", lambda x, _: x.cumsum(1)),
    "cumsum_up": ("vcumsum", lambda x, _: x[::-1].cumsum(0)[::-1]),
    "cumprod": ("vcumprod", lambda x, _: (x % 2 + 1).cumprod(0)),
    "sort": ("vsort", lambda x, _: -np.sort(-x, 1)),
    "flip": ("", lambda x, _: x[:, ::-1]),
    "transpose": ("vtranspose", lambda x, _: x.T + 1),
    "permute": ("", lambda x, _: x.reshape(4, 4, 32).transpose(1, 0, 2).reshape(16, 32) + 1),
    "interleave": ("vinterleave", lambda x, _: np.stack([x, x + 1], -1).reshape(16, 64)),
    "split": ("vdeinterleave", lambda x, _: x[:, ::2] - x[:, 1::2]),
    "gather": ("vgather", lambda x, places: np.take_along_axis(x, places, 1)),
    "cat": ("", lambda x, _: np.concatenate([x, x + 1])),
    "slice": ("", with_slice_moved),
}


@each("dtype", [f16, f32])
@each("name", REARRANGEMENTS)
def test_rearrange(name: str, dtype: DTypeLike) -> None:
    x, places = (sample((16, 32), i8) % 32).astype(dtype), sample((16, 32), i32) % 32
    uses, reference = REARRANGEMENTS[name]
    want = reference(x, places).astype(dtype)
    got = launch(
        rearranged, [np.zeros(want.shape, dtype), x, places], uses, OP=name, ROWS=want.shape[0], COLUMNS=want.shape[1]
    )
    assert_same(got, want)


@triton.jit
def windowed(out, source, first, last, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    columns = tl.arange(0, COLUMNS)[None, :]
    x = tl.load(source + grid(ROWS, COLUMNS), (columns >= first) & (columns < last), 7)
    tl.store(out + grid(ROWS, COLUMNS), x + tl.max(x, 1)[:, None])


@each("dtype", [i8, f16, f32, i64])
@each(("shape", "first", "last"), [((4, 64), 0, 37), ((4, 64), 35, 41), ((8, 2), 0, 1), ((1, 64), 3, 64)])
def test_masked_load(shape: tuple[int, int], first: int, last: int, dtype: DTypeLike) -> None:
    x, columns = (sample(shape, i8) // 4).astype(dtype), np.arange(shape[1])
    got = launch(windowed, [np.zeros_like(x), x, first, last], ROWS=shape[0], COLUMNS=shape[1])
    x = np.where((columns >= first) & (columns < last), x, 7)
    assert_same(got, x + x.max(1, keepdims=True))


@triton.jit
def atomic(out, source, OP: tl.constexpr):
    at = tl.arange(0, 32)
    x = tl.load(source + tl.program_id(0) * 32 + at)
    if OP == "add":
        tl.atomic_add(out + at, x)
    elif OP == "max":
        tl.atomic_max(out + at, x)
    elif OP == "xor":
        tl.atomic_xor(out + at, x)
    elif OP == "exchange":
        tl.atomic_xchg(out + at, x)
    elif OP == "swap_if_zero":
        tl.atomic_cas(out + at, tl.zeros_like(x), x)


ATOMICS: dict[str, Callable[[Array], Array]] = {
    "add": lambda x: x.sum(0),
    "max": lambda x: x.max(0, initial=0),
    "xor": np.bitwise_xor.reduce,
    "exchange": lambda x: x[-1],
    "swap_if_zero": lambda x: x[0],
}


@each(
    ("name", "dtype"),
    [
        ("add", i8),
        ("add", bf16),
        ("add", i64),
        ("max", f16),
        ("max", i32),
        ("xor", i32),
        ("exchange", f32),
        ("swap_if_zero", i32),
    ],
)
def test_atomic(name: str, dtype: DTypeLike) -> None:
    x = (sample((3, 32), i8) // 8 | 1).astype(dtype)
    assert_same(launch(atomic, [np.zeros(32, dtype), x], blocks=3, OP=name), ATOMICS[name](x))


@triton.jit
def product(out, left, right, bias, OP: tl.constexpr, M: tl.constexpr, K: tl.constexpr, N: tl.constexpr):
    a = tl.trans(tl.load(left + grid(K, M))) if OP == "a_transpose" else tl.load(left + grid(M, K))
    b = tl.trans(tl.load(right + grid(N, K))) if OP == "b_transpose" else tl.load(right + grid(K, N))
    y = tl.dot(a, b)
    if OP == "bias":
        y += tl.load(bias + tl.arange(0, N))[None, :]
    tl.store(out + grid(M, N), y)


@each("dtype", [f16, bf16, f32, i8])
@each(
    ("name", "m", "k", "n"),
    [
        ("a_transpose", 64, 32, 96),
        ("b_transpose", 64, 32, 96),
        ("bias", 32, 64, 32),
        ("odd", 20, 40, 24),
        ("odd", 5, 3, 7),
    ],
)
def test_product(name: str, m: int, k: int, n: int, dtype: DTypeLike) -> None:
    a, b = (sample((m, k), i8) // 16).astype(dtype), (sample((k, n), i8, 1) // 16).astype(dtype)
    bias = sample(n, i8, 2).astype(i32 if dtype == i8 else f32)
    args = [
        np.zeros((m, n), bias.dtype),
        a.T if name == "a_transpose" else a,
        b.T if name == "b_transpose" else b,
        bias,
    ]
    want = a.astype(f64) @ b.astype(f64) + (bias if name == "bias" else 0)
    assert_same(launch(product, args, "mmadL1", OP=name, M=m, K=k, N=n), want)


@triton.jit
def masked_product(out, left, right, bias, width):
    columns = tl.arange(0, 32)[None, :]
    y = tl.dot(tl.load(left + grid(32, 32)), tl.load(right + grid(32, 32), columns < width, 0))
    tl.store(out + grid(32, 32), y + tl.load(bias + columns))


@each(("dtype", "width"), [(f16, 17), (i8, 4)])
def test_a_product_fills_its_last_strip(dtype: DTypeLike, width: int) -> None:
    a, b = (sample((32, 32), i8) // 16).astype(dtype), (sample((32, 32), i8, 1) // 16).astype(dtype)
    bias = sample(32, i8, 2).astype(i32 if dtype == i8 else f32)
    got = launch(masked_product, [np.zeros(a.shape, bias.dtype), a, b, bias, width], "mmadL1")
    assert_same(got, a.astype(f64) @ (b.astype(f64) * (np.arange(32) < width)) + bias)


@triton.jit
def batched(out, left, right):
    at = tl.arange(0, 2)[:, None, None] * 1024 + grid(32, 32)[None, :, :]
    tl.store(out + at, tl.dot(tl.load(left + at), tl.load(right + at)))


def test_batched_product() -> None:
    a, b = (sample((2, 32, 32), i8) // 16).astype(f16), (sample((2, 32, 32), i8, 1) // 16).astype(f16)
    assert_same(launch(batched, [np.zeros(a.shape, f32), a, b], "mmadL1"), a.astype(f64) @ b.astype(f64))
