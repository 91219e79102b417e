// Each trip loads the tile that the trip before stored, so no load may run ahead. The weights are loaded once.
// RUN: pipeloom schedule %s --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 -o %t/out.mlir
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 0 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 0 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 64 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 64 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 128 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 128 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 192 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 192 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 448 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 448 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @reads_what_it_stored(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %weights = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  scf.for %i = %c0 to %n step %c64 {
    %next = arith.addi %i, %c64 : index
    %in = memref.reinterpret_cast %y to offset: [%i], sizes: [64], strides: [1] : !gm to !row
    %out = memref.reinterpret_cast %y to offset: [%next], sizes: [64], strides: [1] : !gm to !row
    %a = memref.alloc() : !tile
    %w = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    hivm.hir.load ins(%in : !row) outs(%a : !tile)
    hivm.hir.load ins(%weights : !row) outs(%w : !tile)
    hivm.hir.vadd ins(%a, %w : !tile, !tile) outs(%b : !tile)
    hivm.hir.store ins(%b : !tile) outs(%out : !row)
  }
  return
}
