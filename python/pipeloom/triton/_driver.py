"""Lets `@triton.autotune` be applied on a host with no device, where it would fail for want of a driver."""

from __future__ import annotations

import warnings
from typing import Any, NoReturn

from triton.backends import backends
from triton.runtime import driver


def _no_device(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError("there is no device: launch the kernel through pipeloom.triton.simulate")


class _NoDevice:
    def get_benchmarker(self) -> Any:
        return _no_device

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _no_device


def stand_in_if_missing() -> None:
    """Leaves a real driver alone, and one that the user has chosen."""
    with warnings.catch_warnings():
        # The Ascend driver warns of each tool that it does not find.
        warnings.simplefilter("ignore")
        has_device = any(backend.driver.is_active() for backend in backends.values())
    if not has_device and driver.active is driver.default:
        driver.set_active(_NoDevice())
