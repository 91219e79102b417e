// Each block's trip count is the difference of two offsets. The last store races when there are no trips.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]: `store` on MTE3 reads bytes that `vbrc` on V
// CHECK: 1 ran 0, 1, 2, 3 and more trips

!gm = memref<?xf32, #hivm.address_space<gm>>
!ints = memref<?xi32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @lengths_from_memory(%offsets: !ints, %y: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %block = hivm.hir.get_block_idx -> i64
  %b = arith.index_cast %block : i64 to index
  %next = arith.addi %b, %c1 : index
  %from = memref.load %offsets[%b] : !ints
  %to = memref.load %offsets[%next] : !ints
  %step = arith.constant 1 : i32
  %start = arith.muli %b, %c64 : index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %out = memref.reinterpret_cast %y to offset: [%start], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  scf.for %i = %from to %to step %step : i32 {
    hivm.hir.pipe_barrier[<PIPE_V>]
    hivm.hir.vexp ins(%tile : !tile) outs(%tile : !tile)
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  }
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
