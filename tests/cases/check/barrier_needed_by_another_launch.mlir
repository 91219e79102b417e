// The barrier orders nothing when the loop has one trip. With no launch, longer loops show that it is needed.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1
// CHECK: warning[redundant-sync]: the MTE2 barrier is not needed
// CHECK: in this launch
// RUN: pipeloom check %s
// CHECK: no findings

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @barrier_needed_by_another_launch(%x: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.pipe_barrier[<PIPE_MTE2>]
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  }
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
