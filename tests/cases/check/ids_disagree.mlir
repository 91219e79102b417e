// RUN: pipeloom check %s
// EXIT: 1
// CHECK: no `set_flag` in the function sets it
// CHECK: sets flag MTE2->MTE3 id 0, for which nothing waits: make the two agree
// RUN: pipeloom run %s --blocks 1 --arg zeros:64 --arg zeros:64 --no-check
// EXIT: 1
// CHECK: error[deadlock]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @ids_disagree(%x: !gm, %y: !gm) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID1>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
