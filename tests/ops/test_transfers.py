"""Loads, stores, atomics and `debug` against NumPy."""

import numpy as np
import pytest
from harness import Kernel, assert_same, bf16, f16, f32, i1, i8, i16, i32, i64, sample, type_name, typed
from numpy.typing import DTypeLike

each = pytest.mark.parametrize


@each("dtype", [i8, f16, f32, i64])
def test_strided_load_copy_and_store(dtype: DTypeLike) -> None:
    x, kernel = sample((40, 32), dtype), Kernel()
    loaded, copied, out = (
        kernel.buffer((32, 32), dtype),
        kernel.buffer((32, 32), dtype),
        kernel.tensor(np.zeros((32, 64), dtype)),
    )
    kernel.op("load", [kernel.view(kernel.tensor(x), (32, 32), (1, 32), 64)], [loaded])
    kernel.op("copy", [loaded], [copied])
    kernel.op("store", [copied], [kernel.view(out, (32, 32), (64, 1), 7)])
    assert_same(kernel.read(out)[0], np.pad(x[2:34].T, ((0, 0), (7, 25))))


@each("dtype", [i8, f16, f32, i64])
@each("left", [0, 3, 35])
def test_a_load_pads_each_row_to_a_block(left: int, dtype: DTypeLike) -> None:
    x, want, kernel = sample((2, 6), dtype), np.ones((2, 64), dtype), Kernel()
    out, value, count = kernel.load(want.copy()), kernel.scalar(9, dtype), kernel.index(left)
    tail = f"pad_mode = <PadValue> pad_value = {typed(value)} left_padding_num = {typed(count)}"
    kernel.op("load", [kernel.tensor(x)], [kernel.view(out, (2, 6), (64, 1), left)], tail)
    block = 32 // x.itemsize
    want[:, : -(-(left + 6) // block) * block] = 9
    want[:, left : left + 6] = x
    assert_same(kernel.read(out)[0], want)


def test_a_load_pads_with_the_first_element() -> None:
    x, kernel = sample((2, 5), f32), Kernel()
    out = kernel.buffer((2, 8), f32)
    kernel.op("load", [kernel.tensor(x)], [kernel.view(out, (2, 5), (8, 1))], "pad_mode = <PadFirstElem>")
    assert_same(kernel.read(out)[0], x[:, [0, 1, 2, 3, 4, 0, 0, 0]])


@each("condition", [False, True])
def test_a_load_can_fill_its_whole_buffer_first(condition: bool) -> None:
    x, kernel = sample(8, f32), Kernel()
    out, value, holds = kernel.load(np.ones(32, f32)), kernel.scalar(9, f32), kernel.scalar(condition, i1)
    tail = f"pad_mode = <PadValue> pad_value = {typed(value)} init_out_buffer = true init_condition = {typed(holds)}"
    kernel.op("load", [kernel.tensor(x)], [kernel.view(out, (8,), (1,))], tail)
    assert_same(kernel.read(out)[0], np.pad(x, (0, 24), constant_values=9 if condition else 1))


ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}


@each("dtype", [f32, f16, bf16, i8, i16, i32])
@each("kind", ATOMICS)
def test_atomic_by_attribute_and_by_ctrl(kind: str, dtype: DTypeLike) -> None:
    old, new, kernel = sample(32, dtype), sample(32, dtype, 1), Kernel()
    source, (own, after_own, under_ctrl, after_ctrl) = kernel.load(new), (kernel.tensor(old) for _ in range(4))
    kernel.op("store", [source], [own], f"atomic = <{kind}>")
    kernel.op("store", [source], [after_own])
    kernel.emit(f"set_atomic kind = <{kind}>[type = {type_name(dtype)}]")
    kernel.op("store", [source], [under_ctrl])
    kernel.emit(f"set_atomic kind = <none>[type = {type_name(dtype)}]")
    kernel.op("store", [source], [after_ctrl])
    wanted = [ATOMICS[kind](old, new), new] * 2
    for got, want in zip(kernel.read(own, after_own, under_ctrl, after_ctrl), wanted, strict=True):
        assert_same(got, want)


@each(("kind", "combine"), [("and", np.bitwise_and), ("or", np.bitwise_or), ("xor", np.bitwise_xor), ("add", np.add)])
def test_atomic_rmw(kind: str, combine: np.ufunc) -> None:
    old, new, kernel = sample(8, i64), sample(8, i64, 1), Kernel()
    out = kernel.tensor(old)
    kernel.op("atomic_rmw", [kernel.load(new)], [out], f"atomic_kind = <{kind}>")
    assert_same(kernel.read(out)[0], combine(old, new))


def test_compare_and_swap() -> None:
    old, expected, new, kernel = sample(32, i32) % 2, sample(32, i32, 1) % 2, sample(32, i32, 2), Kernel()
    out = kernel.tensor(old)
    kernel.op("atomic_cas", [kernel.load(expected), kernel.load(new)], [out])
    assert_same(kernel.read(out)[0], np.where(old == expected, new, old))


def test_masked_exchange() -> None:
    old, new, mask, kernel = sample(32, f32), sample(32, f32, 1), sample(32, i1), Kernel()
    out, source = kernel.tensor(old), kernel.load(new)
    kernel.op("atomic_xchg", [source], [out], f"mask({typed(kernel.load(mask))})")
    assert_same(np.stack(kernel.read(out, source)), np.where(mask, [new, old], [old, new]))


def debug(kernel: Kernel, kind: str, operand: str, in_hex: bool = False) -> None:
    kernel.emit(f'debug {{debugtype = "{kind}", prefix = " x: ", hex = {str(in_hex).lower()}}} {operand}')


def test_print() -> None:
    kernel = Kernel()
    debug(kernel, "print", typed(kernel.load(np.array([[1.5, -2], [np.inf, 0]], f16))))
    debug(kernel, "print", typed(kernel.load(np.array([255, -1], i16))), in_hex=True)
    debug(kernel, "print", typed(kernel.scalar(-7, i32)))
    output = kernel.launch().output.replace("\\n", "\n")
    for text in ("[[1.5, -2.0],", " [inf, 0.0]]", "x: [0xff, 0xffff]", "x: -7"):
        assert text in output


@each(("values", "code"), [([1, 2, 3], 0), ([1, 0, 3], 1)])
def test_assert(values: list[int], code: int) -> None:
    kernel = Kernel()
    debug(kernel, "assert", typed(kernel.load(np.array(values, i8))))
    assert kernel.launch().code == code
