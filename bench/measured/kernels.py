"""Triton kernels that do the work of the measured ones.

Tiles, masks and the order of operations follow what was measured, even where a faster form exists.
"""

import triton
import triton.language as tl


@triton.jit
def sum_pair(lhs: tl.tensor, rhs: tl.tensor, dst: tl.tensor, count: tl.tensor, TILE: tl.constexpr) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    live = at < count
    total = tl.load(lhs + at, live) + tl.load(rhs + at, live)
    tl.store(dst + at, total, live)


@triton.jit
def copy_in_bursts(src: tl.tensor, dst: tl.tensor, SHARE: tl.constexpr, BURST: tl.constexpr) -> None:
    first = tl.program_id(0) * SHARE
    for done in range(0, SHARE, BURST):
        at = first + done + tl.arange(0, BURST)
        tl.store(dst + at, tl.load(src + at))


@triton.jit
def copy_then_chain(
    src: tl.tensor,
    dst: tl.tensor,
    seeds: tl.tensor,
    results: tl.tensor,
    count: tl.tensor,
    seed_count: tl.tensor,
    TILE: tl.constexpr,
    LINKS: tl.constexpr,
) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(dst + at, tl.load(src + at, at < count), at < count)
    value = tl.load(seeds + at, at < seed_count)
    for _ in range(LINKS):
        value = value * 1.0001 + 0.0001
    tl.store(results + at, value, at < seed_count)


@triton.jit
def rms_rows(
    src: tl.tensor,
    dst: tl.tensor,
    gains: tl.tensor,
    pitch: tl.tensor,
    width: tl.tensor,
    epsilon: tl.tensor,
    TILE: tl.constexpr,
) -> None:
    lane = tl.arange(0, TILE)
    live = lane < width
    start = tl.program_id(0) * pitch
    row = tl.load(src + start + lane, live, 0.0)
    scale = 1.0 / tl.sqrt(tl.sum(row * row, 0) / width + epsilon)
    gain = tl.load(gains + lane, live, 0.0)
    tl.store(dst + start + lane, row * scale * gain, live)


@triton.jit
def store_biased_relu(
    product: tl.tensor,
    biases: tl.tensor,
    dst: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    pitch: tl.tensor,
) -> None:
    product += tl.load(biases + cols[None, :], cols[None, :] < width, 0.0)
    inside = (rows[:, None] < height) & (cols[None, :] < width)
    tl.store(dst + rows[:, None] * pitch + cols[None, :], tl.maximum(product, product * 0.0), inside)


@triton.jit
def dense_masked(
    lhs: tl.tensor,
    rhs: tl.tensor,
    biases: tl.tensor,
    dst: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    depth: tl.tensor,
    lhs_pitch: tl.tensor,
    rhs_pitch: tl.tensor,
    dst_pitch: tl.tensor,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)
    inner = tl.arange(0, STEP)
    left = lhs + (rows[:, None] * lhs_pitch + inner[None, :])
    right = rhs + (inner[:, None] * rhs_pitch + cols[None, :])
    product = tl.zeros((TILE, TILE), tl.float32)
    for trip in range(tl.cdiv(depth, STEP)):
        remaining = depth - trip * STEP
        product += tl.dot(
            tl.load(left, (rows[:, None] < height) & (inner[None, :] < remaining), 0.0),
            tl.load(right, (inner[:, None] < remaining) & (cols[None, :] < width), 0.0),
        )
        left += STEP
        right += STEP * rhs_pitch
    store_biased_relu(product, biases, dst, rows, cols, height, width, dst_pitch)


