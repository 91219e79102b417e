// On a 950, `dual_dst_mode` gives each vector core half of a product. A[i][0] = i, and B is all ones, so C[i][j] = i.
// Each vector core stores what it got, vector core 0 first.
// RUN: pipeloom run %s --machine Ascend950 --blocks 1 --arg zeros:16 --arg zeros:256 --out %t
// VALUES: %t/arg1.npy[14..] 0 0 1 1
// VALUES: %t/arg1.npy[126..] 7 7 8 8
// VALUES: %t/arg1.npy[254..] 15 15

!gm = memref<?xf32, #hivm.address_space<gm>>
!column = memref<16x1xf32, strided<[1, 1]>, #hivm.address_space<gm>>
!rows = memref<8x16xf32, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
!a = memref<1x1x16x8xf32, #hivm.address_space<cbuf>>
!b = memref<2x1x16x8xf32, #hivm.address_space<cbuf>>
!c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
!half = memref<8x16xf32, #hivm.address_space<ub>>

func.func @split_mix_aic(%scratch: !gm, %out: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %at0 = arith.constant 0 : i64
  %at512 = arith.constant 512 : i64
  %one = arith.constant 1.0 : f32
  %true = arith.constant true
  scf.for %i = %c0 to %c16 step %c1 {
    %integer = arith.index_cast %i : index to i32
    %value = arith.sitofp %integer : i32 to f32
    memref.store %value, %scratch[%i] : !gm
  }
  hivm.hir.dcci(<all_cache_lines>, <all>)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  %column = memref.reinterpret_cast %scratch to offset: [0], sizes: [16, 1], strides: [1, 1] : !gm to !column
  %a = hivm.hir.pointer_cast(%at0) : !a
  %b = hivm.hir.pointer_cast(%at512) : !b
  %c = hivm.hir.pointer_cast(%at0) : !c
  %half = hivm.hir.pointer_cast(%at0) : !half
  hivm.hir.nd2nz {dst_continuous} ins(%column : !column) outs(%a : !a)
  hivm.hir.vbrc ins(%one : f32) outs(%b : !b)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.set_flag[<PIPE_M>, <PIPE_MTE1>, <EVENT_ID0>]
  hivm.hir.mmadL1 ins(%a, %b, %true, %c16, %c1, %c16 : !a, !b, i1, index, index, index) outs(%c : !c)
  hivm.hir.wait_flag[<PIPE_M>, <PIPE_MTE1>, <EVENT_ID0>]
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>} ins(%c : !c) outs(%half : !half) dual_dst_mode = <ROW_SPLIT>
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_MTE3>] flag = 0
  return
}

func.func @split_mix_aiv(%scratch: !gm, %out: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %c128 = arith.constant 128 : index
  %at0 = arith.constant 0 : i64
  %sub = hivm.hir.get_sub_block_idx -> i64
  %index = arith.index_cast %sub : i64 to index
  %first = arith.muli %index, %c128 : index
  %half = hivm.hir.pointer_cast(%at0) : !half
  %rows = memref.reinterpret_cast %out to offset: [%first], sizes: [8, 16], strides: [16, 1] : !gm to !rows
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_MTE3>] flag = 0
  hivm.hir.store ins(%half : !half) outs(%rows : !rows)
  return
}
