"""How long `pipeloom schedule` takes on long straight-line kernels, beside the vendor's sync solver.

Each kernel repeats a load, four dependent vector ops and a store, over 24 buffers that it reuses in turn. Both programs
are timed as whole processes. The vendor's only places flags; ours also reorders, places buffers and checks its result.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from common import host, measure, pipeloom, table, tool

BUFFERS = 24
TILE = 256
UB = f"memref<{TILE}xf32, #hivm.address_space<ub>>"
GM = "memref<?xf32, #hivm.address_space<gm>>"


def tile(name: str, tensor: str, index: int) -> tuple[str, str]:
    """The op that makes a view of one tile of a tensor, and the view's type."""
    offset = index * TILE
    view = f"memref<{TILE}xf32, strided<[1], offset: {offset}>, #hivm.address_space<gm>>"
    cast = f"memref.reinterpret_cast {tensor} to offset: [{offset}], sizes: [{TILE}], strides: [1]"
    return f"{name} = {cast} : {GM} to {view}", view


def kernel(ops: int) -> str:
    lines = []
    for index in range(BUFFERS):
        lines.append(f"%a{index} = arith.constant {index * TILE * 4} : i64")
        lines.append(f"%b{index} = hivm.hir.pointer_cast(%a{index}) : {UB}")
    for chain in range(ops // 6):
        loaded, *results = (f"%b{(chain * 5 + step) % BUFFERS}" for step in range(5))
        (source, source_type), (target, target_type) = tile(f"%x{chain}", "%x", chain), tile(f"%y{chain}", "%y", chain)
        lines += [source, f"hivm.hir.load ins(%x{chain} : {source_type}) outs({loaded} : {UB})"]
        for operand, result in zip([loaded, *results], results, strict=False):
            lines.append(f"hivm.hir.vadd ins({operand}, {operand} : {UB}, {UB}) outs({result} : {UB})")
        lines += [target, f"hivm.hir.store ins({results[-1]} : {UB}) outs(%y{chain} : {target_type})"]
    attributes = "hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>, "
    attributes += "hivm.func_core_type = #hivm.func_core_type<AIV>"
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @chains(%x: {GM}, %y: {GM}) attributes {{{attributes}}} {{\n{body}  return\n}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, nargs="+", default=[300, 600, 1200, 6000, 60000])
    parser.add_argument("--vendor-up-to", type=int, default=1200, help="the longest kernel that the vendor's tool gets")
    options = parser.parse_args()
    vendor = tool("bishengir-opt")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder) / "chains.mlir", Path(folder) / "out.mlir"
        for ops in options.ops:
            source.write_text(kernel(ops))
            ours = measure([pipeloom(), "schedule", source, "-o", output])
            if ours.code != 0:
                raise RuntimeError(f"{ops} ops were not scheduled:\n{ours.stdout}{ours.stderr}")
            row = [f"{ops:,}", f"{ours.seconds:.3f}", f"{ours.peak_mb:.0f}", "-", "-"]
            if vendor and ops <= options.vendor_up_to:
                theirs = measure([vendor, source, "--hivm-graph-sync-solver", "-o", output], repeat=1 if ops > 600 else 3)
                if theirs.code != 0:
                    raise RuntimeError(f"the vendor's solver failed on {ops} ops:\n{theirs.stderr}")
                row[3:] = [f"{theirs.seconds:.2f}", f"{theirs.seconds / ours.seconds:.0f}x"]
            rows.append(row)
    table(["Ops", "Seconds", "Peak MB", "Vendor's seconds", "Ratio"], rows)
    print(f"\nOn {host()}." + ("" if vendor else " `bishengir-opt` was not found."))


if __name__ == "__main__":
    main()
