// On a 950, the cube core's id 3 is id 3 of vector core 0, and its 19 is id 3 of vector core 1.
// RUN: pipeloom check %s --machine Ascend950 --blocks 1 --arg zeros:128 --arg 3 --arg 19
// CHECK-NOT: error
// RUN: pipeloom check %s --machine Ascend950 --blocks 1 --arg zeros:128 --arg 3 --arg 3
// EXIT: 1
// CHECK: error[deadlock]: MTE3 of vector core 1 of block 0
// CHECK: it is the cube core's id 19
// RUN: pipeloom check %s --machine Ascend950 --blocks 1 --arg zeros:128 --arg 19 --arg 19
// EXIT: 1
// CHECK: error[deadlock]: MTE3 of vector core 0 of block 0

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!matrix = memref<16x8xf32, strided<[8, 1], offset: ?>, #hivm.address_space<gm>>
!l1 = memref<1x1x16x8xf32, #hivm.address_space<cbuf>>

func.func @hand_back_mix_aic(%x: !gm, %first: i64, %second: i64)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %l1 = hivm.hir.pointer_cast(%at0) : !l1
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [16, 8], strides: [8, 1] : !gm to !matrix
  hivm.hir.nd2nz {dst_continuous} ins(%in : !matrix) outs(%l1 : !l1)
  "hivm.intr.hivm.SET.INTRA.BLOCK.mode"(%first) <{pipe = 4 : i64}> : (i64) -> ()
  "hivm.intr.hivm.SET.INTRA.BLOCK.mode"(%second) <{pipe = 4 : i64}> : (i64) -> ()
  return
}

func.func @hand_back_mix_aiv(%x: !gm, %first: i64, %second: i64)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %c64 = arith.constant 64 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %sub = hivm.hir.get_sub_block_idx -> i64
  %s = arith.index_cast %sub : i64 to index
  %own = arith.muli %s, %c64 : index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %out = memref.reinterpret_cast %x to offset: [%own], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  "hivm.intr.hivm.WAIT.INTRA.BLOCKI.mode"() <{pipe = 5 : i64, sync_id = 3 : i64}> : () -> ()
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
