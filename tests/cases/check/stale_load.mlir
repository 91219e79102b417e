// A scalar load after a DMA store needs a `dcci`, whatever the flags say.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1
// CHECK-NOT: stale-cache
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 0
// CHECK: warning[stale-cache]: a scalar load can find a cached copy from before the `store`

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @stale_load(%y: !gm, %flush: i1) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %before = memref.load %y[%c0] : !gm
  hivm.hir.vbrc ins(%before : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.set_flag[<PIPE_S>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_S>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_S>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_S>, <EVENT_ID0>]
  scf.if %flush {
    hivm.hir.dcci(<single_cache_line>, <all>, %out : !row)
  }
  %after = memref.load %y[%c0] : !gm
  return
}
