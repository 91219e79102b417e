"""Elementwise vector ops against NumPy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from harness import (
    Array,
    Kernel,
    apply,
    assert_close,
    assert_same,
    bf16,
    check,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    sample,
    u8,
    u16,
    u32,
    u64,
)
from numpy.typing import DTypeLike

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each = pytest.mark.parametrize
SPECIALS = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 1e-7]


def values(dtype: DTypeLike, seed: int = 0) -> Array:
    """An odd number of bytes' worth of bits, so that no SIMD width divides it."""
    x = sample(104, dtype, seed)
    if np.dtype(dtype).kind not in "iub":
        x[:8] = np.roll(SPECIALS, seed)
    return x


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "vexp": np.exp,
    "vln": np.log,
    "vsqrt": np.sqrt,
    "vrsqrt": lambda x: 1 / np.sqrt(x),
    "vrec": np.reciprocal,
    "vtanh": np.tanh,
    "vsin": np.sin,
    "vcos": np.cos,
    "verf": np.vectorize(math.erf),
}


@each("dtype", [f16, f32])
@each("name", FUNCTIONS)
def test_function(name: str, dtype: DTypeLike) -> None:
    x = values(dtype)
    assert_close(apply(name, [x], x), FUNCTIONS[name](x.astype(f64)).astype(dtype).astype(f64))


@each("dtype", [f16, f32, i16, i32, i64])
def test_abs_and_relu(dtype: DTypeLike) -> None:
    x = values(dtype)
    check("vabs", [x], np.abs(x))
    check("vrelu", [x], np.maximum(x, 0))


ARITHMETIC = {"vadd": np.add, "vsub": np.subtract, "vmul": np.multiply, "vmax": np.maximum, "vmin": np.minimum}


@each("dtype", [f16, bf16, f32, i8, i16, i32, i64])
@each("name", ARITHMETIC)
def test_arithmetic(name: str, dtype: DTypeLike) -> None:
    a, b = values(dtype), values(dtype, 1)
    check(name, [a, b], ARITHMETIC[name](a, b))
    check(name, [a, b[20]], ARITHMETIC[name](a, b[20]))


@each("dtype", [f16, f32])
def test_float_division(dtype: DTypeLike) -> None:
    a, b = values(dtype), values(dtype, 1)
    check("vdiv", [a, b], a / b)
    check("vdiv", [a[20], b], a[20] / b)
    check("vmod", [a, b], np.fmod(a, b))


@each("dtype", [i32, i64])
def test_integer_division_truncates(dtype: DTypeLike) -> None:
    a, b = values(dtype), (values(i16, 1) | 1).astype(dtype)
    check("vmod", [a, b], np.fmod(a, b))
    check("vdiv", [a, b], (a - np.fmod(a, b)) // b)


def test_power() -> None:
    base, exponent = values(i8).astype(i32), (values(u8, 1) % 12).astype(i32)
    check("vpow", [base, exponent], base**exponent)
    check("vpow", [np.array([1, -1, -1, 5], i32), np.array([-3, -3, -2, -1], i32)], np.array([1, -1, 1, 0], i32))


@each("dtype", [i16, i32, i64])
def test_shifts(dtype: Any) -> None:
    x = values(dtype)
    check("vshl", [x, dtype(5)], x << 5)
    check("vshr", [x, dtype(5)], x >> 5, "round : true")


@each("dtype", [i1, i8, u8, i16, u16, i32, u32, i64, u64])
def test_bitwise(dtype: DTypeLike) -> None:
    a, b = values(dtype), values(dtype, 1)
    check("vand", [a, b], a & b)
    check("vor", [a, b], a | b)
    check("vxor", [a, b], a ^ b)
    check("vnot", [a], ~a)


def test_bitwise_on_floats() -> None:
    a, b = values(f32), values(f32, 1)
    assert_same(apply("vand", [a, b], a).view(i32), a.view(i32) & b.view(i32))
    assert_same(apply("vnot", [a], a).view(i32), ~a.view(i32))


COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


@each("dtype", [f16, f32, i16, i32, i64])
@each("mode", COMPARISONS)
def test_compare(mode: str, dtype: DTypeLike) -> None:
    a, b = values(dtype), values(dtype, 1)
    b[::3] = a[::3]
    check("vcmp", [a, b], COMPARISONS[mode](a, b), f"compare_mode = <{mode}>")
    check("vcmp", [a, a[20]], COMPARISONS[mode](a, a[20]).astype(i8), f"compare_mode = <{mode}>")


@each("dtype", [f16, bf16, f32, i16, i32, i64])
def test_select(dtype: DTypeLike) -> None:
    mask, a, b = values(i1), values(dtype, 1), values(dtype, 2)
    check("vsel", [mask, a, b], np.where(mask, a, b))
    check("vsel", [mask, a[20], b], np.where(mask, a[20], b))
    check("vsel", [mask, a[20], b[20]], np.where(mask, a[20], b[20]))


def test_a_condition_of_i8_is_packed_unless_it_selects_64_bits() -> None:
    mask, a, b = values(i1), values(i64, 1), values(i64, 2)
    check("vsel", [mask.astype(i8), a, b], np.where(mask, a, b))
    packed = np.resize(np.packbits(mask, bitorder="little").view(i8), mask.shape)
    check("vsel", [packed, a.astype(i32), b.astype(i32)], np.where(mask, a, b).astype(i32))


@each(
    ("name", "dtype", "wide", "high_first"),
    [("vmulext", i32, i64, False), ("vmulextui", i32, u64, False), ("vmulextended", i16, i32, True)],
)
def test_wide_product(name: str, dtype: DTypeLike, wide: DTypeLike, high_first: bool) -> None:
    a, b, kernel = values(dtype), values(dtype, 1), Kernel()
    outs = [kernel.buffer(a.shape, dtype) for _ in range(2)]
    kernel.op(name, [kernel.load(a), kernel.load(b)], outs)
    as_read = u32 if wide == u64 else dtype
    product = a.view(as_read).astype(wide) * b.view(as_read).astype(wide)
    low, high = kernel.read(*outs[:: -1 if high_first else 1])
    assert_same(low, product.astype(dtype))
    assert_same(high, (product >> (8 * a.itemsize)).astype(dtype))


@each(
    ("left", "right", "axes"),
    [((4, 1), (4, 24), [1]), ((4, 24), (1, 24), [0]), ((4, 1), (1, 24), [0, 1]), ((2, 1, 8), (2, 3, 8), [1])],
)
@each("dtype", [f16, f32, i64])
def test_broadcast_on_the_fly(left: tuple[int, ...], right: tuple[int, ...], axes: list[int], dtype: DTypeLike) -> None:
    a, b = sample(left, dtype), sample(right, dtype, 1)
    check("vsub", [a, b], a - b, f"broadcast = {axes}")


def test_transpose_on_the_fly() -> None:
    a, b = sample((2, 3, 4, 8), f32), sample((2, 3, 4, 8), f32, 1)
    check("vsub", [a, b], (a - b).transpose(2, 0, 1, 3), "transpose = [2, 0, 1, 3]")


ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "rint": np.rint,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
}


