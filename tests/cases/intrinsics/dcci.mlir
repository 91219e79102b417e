// `DCCI.DST` of all lines writes a scalar store back before DMA reads it. With %skip = 1 it is left out.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 0
// CHECK-NOT: stale-cache
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1
// CHECK: warning[stale-cache]: `load` can miss a scalar store

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @flush(%x: !gm, %skip: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %null = llvm.mlir.zero : !llvm.ptr<1>
  memref.store %one, %x[%c0] : !gm
  %keep1 = arith.cmpi ne, %skip, %c1 : index
  scf.if %keep1 {
    "hivm.intr.hivm.DCCI.DST"(%null, %i1, %i0) : (!llvm.ptr<1>, i64, i64) -> ()
  }
  hivm.hir.set_flag[<PIPE_S>, <PIPE_MTE2>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_S>, <PIPE_MTE2>, <EVENT_ID0>]
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  return
}
