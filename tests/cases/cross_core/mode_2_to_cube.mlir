// The cube core's count goes up once both vector cores have set. Vector core %absent does not set.
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 9
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 1
// EXIT: 1
// CHECK: error[deadlock]: S of the cube core of block 0 waits for ever for cross-core flag 2
// CHECK: vector core 0 of block 0 has made its set

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!matrix = memref<16x8xf32, strided<[8, 1], offset: ?>, #hivm.address_space<gm>>
!l1 = memref<1x1x16x8xf32, #hivm.address_space<cbuf>>

func.func @hand_over_mix_aic(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %x: !gm, %absent: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %l1 = hivm.hir.pointer_cast(%at0) : !l1
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [16, 8], strides: [8, 1] : !gm to !matrix
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_MTE3>, <PIPE_S>] flag = 2
  hivm.hir.nd2nz {dst_continuous} ins(%in : !matrix) outs(%l1 : !l1)
  return
}

func.func @hand_over_mix_aiv(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %x: !gm, %absent: index)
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
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  %comes = arith.cmpi ne, %s, %absent : index
  scf.if %comes {
    hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_S>] flag = 2
  }
  return
}
