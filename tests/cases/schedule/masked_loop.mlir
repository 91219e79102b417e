// Tuned for 16 trips, and right for any number. The tensors end where the input stops reading.
// RUN: pipeloom schedule %s --blocks 1 --arg random:1024 --arg zeros:1024 --arg 1024 --sync-only -o %t/plain.mlir
// RUN: pipeloom schedule %t/plain.mlir --blocks 1 --arg random:1024 --arg zeros:1024 --arg 1024 -o %t/out.mlir --json
// JSON: /outcome == "faster"
// JSON: /cycles_after < /cycles_before
// RUN: pipeloom schedule %t/plain.mlir --blocks 1 --arg random:1024 --arg zeros:1024 --arg 1024 -o %t/again.mlir --threads 1
// CHECK: unroll
// SAME: %t/out.mlir %t/again.mlir
// RUN: pipeloom check %t/out.mlir
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1 --arg zeros:1 --arg 0 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1 --arg zeros:1 --arg 0 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1 --arg zeros:1 --arg 1 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1 --arg zeros:1 --arg 1 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:64 --arg zeros:64 --arg 64 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:64 --arg zeros:64 --arg 64 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:128 --arg zeros:128 --arg 128 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:128 --arg zeros:128 --arg 128 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:150 --arg zeros:150 --arg 150 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:150 --arg zeros:150 --arg 150 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:440 --arg zeros:440 --arg 440 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:440 --arg zeros:440 --arg 440 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1000 --arg zeros:1000 --arg 1000 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1000 --arg zeros:1000 --arg 1000 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:2100 --arg zeros:2100 --arg 2100 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:2100 --arg zeros:2100 --arg 2100 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!part = memref<?xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!lanes = memref<?xf32, strided<[1]>, #hivm.address_space<ub>>

func.func @masked_loop(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f32
  scf.for %i = %c0 to %n step %c64 {
    %size = affine.min affine_map<()[s0, s1] -> (s0 - s1, 64)>()[%n, %i]
    %is_tail = arith.cmpi slt, %size, %c64 : index
    %in = memref.reinterpret_cast %x to offset: [%i], sizes: [%size], strides: [1] : !gm to !part
    %out = memref.reinterpret_cast %y to offset: [%i], sizes: [%size], strides: [1] : !gm to !part
    %a = memref.alloc() : !tile
    %b = memref.alloc() : !tile
    %c = memref.alloc() : !tile
    %loaded = memref.subview %a[0] [%size] [1] : !tile to !lanes
    %stored = memref.subview %c[0] [%size] [1] : !tile to !lanes
    scf.if %is_tail {
      hivm.hir.vbrc ins(%one : f32) outs(%a : !tile)
    } {hivm.unlikely_condition}
    hivm.hir.load ins(%in : !part) outs(%loaded : !lanes)
    hivm.hir.vexp ins(%a : !tile) outs(%b : !tile)
    hivm.hir.vmul ins(%a, %b : !tile, !tile) outs(%c : !tile)
    hivm.hir.store ins(%stored : !lanes) outs(%out : !part)
  }
  return
}
