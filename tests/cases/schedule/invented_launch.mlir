// The invented indices are all 0, so every block would write one row. That is no reason to refuse the kernel.
// RUN: pipeloom schedule %s --json
// JSON: /outcome == "synchronised"
// JSON: /findings == []

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<256xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<256xf32, #hivm.address_space<ub>>

func.func @scatter(%x: !gm, %rows: memref<?xi32, #hivm.address_space<gm>>, %y: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c256 = arith.constant 256 : index
  %number = hivm.hir.get_block_idx -> i64
  %block = arith.index_cast %number : i64 to index
  %loaded = memref.load %rows[%block] : memref<?xi32, #hivm.address_space<gm>>
  %row = arith.index_cast %loaded : i32 to index
  %from = arith.muli %block, %c256 : index
  %to = arith.muli %row, %c256 : index
  %in = memref.reinterpret_cast %x to offset: [%from], sizes: [256], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%to], sizes: [256], strides: [1] : !gm to !row
  %tile = memref.alloc() : !tile
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
