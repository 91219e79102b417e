"""Runs `@triton.jit` kernels with no device: the vendor's real compiler makes HIVM, and pipeloom simulates it.

    >>> result = pipeloom.triton.simulate(softmax)[(8,)](x, out, rows, cols, WIDTH=1024)
    >>> result.raise_for_errors()

It needs the `triton` extra: `pip install 'pipeloom[triton]'`.
"""

try:
    import ascendnpuir  # noqa: F401
    import triton.backends.ascend  # noqa: F401
except ImportError as error:
    raise ImportError("pipeloom.triton needs Triton for Ascend: pip install 'pipeloom[triton]'") from error

from ._compiler import CompileError
from ._driver import stand_in_if_missing
from ._rank import Ranked, rank
from ._simulate import Simulation, simulate

__all__ = ["CompileError", "Ranked", "Simulation", "rank", "simulate"]

stand_in_if_missing()
