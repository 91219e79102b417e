// A set does not hold back the later instructions of its own pipe, but a round trip does.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg zeros:64 --arg 1
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg zeros:64 --arg 0
// EXIT: 1
// CHECK: hivm.hir.pipe_barrier[<PIPE_MTE2>]
// MARKS

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @set_is_no_barrier(%x: !gm, %y: !gm, %back: i1)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)  //~ race
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  scf.if %back {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  hivm.hir.load ins(%out : !row) outs(%tile : !tile)  //~ race
  return
}
