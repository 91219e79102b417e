// Both vector cores load a row, and the first stores it again. The second's load matters only if it stores too.
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 1
// CHECK: warning[race]
// CHECK: vector core 1 stores nothing
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 2
// EXIT: 1
// CHECK: error[race]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @in_place_mix_aic(%x: !gm, %storing: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  return
}

func.func @in_place_mix_aiv(%x: !gm, %storing: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at0 = arith.constant 0 : i64
  %sub = hivm.hir.get_sub_block_idx -> i64
  %core = arith.index_cast %sub : i64 to index
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  %stores = arith.cmpi slt, %core, %storing : index
  scf.if %stores {
    %own = arith.muli %core, %c64 : index
    %out = memref.reinterpret_cast %x to offset: [%own], sizes: [64], strides: [1] : !gm to !row
    hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  }
  return
}
