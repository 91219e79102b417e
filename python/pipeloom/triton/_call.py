"""Binds a call's arguments to a kernel, as Triton's launcher does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction, mangle_type

from .. import _arrays
from .._api import grid_sizes
from .._errors import UnsupportedError
from ._compiler import OPTION_NAMES, Unit, specialise

T = TypeVar("T")
Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]


class Launcher(Generic[T]):
    """Is launched like a Triton kernel: `launcher[grid](*args, **constants)`."""

    def __init__(self, launch: Callable[[Grid, tuple[Any, ...], dict[str, Any]], T]) -> None:
        self._launch = launch

    def __getitem__(self, grid: Grid) -> Callable[..., T]:
        return lambda *args, **constants: self._launch(grid, args, constants)


@dataclass(frozen=True)
class Call:
    """One launch of a specialised kernel."""

    unit: Unit
    grid: tuple[int, int, int]
    args: dict[str, Any]
    """The arguments that are left at run time, by name: numbers, and arrays on the caller's own memory."""


def configs_of(kernel: Any) -> list[Any]:
    """Those of a `@triton.autotune` around the function, if there is one."""
    while isinstance(kernel, Heuristics):
        kernel = kernel.fn
    return list(kernel.configs) if isinstance(kernel, Autotuner) else []


def settings_of(config: Any) -> dict[str, Any]:
    """The keywords that a `triton.Config`, or a plain mapping, adds to a call."""
    return dict(config if isinstance(config, Mapping) else config.all_kwargs())


def bind(kernel: Any, grid: Grid, args: Sequence[Any], keywords: Mapping[str, Any], target: str) -> Call:
    keywords = dict(keywords)
    while isinstance(kernel, Heuristics | Autotuner):
        for name, heuristic in (kernel.values if isinstance(kernel, Heuristics) else {}).items():
            keywords[name] = heuristic({**dict(zip(kernel.arg_names, args, strict=False)), **keywords})
        kernel = kernel.fn
    if not isinstance(kernel, JITFunction):
        raise TypeError(f"expected a @triton.jit function (with TRITON_INTERPRET unset), not {type(kernel).__name__}")
    options = {name: keywords.pop(name) for name in OPTION_NAMES.intersection(keywords).difference(kernel.arg_names)}
    bound = kernel.signature.bind(*args, **keywords)
    bound.apply_defaults()
    signature, constants, left = {}, {}, {}
    for param, given in zip(kernel.params, bound.arguments.values(), strict=True):
        value = given if param.is_constexpr or given is None else _arrays.plain(given)
        if not param.is_constexpr:
            signature[param.name] = param.annotation_type or _type_of(param.name, value)
        # Triton compiles an integer argument of 1 into the kernel.
        is_one = isinstance(value, int) and value == 1 and not param.do_not_specialize
        if param.is_constexpr or value is None or is_one:
            constants[param.name] = value
        else:
            left[param.name] = value
    sizes = grid_sizes(grid(dict(bound.arguments)) if callable(grid) else grid)
    return Call(specialise(kernel, signature, constants, options, target), sizes, left)


def _type_of(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray):
        return "*" + _arrays.element_type(value).replace("ui", "u").replace("f", "fp").replace("bfp", "bf")
    if not isinstance(value, int | float | None):
        raise TypeError(f"{name} is a number or an array, not {type(value).__name__}")
    return "*i8" if value is None else str(mangle_type(value))


def memory_of(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """What a pointer to the array reaches: everything from its first element to its last, with the gaps between."""
    steps = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    if any(step < 0 or step % array.itemsize for step in steps) or not array.dtype.isnative:
        raise UnsupportedError(f"{name} is reversed, byte-swapped or unaligned, which no tensor on a device is")
    count = sum(steps) // array.itemsize + 1 if array.size else 0
    bits = array.view(f"u{array.itemsize}")
    return np.lib.stride_tricks.as_strided(bits, (count,), (array.itemsize,)).view(array.dtype)
