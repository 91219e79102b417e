// Ops that parse, and that break their own rules.
// RUN: pipeloom check %s
// EXIT: 2
// MARKS

!tile = memref<4x64xf32, #hivm.address_space<ub>>

func.func private @helper(i64)

func.func @invalid(%n: i32, %i: index, %tile: !tile, %odd: i12) {
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID8>] //~ the ids are `EVENT_ID0` to `EVENT_ID7`
  hivm.hir.pipe_barrier[<PIPE_MET2>] //~ did you mean `PIPE_MTE2`?
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, %n] //~ needs an `i64`
  hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_S>] flag = %odd //~ not `i12`
  hivm.hir.vadd ins(%tile : !tile) outs(%tile : !tile) //~ needs 2 inputs, and has 1
  %x = memref.load %tile[%i] : !tile //~ needs 2 subscripts, and has 1
  %row = memref.subview %tile[0, 0] [1, 32] [1, 1] : !tile to memref<64xf32, #hivm.address_space<ub>> //~ has sizes that do not give
  %any = memref.alloc() : memref<?xf32, #hivm.address_space<ub>> //~ needs 1 dynamic size
  %less = arith.extsi %n : i32 to i16 //~ cannot convert `i32` to `i16`
  func.call @helper(%n) : (i32) -> () //~ needs (i64) as arguments
  "hivm.intr.hivm.BARRIER"() : () -> () //~ needs the attribute `pipe`
  %last = scf.for %j = %i to %i step %i iter_args(%carried = %n) -> (i32) {
    scf.yield %j : index //~ needs (i32) to pass on
  }
  return
}
