// Each trip reads the two sums before it, and reads the older one again after the new one is written.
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

func.func @carried_buffers(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  %first = memref.alloc() : !tile
  %second = memref.alloc() : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%first : !tile)
  hivm.hir.vadd ins(%first, %first : !tile, !tile) outs(%second : !tile)
  %last:2 = scf.for %i = %c0 to %n step %c64 iter_args(%newer = %second, %older = %first) -> (!tile, !tile) {
    %in = memref.reinterpret_cast %x to offset: [%i], sizes: [64], strides: [1] : !gm to !row
    %out = memref.reinterpret_cast %y to offset: [%i], sizes: [64], strides: [1] : !gm to !row
    %a = memref.alloc() : !tile
    %sum = memref.alloc() : !tile
    %change = memref.alloc() : !tile
    hivm.hir.load ins(%in : !row) outs(%a : !tile)
    hivm.hir.vadd ins(%a, %newer : !tile, !tile) outs(%sum : !tile)
    hivm.hir.vsub ins(%sum, %older : !tile, !tile) outs(%change : !tile)
    hivm.hir.store ins(%change : !tile) outs(%out : !row)
    scf.yield %sum, %newer : !tile, !tile
  }
  %end = memref.reinterpret_cast %y to offset: [%n], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.store ins(%last#1 : !tile) outs(%end : !row)
  return
}
