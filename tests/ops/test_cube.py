"""`nd2nz`, `mmadL1`, `fixpipe` and `nz2nd` against NumPy."""

import numpy as np
import pytest
from harness import Array, Kernel, Value, assert_close, assert_same, bf16, f16, f32, f64, i1, i8, i32, sample, typed
from numpy.typing import DTypeLike

each = pytest.mark.parametrize


def small(shape: tuple[int, int], dtype: DTypeLike, seed: int = 0) -> Array:
    """Whole numbers, so that every order of summation gives the same result."""
    return (sample(shape, i8, seed) // 16).astype(dtype)


def fractal(kernel: Kernel, rows: int, columns: int, dtype: DTypeLike, space: str) -> Value:
    """A buffer for a matrix, with both sides rounded up to 32."""
    width = 16 if space == "cc" else 32 // np.dtype(dtype).itemsize
    return kernel.buffer((-(-columns // 32) * 32 // width, -(-rows // 32) * 2, 16, width), dtype, space)


def to_l1(kernel: Kernel, x: Array) -> Value:
    out = fractal(kernel, x.shape[0], x.shape[1], x.dtype, "cbuf")
    kernel.op("nd2nz {dst_continuous}", [kernel.tensor(x)], [out])
    return out


def multiply(
    kernel: Kernel, a: Array, b: Array, attributes: str = "", onto: Value | None = None, bias: Value | None = None
) -> Value:
    (m, k), n = a.shape, b.shape[1]
    out = onto or fractal(kernel, m, n, i32 if a.dtype == i8 else f32, "cc")
    left, right = (
        to_l1(kernel, a.T if "a_transpose" in attributes else a),
        to_l1(kernel, b.T if "b_transpose" in attributes else b),
    )
    ins = [left, right, kernel.scalar(onto is None, i1), *map(kernel.index, (m, k, n)), *([bias] if bias else [])]
    kernel.op(f"mmadL1 {{{attributes}}}", ins, [out])
    return out


def drain(kernel: Kernel, sums: Value, start: Array, attributes: str = "", tail: str = "") -> Array:
    out = kernel.tensor(start)
    kernel.op(f"fixpipe {{dma_mode = #hivm.dma_mode<nz2nd>{attributes and ', ' + attributes}}}", [sums], [out], tail)
    return kernel.read(out)[0]


@each("dtype", [f16, bf16, f32, i8])
@each("attributes", ["", "a_transpose", "b_transpose", "a_transpose, b_transpose"])
@each(("m", "k", "n"), [(32, 64, 96), (1, 1, 1), (21, 45, 7), (64, 300, 40)])
def test_product(m: int, k: int, n: int, attributes: str, dtype: DTypeLike) -> None:
    a, b, kernel = small((m, k), dtype), small((k, n), dtype, 1), Kernel("AIC")
    sums = multiply(kernel, a, b, attributes)
    multiply(kernel, a, b, attributes, onto=sums)
    assert_same(drain(kernel, sums, np.zeros((m, n), sums.dtype)), 2 * a.astype(f64) @ b.astype(f64))


def test_products_are_summed_in_f32() -> None:
    a, b, kernel = sample((32, 64), f16), sample((64, 32), f16, 1), Kernel("AIC")
    assert_close(
        drain(kernel, multiply(kernel, a, b), np.zeros((32, 32), f32)), a.astype(f64) @ b.astype(f64), 8, scale=32
    )


def test_hf32_rounds_the_inputs() -> None:
    a, kernel = np.array([[1 + 2**-11], [1 + 2**-13]], f32), Kernel("AIC")
    sums = multiply(kernel, a, np.ones((1, 1), f32), "enable_HF32")
    assert_same(drain(kernel, sums, np.zeros((2, 1), f32)), np.array([[1 + 2**-11], [1]]))


@each(("dtype", "bias_type"), [(f16, f32), (f16, f16), (f32, f32), (i8, i32)])
def test_bias_is_added_only_when_initialising(dtype: DTypeLike, bias_type: DTypeLike) -> None:
    a, b, row, kernel = small((32, 32), dtype), small((32, 64), dtype, 1), small((1, 64), bias_type, 2), Kernel("AIC")
    bias = kernel.buffer(row.shape, bias_type, "cbuf")
    kernel.op("load", [kernel.tensor(row)], [bias])
    sums = multiply(kernel, a, b, bias=bias)
    multiply(kernel, a, b, onto=sums, bias=bias)
    assert_same(drain(kernel, sums, np.zeros((32, 64), sums.dtype)), 2 * a.astype(f64) @ b.astype(f64) + row)


def test_an_empty_product_leaves_c_alone() -> None:
    a, kernel = small((32, 32), f16), Kernel("AIC")
    sums, held = multiply(kernel, a, a), to_l1(kernel, a)
    kernel.op("mmadL1", [held, held, kernel.scalar(True, i1), *map(kernel.index, (32, 0, 32))], [sums])
    assert_same(drain(kernel, sums, np.zeros((32, 32), f32)), a.astype(f64) @ a.astype(f64))


def test_row_major_operands() -> None:
    a, b, kernel = small((20, 40), f16), small((40, 24), f16, 1), Kernel("AIC")
    left, right = kernel.buffer((32, 48), f16, "cbuf"), kernel.buffer((48, 32), f16, "cbuf")
    sums = kernel.buffer((32, 32), f32, "cc")
    kernel.op("nd2nz", [kernel.tensor(a)], [kernel.view(left, a.shape, (48, 1))])
    kernel.op("nd2nz", [kernel.tensor(b)], [kernel.view(right, b.shape, (32, 1))])
    kernel.op("mmadL1", [left, right, kernel.scalar(True, i1), *map(kernel.index, (20, 40, 24))], [sums])
    assert_same(
        drain(kernel, kernel.view(sums, (20, 24), (32, 1)), np.zeros((20, 24), f32)), a.astype(f64) @ b.astype(f64)
    )


@each(("source", "target", "mode"), [(f32, f16, "F322F16"), (f32, bf16, "F322BF16"), (i8, i8, "S322I8")])
@each("relu", ["NO_RELU", "NORMAL_RELU"])
def test_quantisation_and_relu(relu: str, source: DTypeLike, target: DTypeLike, mode: str) -> None:
    a, b, kernel = small((32, 32), source) * 9, small((32, 32), source, 1), Kernel("AIC")
    want = np.maximum(a.astype(f64) @ b.astype(f64), 0 if relu == "NORMAL_RELU" else -np.inf)
    attributes = f"pre_quant = #hivm.fixpipe_pre_quant_mode<{mode}>, pre_relu = #hivm.fixpipe_pre_relu_mode<{relu}>"
    got = drain(kernel, multiply(kernel, a, b), np.zeros((32, 32), target), attributes)
    assert_same(got, np.clip(want, -128, 127) if target == i8 else want)


def test_scaled_fixpipe() -> None:
    a, kernel = small((32, 32), f16), Kernel("AIC")
    sums, tail = multiply(kernel, a, a), f"quant_scale = {typed(kernel.scalar(0.25, f32))}"
    got = drain(kernel, sums, np.zeros((32, 32), f32), "pre_quant = #hivm.fixpipe_pre_quant_mode<QF322F32_PRE>", tail)
    assert_same(got, a.astype(f64) @ a.astype(f64) / 4)


@each(("kind", "combine"), [("add", np.add), ("max", np.maximum), ("min", np.minimum)])
def test_atomic_fixpipe(kind: str, combine: np.ufunc) -> None:
    a, old, kernel = small((32, 32), f16), small((32, 32), f32, 1), Kernel("AIC")
    sums = multiply(kernel, a, a)
    kernel.emit(f"set_atomic kind = <{kind}>[type = f32]")
    assert_same(drain(kernel, sums, old), combine(old, a.astype(f64) @ a.astype(f64)))


def test_fixpipe_layouts() -> None:
    a, b, kernel = small((32, 32), f16), small((32, 64), f16, 1), Kernel("AIC")
    sums, want = multiply(kernel, a, b), a.astype(f64) @ b.astype(f64)
    strips, transposed, via_l1 = (kernel.tensor(np.zeros(shape, f32)) for shape in [(32, 64), (64, 32), (32, 64)])
    held = fractal(kernel, 32, 64, f32, "cbuf")
    kernel.op("fixpipe", [sums], [strips])
    kernel.op("fixpipe {dma_mode = #hivm.dma_mode<nz2dn>}", [sums], [transposed])
    kernel.op("fixpipe {channel_split = true}", [sums], [held])
    kernel.op("nz2nd", [held], [via_l1])
    in_strips = want.reshape(32, 4, 16).transpose(1, 0, 2).reshape(32, 64)
    for got, wanted in zip(kernel.read(strips, transposed, via_l1), [in_strips, want.T, want], strict=True):
        assert_same(got, wanted)


@each("dtype", [i8, f16, f32])
def test_nd2nz_lays_out_strips_and_pads_the_last_with_zeros(dtype: DTypeLike) -> None:
    x, kernel = sample((32, 61), dtype), Kernel("AIC")
    held, width = to_l1(kernel, x), 32 // x.itemsize
    raw, back = kernel.tensor(np.zeros((32 * 64 // width, width), dtype)), kernel.tensor(np.zeros((20, 50), dtype))
    kernel.op("nz2nd", [kernel.view(held, raw.shape, (width, 1))], [raw])
    kernel.op("nz2nd", [held], [back])
    got_raw, got_back = kernel.read(raw, back)
    assert_same(got_raw, np.pad(x, ((0, 0), (0, 3))).reshape(32, -1, width).transpose(1, 0, 2).reshape(raw.shape))
    assert_same(got_back, x[:20, :50])


@each(("rows", "columns", "kinds"), [(20, 16, []), (21, 16, ["uninitialized-read"]), (20, 17, ["uninitialized-read"])])
def test_only_what_the_real_sizes_cover_is_written(rows: int, columns: int, kinds: list[str]) -> None:
    kernel = Kernel("AIC")
    sums = multiply(kernel, small((20, 20), f16), small((20, 16), f16))
    kernel.op("fixpipe {dma_mode = #hivm.dma_mode<nz2nd>}", [sums], [kernel.tensor(np.zeros((rows, columns), f32))])
    assert kernel.launch().kinds == kinds


def test_a_depth_past_what_was_loaded_spoils_the_product() -> None:
    kernel = Kernel("AIC")
    held, sums = to_l1(kernel, small((16, 16), f16)), fractal(kernel, 32, 32, f32, "cc")
    kernel.op("mmadL1", [held, held, kernel.scalar(True, i1), *map(kernel.index, (16, 17, 16))], [sums])
    kernel.op("fixpipe {dma_mode = #hivm.dma_mode<nz2nd>}", [sums], [kernel.tensor(np.zeros((1, 1), f32))])
    assert kernel.launch().kinds == ["uninitialized-read"]
