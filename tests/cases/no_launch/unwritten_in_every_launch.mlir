// Nothing writes the tile. Launches in which blocks race, as their rows overlap, must not cast doubt on that.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[uninitialized-read]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @unwritten(%y: !gm, %rows: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %block = hivm.hir.get_block_idx -> i64
  %b = arith.index_cast %block : i64 to index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  scf.for %i = %c0 to %rows step %c1 {
    %start = affine.apply affine_map<(b, i) -> (b * 256 + i * 64)>(%b, %i)
    %out = memref.reinterpret_cast %y to offset: [%start], sizes: [64], strides: [1] : !gm to !row
    hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  }
  return
}
