"""`simulate`: one launch, with values, findings and time."""

from __future__ import annotations

import collections
import itertools
import linecache
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _api
from .._errors import InputError, UnsupportedError
from .._results import Profiled, Report
from ._call import Grid, Launcher, bind, configs_of, memory_of, settings_of
from ._compiler import to_hivm

_HOT_LINES_SHOWN = 8
_ORIGIN = re.compile(r"^( *)= note: .* comes? from (.+:\d+):\d+$", re.MULTILINE)


@dataclass(frozen=True)
class Simulation(Report):
    """The result of a simulated launch. Each finding's `origins` are lines of the Python source."""

    program: str = field(repr=False)
    """The HIVM that the vendor's compiler made, which the findings' `lines` refer to."""
    profile: Profiled
    hot_lines: dict[str, int] = field(repr=False)
    """The cycles of the critical path by `file.py:line`, the most first."""


def simulate(kernel: Any, *, machine: str = "Ascend910B3", max_steps: int | None = None) -> Launcher[Simulation]:
    """Stands in for a `@triton.jit` function: `simulate(kernel)[grid](*args, **constants)`.

    It compiles the kernel with the vendor's compiler, runs the result with checks, and updates the arrays in place.
    A fault does not raise: see `Simulation.ok` and `raise_for_errors`. A kernel under `@triton.autotune` takes what
    the call leaves open from its first configuration.
    """

    def launch(grid: Grid, args: tuple[Any, ...], constants: dict[str, Any]) -> Simulation:
        defaults = [settings_of(config) for config in configs_of(kernel)[:1]]
        call = bind(kernel, grid, args, dict(collections.ChainMap(constants, *defaults)), machine)
        program, values = to_hivm(call.unit), pointers(call.args)
        options: _api.Launching = {"grid": call.grid, "machine": machine, "max_steps": max_steps}
        profile = _api.profile(program, values, **options)
        ran = _api.run(program, values, **options)
        _write_back(call.args, values, ran.outputs)
        hot_lines = _hot_lines(profile)
        text = "\n".join([_ORIGIN.sub(_with_source, ran.text), *_describe(profile, hot_lines)])
        return Simulation(ran.ok, ran.findings, ran.data, text, profile.timeline, program, profile, hot_lines)

    return Launcher(launch)


def pointers(args: Mapping[str, Any]) -> list[Any]:
    """The arguments with each array as the memory behind it. Arrays that start at one address get the same."""
    memories = {name: memory_of(name, value) for name, value in args.items() if isinstance(value, np.ndarray)}

    def widest(memory: NDArray[Any]) -> NDArray[Any]:
        start = memory.ctypes.data, memory.dtype
        return max((other for other in memories.values() if (other.ctypes.data, other.dtype) == start), key=len)

    return [widest(memories[name]) if name in memories else value for name, value in args.items()]


def _write_back(args: Mapping[str, Any], values: list[Any], outputs: Mapping[int | str, NDArray[Any]]) -> None:
    """Copies only the elements that changed, as the gaps of one strided array may be the elements of another."""
    names, arrays = list(args), list(args.values())
    buffers = [at for at, value in enumerate(values) if isinstance(value, np.ndarray)]
    changes = {at: _bits(outputs[at]) != _bits(values[at]) for at in buffers}
    written = [at for at in buffers if changes[at].any()]
    for at, other in itertools.product(written, buffers):
        if not values[at].flags.writeable:
            raise InputError(f"the kernel writes to {names[at]}, which is read-only")
        if values[at] is not values[other] and np.shares_memory(arrays[at], arrays[other]):
            raise UnsupportedError(
                f"the kernel writes to {names[at]}, which partly overlaps {names[other]}; pass one array and an offset"
            )
    for at in written:
        np.copyto(_bits(values[at]), _bits(outputs[at]), where=changes[at])


def _bits(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(f"u{array.itemsize}")


def _hot_lines(profile: Profiled) -> dict[str, int]:
    origins = profile.data.get("origins", {})
    cycles: collections.Counter[str] = collections.Counter()
    for cost in profile.data.get("critical_path", []):
        if origin := origins.get(str(cost["line"])):
            cycles[origin.rsplit(":", 1)[0]] += cost["cycles"]
    return dict(cycles.most_common())


def _describe(profile: Profiled, hot_lines: Mapping[str, int]) -> list[str]:
    if profile.cycles is None:
        return []
    lines = [f"{profile.cycles:,} cycles ({profile.time_us} µs), estimated; the critical path by source line:"]
    for place, cycles in itertools.islice(hot_lines.items(), _HOT_LINES_SHOWN):
        lines.append(f"  {cycles / profile.cycles:4.0%}  {place.rpartition('/')[2]}  {_source_at(place)}")
    return lines


def _with_source(note: re.Match[str]) -> str:
    return f"{note[0]}\n{note[1]}            {_source_at(note[2])}".rstrip()


def _source_at(place: str) -> str:
    file, _, line = place.rpartition(":")
    return linecache.getline(file, int(line)).strip()
