// Atomic stores do not race with each other, but do with a plain load.
// RUN: pipeloom check %s --blocks 4 --arg zeros:64 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 4 --arg zeros:64 --arg 1
// EXIT: 1
// MARKS

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @atomics(%y: !gm, %peek: i1) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row) atomic = <add>  //~ race
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  scf.if %peek {
    hivm.hir.load ins(%out : !row) outs(%tile : !tile)  //~ race
  }
  return
}
