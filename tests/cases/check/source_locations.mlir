// RUN: pipeloom check %s
// EXIT: 1
// CHECK: the `store` at line {{...}} comes from copy.py:9:4
// CHECK: the `load` at line {{...}} comes from copy.py:8:12

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @source_locations(%x: !gm, %y: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile) loc("copy.py":8:12)
  hivm.hir.store ins(%tile : !tile) outs(%out : !row) loc("copy.py":9:4)
  return
}
