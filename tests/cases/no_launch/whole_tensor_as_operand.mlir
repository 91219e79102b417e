// RUN: pipeloom check %s
// CHECK: --arg zeros:64
// CHECK: no findings

!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @whole_tensor_as_operand(%x: !gm) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.load ins(%x : !gm) outs(%tile : !tile)
  return
}
