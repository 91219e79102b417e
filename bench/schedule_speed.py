"""How long `schedule` takes on long straight-line kernels, beside the vendor's sync solver.

Each kernel repeats a load, four dependent vector ops and a store, over 24 reused buffers. Both programs are timed as
whole processes, one after the other. The vendor's pass only places flags; `schedule` also reorders, places buffers and
checks its result.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import Measurement, Word, host, measure, pipeloom, table, tool

BUFFERS = 24
TILE = 1024
OPS_PER_TILE = 6
UB = f"memref<{TILE}xf32, #hivm.address_space<ub>>"
GM = "memref<?xf32, #hivm.address_space<gm>>"


def kernel_lines(ops: int) -> Iterator[str]:
    yield "module attributes {hivm.module_core_type = #hivm.module_core_type<AIV>} {"
    yield (
        f"func.func @straight(%x: {GM}, %y: {GM}) attributes {{hacc.entry, "
        "hacc.function_kind = #hacc.function_kind<DEVICE>, hivm.func_core_type = #hivm.func_core_type<AIV>} {"
    )
    for buffer in range(BUFFERS):
        yield f"%at{buffer} = arith.constant {buffer * TILE * 4} : i64"
        yield f"%b{buffer} = hivm.hir.pointer_cast(%at{buffer}) : {UB}"
    for tile in range(ops // OPS_PER_TILE):
        a, b, c, d, e = (f"%b{(tile * 5 + step) % BUFFERS}" for step in range(5))
        view = f"memref<{TILE}xf32, strided<[1], offset: {tile * TILE}>, #hivm.address_space<gm>>"
        for tensor in "xy":
            layout = f"offset: [{tile * TILE}], sizes: [{TILE}], strides: [1]"
            yield f"%{tensor}{tile} = memref.reinterpret_cast %{tensor} to {layout} : {GM} to {view}"
        yield f"hivm.hir.load ins(%x{tile} : {view}) outs({a} : {UB})"
        yield f"hivm.hir.vabs ins({a} : {UB}) outs({b} : {UB})"
        yield f"hivm.hir.vadd ins({b}, {a} : {UB}, {UB}) outs({c} : {UB})"
        yield f"hivm.hir.vmul ins({c}, {b} : {UB}, {UB}) outs({d} : {UB})"
        yield f"hivm.hir.vexp ins({d} : {UB}) outs({e} : {UB})"
        yield f"hivm.hir.store ins({e} : {UB}) outs(%y{tile} : {view})"
    yield from ["return", "}", "}"]


def timed(command: list[Word], repeat: int, timeout: float) -> Measurement:
    run = measure(command, repeat, timeout)
    if run.code not in (0, None):
        sys.exit(f"{' '.join(map(str, command))} exited with {run.code}:\n{run.stdout}{run.stderr}")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[300, 600, 1200, 6000, 60000])
    parser.add_argument("--vendor-ops", type=int, default=1200, help="the longest kernel for the vendor's solver")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=120)
    args = parser.parse_args()

    vendor = tool("bishengir-opt")
    if vendor is None:
        print("bishengir-opt is not installed, so pipeloom is timed alone", file=sys.stderr)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.mlir"), Path(folder, "out.mlir")
        for ops in args.ops:
            with source.open("w") as file:
                file.writelines(f"{line}\n" for line in kernel_lines(ops))
            tensor = f"random:{ops // OPS_PER_TILE * TILE}"
            ours: list[Word] = [pipeloom(), "schedule", source, "-o", output, "--blocks", 1]
            ours += ["--arg", tensor, "--arg", tensor]
            full = timed(ours, args.repeat, args.timeout)
            flags = timed([*ours, "--sync-only"], args.repeat, args.timeout)
            row = [f"{ops:,}", f"{full.seconds:.3f}", f"{full.peak_mb:.0f}", f"{flags.seconds:.3f}", "", ""]
            if vendor and ops <= args.vendor_ops:
                theirs = timed([vendor, source, "--hivm-graph-sync-solver", "-o", output], 1, args.timeout)
                bound = ">" if theirs.code is None else ""
                row[-2:] = [f"{bound}{theirs.seconds:.2f}", f"{bound}{theirs.seconds / full.seconds:.0f}x"]
            rows.append(row)
    print(host())
    table(["Ops", "`schedule`, s", "Peak MB", "`--sync-only`, s", "Vendor's solver, s", "Ratio"], rows)


if __name__ == "__main__":
    main()
