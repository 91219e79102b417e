// Only one value of the argument skips the barrier.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]
// CHECK: reproduce it with --blocks 1 --arg 1234

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @magic_number(%mode: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c1234 = arith.constant 1234 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %skips = arith.cmpi eq, %mode, %c1234 : index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  scf.if %skips {
  } else {
    hivm.hir.pipe_barrier[<PIPE_V>]
  }
  hivm.hir.vexp ins(%tile : !tile) outs(%tile : !tile)
  return
}
