"""Arrays on their way to the native module and back."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from . import _dlpack
from ._errors import InputError

_DTYPES: dict[str, np.dtype[Any]] = {
    "i1": np.dtype(bool),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
}
# `numpy.load` gives bf16 as two opaque bytes.
_NAMES = {dtype: name for name, dtype in _DTYPES.items()} | {np.dtype("V2"): "bf16"}
_DTYPES |= {"i4": np.dtype(np.int8), "index": np.dtype(np.int64)}


def plain(value: Any) -> Any:
    """A Python number, a string, a path, or a NumPy array on the same memory."""
    if isinstance(value, np.generic):
        return float(value) if value.dtype == ml_dtypes.bfloat16 else value.item()
    if isinstance(value, int | float | str | os.PathLike | np.ndarray):
        return value
    if hasattr(value, "__dlpack__"):
        return _dlpack.view(value)
    raise TypeError(f"an argument is a number, an array, a path, 'zeros:N' or 'random:N', not {type(value).__name__}")


def element_type(array: NDArray[Any]) -> str:
    """What MLIR calls the array's elements."""
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if dtype not in _NAMES:
        raise InputError(f"an array holds {array.dtype}, which no kernel takes")
    return _NAMES[dtype]


def export(value: Any) -> Any:
    """A `plain` value as the native module takes it."""
    if not isinstance(value, np.ndarray):
        return value
    name = element_type(value)
    ordered = np.ascontiguousarray(value if value.dtype.isnative else value.astype(_DTYPES[name]))
    return name, value.shape, ordered.reshape(-1).view(np.uint8)


def restore(name: str, shape: Sequence[int], data: bytearray) -> NDArray[Any]:
    return np.frombuffer(data, _DTYPES[name]).reshape(shape)


def aliases(values: Sequence[Any]) -> list[tuple[int, int]]:
    """The pairs of positions that hold the very same elements, which a kernel sees as one tensor."""

    def identity(array: NDArray[Any]) -> tuple[object, ...]:
        layout = array.nbytes if array.flags.c_contiguous else (array.shape, array.strides)
        return array.ctypes.data, array.dtype, layout

    arrays = [(at, identity(value)) for at, value in enumerate(values) if isinstance(value, np.ndarray) and value.size]
    return [(i, j) for (i, first), (j, second) in itertools.combinations(arrays, 2) if first == second]
