// The trips of an `scf.while` take turns in several buffers, however many there are.
// RUN: pipeloom schedule %s --blocks 1 --arg random:8192 --arg zeros:8192 --arg 7680 -o %t/out.mlir
// CHECK: unroll
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:8192 --arg zeros:8192 --arg 0 --out %t/b
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:8192 --arg zeros:8192 --arg 0 --out %t/a
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:8192 --arg zeros:8192 --arg 256 --out %t/b
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:8192 --arg zeros:8192 --arg 256 --out %t/a
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:8192 --arg zeros:8192 --arg 2816 --out %t/b
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:8192 --arg zeros:8192 --arg 2816 --out %t/a
// SAME: %t/a/arg1.npy %t/b/arg1.npy

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<256xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<256xf32, #hivm.address_space<ub>>

func.func @sum_rows(%x: !gm, %y: !gm, %end: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  %sum = memref.alloc() : !tile
  hivm.hir.vbrc ins(%zero : f32) outs(%sum : !tile)
  %last = scf.while (%at = %c0) : (index) -> index {
    %goes_on = arith.cmpi slt, %at, %end : index
    scf.condition(%goes_on) %at : index
  } do {
  ^bb0(%at: index):
    %in = memref.reinterpret_cast %x to offset: [%at], sizes: [256], strides: [1] : !gm to !row
    %tile = memref.alloc() : !tile
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
    hivm.hir.vadd ins(%sum, %tile : !tile, !tile) outs(%sum : !tile)
    %next = arith.addi %at, %c256 : index
    scf.yield %next : index
  }
  %out = memref.reinterpret_cast %y to offset: [%last], sizes: [256], strides: [1] : !gm to !row
  hivm.hir.store ins(%sum : !tile) outs(%out : !row)
  return
}
