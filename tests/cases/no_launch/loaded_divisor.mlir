// Tensors of zeros would divide by zero.
// RUN: pipeloom check %s
// CHECK: no findings

!gm = memref<?xf32, #hivm.address_space<gm>>
!ints = memref<?xi32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @loaded_divisor(%sizes: !ints, %x: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c640 = arith.constant 640 : index
  %at0 = arith.constant 0 : i64
  %size = memref.load %sizes[%c0] : !ints
  %divisor = arith.index_cast %size : i32 to index
  %start = arith.divui %c640, %divisor : index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%start], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  return
}
