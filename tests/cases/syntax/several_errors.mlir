// One pass reports every bad op, each at its own place.
// RUN: pipeloom check %s
// EXIT: 2
// MARKS
// CHECK: did you mean `hivm.hir.vadd`?

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @broken(%n: i32) {
  %at = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at) : !tile
  hivm.hir.vad ins(%tile, %tile : !tile, !tile) outs(%tile : !tile) //~ unknown op `hivm.hir.vad`
  hivm.hir.vexp ins(%tile : !tile outs(%tile : !tile) //~ expected `)`, found `outs`
  %sum = arith.addi %n, %missing : i32 //~ `%missing` is not defined
  %wide = arith.muli %n, %n : i64 //~ `%n` is used with another type
  hivm.hir.pipe_barrier[<PIPE_V> //~ expected `]`
  hivm.hir.vmul ins(%tile, %tile : !tile) outs(%tile : !tile) //~ expected 2 types
  %at = arith.constant 1 : i64 //~ `%at` is defined twice
  %big = arith.constant 256 : i8 //~ not a valid `i8`
  %one = arith.constant 1 : f32 //~ not a valid `f32`
  %index = affine.apply #map()[%sum] //~ `#map` is not defined
  cf.br ^nowhere //~ no block `^nowhere`
}
