// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[deadlock]
// CHECK: before the `scf.for` at line {{...}}, add
// CHECK: hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @flag_not_primed(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
    hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
    hivm.hir.store ins(%tile : !tile) outs(%out : !row)
    hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
  return
}
