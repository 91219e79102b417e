// The barrier is skipped only when both arguments say so.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]
// CHECK: reproduce it with --blocks 1 --arg 0 --arg 501

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @two_switches(%a: index, %b: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c500 = arith.constant 500 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %a_is_off = arith.cmpi eq, %a, %c0 : index
  %b_is_large = arith.cmpi sgt, %b, %c500 : index
  %skips = arith.andi %a_is_off, %b_is_large : i1
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  scf.if %skips {
  } else {
    hivm.hir.pipe_barrier[<PIPE_V>]
  }
  hivm.hir.vexp ins(%tile : !tile) outs(%tile : !tile)
  return
}