@each(
    ("source", "target"),
    [(f32, i64), (f32, i32), (f32, i16), (f16, i32), (f16, i16), (f16, i8), (f16, u8), (bf16, i32), (f32, f32)],
)
@each("mode", ROUNDINGS)
def test_cast_to_integer(mode: str, source: DTypeLike, target: Any) -> None:
    x = np.concatenate([np.arange(-4, 4, 0.25), sample(64, f32) * 100, [60000, -60000]]).astype(source)
    want = ROUNDINGS[mode](x.astype(f64))
    want = want if target == f32 else np.clip(want, np.iinfo(target).min, np.iinfo(target).max)
    check("vcast", [x], want.astype(target), f"round_mode = <{mode}>")


def neighbours(x: Array, target: DTypeLike) -> tuple[Array, Array]:
    """The values of `target` just below and just above each exact `x`."""
    near = x.astype(target)
    below = np.where(near.astype(f64) > x, np.nextafter(near, np.array(-np.inf, target)), near)
    return below, np.where(near.astype(f64) < x, np.nextafter(near, np.array(np.inf, target)), near)


@each(("source", "target"), [(f32, f16), (f32, bf16), (i16, f16), (i32, f32), (i64, f32)])
@each("mode", [*ROUNDINGS, "odd"])
def test_cast_to_a_narrower_float(mode: str, source: DTypeLike, target: DTypeLike) -> None:
    ties = [2049, -2051, 257, -259, 1, 0] + ([2**24 + 1, -(2**24) - 3] if target == f32 else [])
    x = np.concatenate([sample(96, i32 if source == i64 else source).astype(source), np.array(ties, source)])
    exact = x.astype(f64)
    below, above = neighbours(exact, target)
    is_tie = exact - below.astype(f64) == above.astype(f64) - exact
    want = {
        "rint": exact.astype(target),
        "round": np.where(is_tie, np.where(exact < 0, below, above), exact.astype(target)),
        "floor": below,
        "ceil": above,
        "trunc": np.where(exact < 0, above, below),
        "odd": np.where(below.view(f"u{below.itemsize}") & 1, below, above),
    }[mode]
    check("vcast", [x], want, f"round_mode = <{mode}>")


@each(
    ("source", "target"),
    [
        (f16, f32),
        (bf16, f32),
        (i8, f16),
        (u8, f16),
        (i16, f32),
        (i32, i64),
        (i1, f16),
        (i1, bf16),
        (i1, f32),
        (i1, i32),
        (i8, i1),
    ],
)
def test_exact_cast(source: DTypeLike, target: DTypeLike) -> None:
    x = values(source)
    x[20] = 0
    check("vcast", [x], x.astype(target))


@each(("source", "target"), [(i32, i16), (i64, i32), (i32, i8), (i16, i8)])
def test_narrowing_saturates_or_wraps(source: DTypeLike, target: Any) -> None:
    x = values(source) >> (np.arange(104) % 24).astype(source)
    check("vcast", [x], np.clip(x, np.iinfo(target).min, np.iinfo(target).max).astype(target))
    check("vcast", [x], x.astype(target), "round_mode = <truncwithoverflow>")


def test_unsigned_cast_and_bitcast() -> None:
    x = values(i8)
    check("vcast", [x], x.view(u8).astype(f16), "cast = <cast_unsigned>")
    check("vcast", [values(f32)], values(f32).view(i32), "cast = <bitcast>")


def test_overflow_to_f16_is_infinite() -> None:
    check("vcast", [np.array([7e4, -7e4, np.nan, 1e-9], f32)], np.array([np.inf, -np.inf, np.nan, 0], f16))
