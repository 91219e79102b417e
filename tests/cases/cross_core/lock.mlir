// Blocks take turns to add to one row. With %skip = 1 nobody unlocks.
// RUN: pipeloom run %s --blocks 100 --arg zeros:64 --arg 0 --out %t
// VALUES: %t/arg0.npy 100 100
// RUN: pipeloom check %s --blocks 3 --arg zeros:64 --arg 1
// EXIT: 1
// CHECK: error[deadlock]{{...}}turn 1 at the lock

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @count(%locks: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<sync_block_lock>},
    %x: !gm, %skip: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %lock = hivm.hir.create_sync_block_lock from %locks
      : from memref<?xi8, #hivm.address_space<gm>> to memref<1xi64, #hivm.address_space<gm>>
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %row = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.sync_block_lock lock_var(%lock : memref<1xi64, #hivm.address_space<gm>>)
  hivm.hir.load ins(%row : !row) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.vadd ins(%tile, %one : !tile, f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%row : !row)
  %keep1 = arith.cmpi ne, %skip, %c1 : index
  scf.if %keep1 {
    hivm.hir.sync_block_unlock lock_var(%lock : memref<1xi64, #hivm.address_space<gm>>)
  }
  return
}
