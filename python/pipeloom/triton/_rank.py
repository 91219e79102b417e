"""`rank`: a kernel's configurations in the order of their estimated time."""

from __future__ import annotations

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _api, _arrays
from .._errors import InputError, PipeloomError
from .._results import Finding
from ._call import Grid, Launcher, bind, configs_of, settings_of
from ._compiler import CompileError, Unit, to_hivm
from ._simulate import pointers

_MOST_BYTES_SENT = 1 << 20


@dataclass(frozen=True)
class Ranked:
    """How one configuration fares."""

    config: Any
    """As it was given."""
    cycles: int | None = None
    """An estimate. None if it hangs, or there is an `error`."""
    time_us: float | None = None
    findings: list[Finding] = field(default_factory=list)
    error: PipeloomError | None = None
    """Why it could not be compiled or modelled."""

    @property
    def sound(self) -> bool:
        """It was compiled and checked, and no finding is an error."""
        return self.error is None and all(finding.severity != "error" for finding in self.findings)


def rank(
    kernel: Any,
    configs: Iterable[Any] | None = None,
    *,
    executor: Executor | None = None,
    machine: str = "Ascend910B3",
    max_steps: int | None = None,
) -> Launcher[list[Ranked]]:
    """Orders configurations without running the kernel: `rank(kernel, configs)[grid](*args, **constants)`.

    Each is a `triton.Config` or a mapping of constants and compiler options; by default they are those of the kernel's
    `@triton.autotune`. The sound ones come first, the fastest at the front; then the unsound; then those that do not
    compile. With an `executor`, each is compiled, checked and timed there. The arrays stay as they are, and a float
    array over 1 MiB is replaced by random data, so that little is sent.
    """
    candidates = configs_of(kernel) if configs is None else list(configs)
    if not candidates:
        raise InputError("there is nothing to rank: give configs, or a kernel under @triton.autotune")

    def launch(grid: Grid, args: tuple[Any, ...], constants: dict[str, Any]) -> list[Ranked]:
        tasks, failed = [], []
        for config in candidates:
            try:
                call = bind(kernel, grid, args, {**constants, **settings_of(config)}, machine)
            except CompileError as error:
                failed.append(Ranked(config, error=error))
                continue
            values = pointers(call.args)
            options = {"grid": call.grid, "aliases": _arrays.aliases(values), "max_steps": max_steps}
            tasks.append((config, (call.unit, [_light(value) for value in values], options)))
        verdicts = (executor.map if executor else map)(_judge, [task for _, task in tasks])
        ranked = [Ranked(config, **verdict) for (config, _), verdict in zip(tasks, verdicts, strict=True)]
        return sorted(ranked + failed, key=_order)

    return Launcher(launch)


def _light(value: Any) -> Any:
    """Integers often decide addresses and trip counts, so they are always kept."""
    is_bulk = isinstance(value, np.ndarray) and value.dtype.kind not in "biu" and value.nbytes > _MOST_BYTES_SENT
    return f"random:{value.size}" if is_bulk else value


def _judge(task: tuple[Unit, list[Any], Any]) -> dict[str, Any]:
    """Runs on a worker, which needs pipeloom and its `triton` extra, but not the kernel's source."""
    unit, values, options = task
    try:
        program = to_hivm(unit)
        checked = _api.check(program, values, machine=unit.target, **options)
        profile = _api.profile(program, values, machine=unit.target, timeline=False, **options)
    except PipeloomError as error:
        return {"error": error}
    return {"cycles": profile.cycles, "time_us": profile.time_us, "findings": checked.findings}


def _order(ranked: Ranked) -> tuple[bool, bool, float]:
    return ranked.error is not None, not ranked.sound, math.inf if ranked.cycles is None else ranked.cycles
