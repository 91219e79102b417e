// The kernel asks a tensor for its length, so that is varied like a scalar.
// RUN: pipeloom check %s
// CHECK: 1 ran 0, 1, 2, 3 and more trips
// CHECK: no findings

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @length_of_a_tensor(%x: !gm) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %at0 = arith.constant 0 : i64
  %length = memref.dim %x, %c0 : !gm
  %tiles = arith.divui %length, %c64 : index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  scf.for %i = %c0 to %tiles step %c1 {
    %start = arith.muli %i, %c64 : index
    %in = memref.reinterpret_cast %x to offset: [%start], sizes: [64], strides: [1] : !gm to !row
    hivm.hir.pipe_barrier[<PIPE_MTE2>]
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  }
  return
}