@triton.jit
def absorb_keys(
    mixed: tl.tensor,
    mass: tl.tensor,
    peak: tl.tensor,
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    rows: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    SEQ: tl.constexpr,
    DIM: tl.constexpr,
    KEYS: tl.constexpr,
    DIAGONAL: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Folds keys begin..end into a running base-2 softmax."""
    for first in range(begin, end, KEYS):
        cols = first + tl.arange(0, KEYS)
        at = cols[:, None] * DIM + tl.arange(0, DIM)[None, :]
        key = tl.load(keys + at, cols[:, None] < SEQ, 0.0)
        value = tl.load(values + at, cols[:, None] < SEQ, 0.0)
        score = tl.dot(query, tl.trans(key)) * (1.4426950408889634 / DIM**0.5)
        visible = cols[None, :] < SEQ
        if DIAGONAL:
            visible = visible & (rows[:, None] >= cols[None, :])
        score = tl.where(visible, score, float("-inf"))
        higher = tl.maximum(peak, tl.max(score, 1))
        decay = tl.exp2(peak - higher)
        weight = tl.exp2(score - higher[:, None])
        mixed = tl.dot(weight.to(value.dtype), value, mixed * decay[:, None])
        mass = mass * decay + tl.sum(weight, 1)
        peak = higher
    return mixed, mass, peak


@triton.jit
def attend(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    dst: tl.tensor,
    log_mass: tl.tensor,
    SEQ: tl.constexpr,
    DIM: tl.constexpr,
    GROUP: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    CAUSAL: tl.constexpr,
) -> None:
    head = tl.program_id(1)
    own = head * (SEQ * DIM)
    common = head // GROUP * (SEQ * DIM)  # GROUP query heads read one key and value head
    top = tl.program_id(0) * ROWS
    rows = top + tl.arange(0, ROWS)
    at = rows[:, None] * DIM + tl.arange(0, DIM)[None, :]
    query = tl.load(queries + own + at, rows[:, None] < SEQ, 0.0)
    mixed = tl.zeros((ROWS, DIM), tl.float32)
    mass = tl.zeros((ROWS,), tl.float32)
    peak = tl.full((ROWS,), float("-inf"), tl.float32)
    mixed, mass, peak = absorb_keys(
        mixed, mass, peak, query, keys + common, values + common, rows, 0, top if CAUSAL else SEQ, SEQ, DIM, KEYS, False
    )
    if CAUSAL:
        mixed, mass, peak = absorb_keys(
            mixed,
            mass,
            peak,
            query,
            keys + common,
            values + common,
            rows,
            top,
            tl.minimum(top + ROWS, SEQ),
            SEQ,
            DIM,
            KEYS,
            True,
        )
    tl.store(dst + own + at, mixed / mass[:, None], rows[:, None] < SEQ)
    tl.store(log_mass + head * SEQ + rows, peak + tl.log2(mass), rows < SEQ)


@triton.jit
def dense_grouped(
    lhs: tl.tensor,
    rhs: tl.tensor,
    dst: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    depth: tl.tensor,
    lhs_pitch: tl.tensor,
    rhs_pitch: tl.tensor,
    dst_pitch: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    STEP: tl.constexpr,
    GROUP: tl.constexpr,
) -> None:
    """A plain product. Consecutive blocks go down GROUP rows of tiles before they move right."""
    per_group = GROUP * tl.cdiv(width, COLS)
    top = tl.program_id(0) // per_group * GROUP
    tall = tl.minimum(tl.cdiv(height, ROWS) - top, GROUP)
    within = tl.program_id(0) % per_group
    rows = (top + within % tall) * ROWS + tl.arange(0, ROWS)
    cols = within // tall * COLS + tl.arange(0, COLS)
    product = tl.zeros((ROWS, COLS), tl.float32)
    for first in range(0, depth, STEP):
        inner = first + tl.arange(0, STEP)
        left = tl.load(
            lhs + rows[:, None] * lhs_pitch + inner[None, :], (rows[:, None] < height) & (inner[None, :] < depth), 0.0
        )
        right = tl.load(
            rhs + inner[:, None] * rhs_pitch + cols[None, :], (inner[:, None] < depth) & (cols[None, :] < width), 0.0
        )
        product += tl.dot(left, right)
    inside = (rows[:, None] < height) & (cols[None, :] < width)
    tl.store(dst + rows[:, None] * dst_pitch + cols[None, :], product.to(tl.float16), inside)
