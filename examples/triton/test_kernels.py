"""Tests Ascend kernels in ordinary CI, with no device.

pip install '.[triton]' pytest
pytest examples/triton
"""

import linecache
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

pytest.importorskip("ascendnpuir", reason="needs pipeloom's `triton` extra")

import triton_kernels as kernels

from pipeloom.triton import rank, simulate


def normal(*shape: int, dtype: Any = np.float16, seed: int = 0) -> NDArray[Any]:
    return np.asarray(np.random.default_rng(seed).standard_normal(shape), dtype)


def softmax(x: NDArray[Any]) -> NDArray[Any]:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


@pytest.mark.parametrize(("rows", "cols"), [(31, 1000), (3, 7)])
def test_softmax(rows: int, cols: int) -> None:
    x = normal(rows, cols, dtype=np.float32)
    out = np.empty_like(x)

    simulate(kernels.softmax)[(4,)](x, out, rows, cols, WIDTH=1024).raise_for_errors()

    np.testing.assert_allclose(out, softmax(x.astype(float)), rtol=1e-5)


def test_matmul() -> None:
    a, b, c = normal(128, 256), normal(256, 128, seed=1), np.empty((128, 128), np.float16)

    simulate(kernels.matmul)[(2, 2)](a, b, c, 128, 256, TM=64, TN=64, TK=64).raise_for_errors()

    np.testing.assert_allclose(c, a.astype(float) @ b.astype(float), rtol=1e-3, atol=1e-4)


def test_flash_attention() -> None:
    q, k, v = normal(2, 128, 64), normal(2, 512, 64, seed=1), normal(2, 512, 64, seed=2)
    out = np.empty_like(q)

    simulate(kernels.flash_attention)[(2, 2)](q, k, v, out, 0.125, 128, 512, D=64, TQ=64, TK=64).raise_for_errors()

    want = softmax(q.astype(float) @ k.astype(float).swapaxes(1, 2) * 0.125) @ v.astype(float)
    np.testing.assert_allclose(out, want, rtol=1e-3, atol=2e-4)


def test_a_miscompiled_kernel_is_caught() -> None:
    """Triton's interpreter passes this kernel, as it never sees what the compiler makes of it."""
    a, b, c = normal(32, 512), normal(512, 64, seed=1), np.zeros((32, 64), np.float32)

    result = simulate(kernels.split_k_matmul)[(4,)](a, b, c, 512, M=32, N=64, TK=64)

    assert not np.allclose(c, a.astype(float) @ b.astype(float), atol=1e-2)
    [finding] = result.errors
    assert finding.kind == "uninitialized-read"
    file, line, _ = finding.origins[0].rsplit(":", 2)
    assert "tl.atomic_add" in linecache.getline(file, int(line))


def test_larger_tiles_are_ranked_faster() -> None:
    a, b, c = normal(256, 512), normal(512, 256), np.empty((256, 256), np.float16)
    configs = [{"TM": size, "TN": size, "TK": size} for size in (16, 64)]

    ranking = rank(kernels.matmul, configs)[lambda meta: (256 // meta["TM"], 256 // meta["TN"])](a, b, c, 256, 512)

    assert [(each.config["TM"], each.sound) for each in ranking] == [(64, True), (16, True)]
