"""Unwritten bytes are a fault exactly when they reach global memory or an address."""

import numpy as np
import pytest
from harness import Kernel, Value, f16, f32, i1, i32, typed
from numpy.typing import DTypeLike

each = pytest.mark.parametrize
FAULT = ["uninitialized-read"]
LIVE = np.arange(64).reshape(4, 16) < 24


def partly_written(kernel: Kernel, dtype: DTypeLike = f32) -> Value:
    """A 4x16 buffer in which only the first 24 elements, `LIVE`, have been written."""
    out = kernel.buffer((4, 16), dtype)
    kernel.op("vbrc", [kernel.scalar(1, dtype)], [kernel.view(out, (24,), (1,))])
    return out


def stored(kernel: Kernel, value: Value, count: int) -> list[str]:
    """The findings when the first `count` elements of a buffer go to GM."""
    kernel.op("store", [kernel.view(value, (count,), (1,))], [kernel.tensor(np.zeros(count, value.dtype))])
    return kernel.launch().kinds


@each(
    ("name", "shape", "dtype", "tail", "clean"),
    [
        ("copy", (4, 16), f32, "", 24),
        ("vexp", (4, 16), f32, "", 24),
        ("vcast", (4, 16), f16, "", 24),
        ("vreduce <sum>", (4, 1), f32, "reduce_dims = [1]", 1),
        ("vreduce <max>", (1, 16), f32, "reduce_dims = [0]", 0),
        ("vcumsum", (4, 16), f32, "cum_dims = [1] reverse = false", 24),
        ("vcumsum", (4, 16), f32, "cum_dims = [1] reverse = true", 16),
        ("vsort", (4, 16), f32, "descending = false sort_axis = 1", 16),
        ("vflip", (4, 16), f32, "flip_axis = 1", 16),
        ("vtranspose", (16, 4), f32, "permutation = [1, 0]", 2),
        ("vdeinterleave", (4, 8), f32, "index_mode = <CHANNEL_1>", 12),
    ],
)
def test_the_first_spoiled_element(name: str, shape: tuple[int, int], dtype: DTypeLike, tail: str, clean: int) -> None:
    for count, kinds in [(clean, []), (clean + 1, FAULT)][clean == 0 :]:
        kernel = Kernel()
        out = kernel.buffer(shape, dtype)
        kernel.op(name, [partly_written(kernel)], [out], tail)
        assert stored(kernel, out, count) == kinds


@each(("mask", "kinds"), [(LIVE, []), (np.roll(LIVE, 1), FAULT)])
class TestMasks:
    def test_select(self, mask: np.ndarray, kinds: list[str]) -> None:
        kernel = Kernel()
        x = partly_written(kernel)
        kernel.op("vsel", [kernel.load(mask), x, kernel.scalar(0, f32)], [x])
        assert stored(kernel, x, 64) == kinds

    def test_comparison_anded_with_a_mask(self, mask: np.ndarray, kinds: list[str]) -> None:
        kernel = Kernel()
        x, chosen = partly_written(kernel), kernel.buffer((4, 16), i1)
        kernel.op("vcmp", [x, x], [chosen])
        kernel.op("vand", [chosen, kernel.load(mask)], [chosen])
        kernel.op("vsel", [chosen, kernel.scalar(1, f32), kernel.scalar(0, f32)], [x])
        assert stored(kernel, x, 64) == kinds

    def test_integer_times_zero(self, mask: np.ndarray, kinds: list[str]) -> None:
        kernel = Kernel()
        x = partly_written(kernel, i32)
        kernel.op("vmul", [x, kernel.load(mask.astype(i32))], [x])
        assert stored(kernel, x, 64) == kinds


def test_a_float_times_zero_may_be_nan() -> None:
    kernel = Kernel()
    x = partly_written(kernel)
    kernel.op("vmul", [x, kernel.load(LIVE.astype(f32))], [x])
    assert stored(kernel, x, 64) == FAULT


@each(("pads", "kinds"), [(True, []), (False, FAULT)])
def test_the_padding_of_a_load_is_written_only_with_a_value(pads: bool, kinds: list[str]) -> None:
    kernel = Kernel()
    out, tail = kernel.buffer((8,), f32), f"pad_mode = <PadValue> pad_value = {typed(kernel.scalar(0, f32))}"
    kernel.op("load", [kernel.tensor(np.ones(5, f32))], [kernel.view(out, (5,), (1,))], tail if pads else "")
    assert stored(kernel, out, 8) == kinds


def test_padding_with_no_value_zeroes_written_bytes_and_leaves_them_written() -> None:
    kernel = Kernel()
    out = kernel.load(np.full(16, 7, f32))
    kernel.op("load", [kernel.tensor(np.ones(5, f32))], [kernel.view(out, (5,), (1,))])
    assert kernel.read(out)[0].tolist() == [1] * 5 + [0] * 3 + [7] * 8


def test_a_temp_buffer_is_left_with_garbage() -> None:
    kernel = Kernel()
    x, temp = kernel.load(np.ones(64, f32)), kernel.load(np.ones(64, f32))
    kernel.op("vreduce <sum>", [x], [kernel.buffer((1,), f32)], f"temp_buffer({typed(temp)}) reduce_dims = [0]")
    assert stored(kernel, temp, 1) == FAULT


def test_unwritten_indices() -> None:
    kernel = Kernel()
    x, places = kernel.load(np.ones((4, 16), f32)), partly_written(kernel, i32)
    kernel.emit(f"vgather ins({typed(x)}) indices({typed(places)}) outs({typed(kernel.buffer((4, 16), f32))})")
    assert kernel.launch().kinds == FAULT


def test_an_unwritten_scalar_spoils_every_element() -> None:
    kernel = Kernel()
    source, out = kernel.buffer((8,), f32), kernel.load(np.ones(8, f32))
    scalar = Value(kernel.define(f"memref.load {source.name}[{kernel.index(0).name}] : {source.type}"), "f32", f32)
    kernel.op("vadd", [out, scalar], [out])
    assert stored(kernel, out, 1) == FAULT
