// Only the sixth block skips the barrier.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]
// CHECK: reproduce it with --blocks 8

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @later_block() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %i5 = arith.constant 5 : i64
  %one = arith.constant 1.0 : f32
  %block = hivm.hir.get_block_idx -> i64
  %skips = arith.cmpi eq, %block, %i5 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  scf.if %skips {
  } else {
    hivm.hir.pipe_barrier[<PIPE_V>]
  }
  hivm.hir.vexp ins(%tile : !tile) outs(%tile : !tile)
  return
}
