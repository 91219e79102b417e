// A 950 keeps its vector instructions in order, and a 910B does not.
// RUN: pipeloom check %s --machine Ascend950
// CHECK-NOT: error
// RUN: pipeloom check %s --machine Ascend910B3
// EXIT: 1
// MARKS

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @vector_pipe_of_950() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %result = hivm.hir.pointer_cast(%at256) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)  //~ race
  hivm.hir.vexp ins(%tile : !tile) outs(%result : !tile)  //~ race
  return
}
