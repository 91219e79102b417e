"""Ordinary Triton kernels. Nothing in them is particular to pipeloom."""

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, rows, cols, WIDTH: tl.constexpr):
    col = tl.arange(0, WIDTH)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        values = tl.load(x + row * cols + col, col < cols, other=-float("inf"))
        weights = tl.exp(values - tl.max(values, 0))
        tl.store(out + row * cols + col, weights / tl.sum(weights, 0), col < cols)


@triton.jit
def matmul(a, b, c, N, K, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr):
    m = tl.program_id(0) * TM + tl.arange(0, TM)[:, None]
    n = tl.program_id(1) * TN + tl.arange(0, TN)[None, :]
    acc = tl.zeros((TM, TN), tl.float32)
    for first in range(0, K, TK):
        k = first + tl.arange(0, TK)
        acc = tl.dot(tl.load(a + m * K + k[None, :]), tl.load(b + k[:, None] * N + n), acc)
    tl.store(c + m * N + n, acc.to(c.dtype.element_ty))


@triton.jit
def flash_attention(q, k, v, out, scale, queries, keys, D: tl.constexpr, TQ: tl.constexpr, TK: tl.constexpr):
    head = tl.program_id(1)
    d = tl.arange(0, D)[None, :]
    row = tl.program_id(0) * TQ + tl.arange(0, TQ)
    q_at = (head * queries + row[:, None]) * D + d
    q_tile = tl.load(q + q_at)
    peak = tl.full((TQ,), -float("inf"), tl.float32)
    total = tl.zeros((TQ,), tl.float32)
    acc = tl.zeros((TQ, D), tl.float32)
    for first in range(0, keys, TK):
        kv_at = (head * keys + first + tl.arange(0, TK)[:, None]) * D + d
        score = tl.dot(q_tile, tl.trans(tl.load(k + kv_at))) * scale
        new_peak = tl.maximum(peak, tl.max(score, 1))
        weight = tl.exp(score - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weight, 1)
        acc = acc * decay[:, None] + tl.dot(weight.to(v.dtype.element_ty), tl.load(v + kv_at))
        peak = new_peak
    tl.store(out + q_at, (acc / total[:, None]).to(out.dtype.element_ty))


@triton.jit
def split_k_matmul(a, b, c, K, M: tl.constexpr, N: tl.constexpr, TK: tl.constexpr):
    """Valid Triton, which ascendnpu-ir 1.2.0 compiles into wrong code without a word."""
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    acc = tl.zeros((M, N), tl.float32)
    for first in range(tl.program_id(0) * TK, K, tl.num_programs(0) * TK):
        k = first + tl.arange(0, TK)
        acc = tl.dot(tl.load(a + m * K + k[None, :]), tl.load(b + k[:, None] * N + n), acc)
    tl.atomic_add(c + m * N + n, acc)
