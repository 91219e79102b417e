// Nothing orders the two halves. Each trip's product must reach the vector cores before the next one overwrites it.
// RUN: pipeloom schedule %s -o %t/out.mlir --blocks 1 --arg random:5120 --arg zeros:256 --arg zeros:2560 --arg 20
// RUN: pipeloom check %t/out.mlir --blocks 1 --arg random:5120 --arg zeros:256 --arg zeros:2560 --arg 20
// RUN: pipeloom check %t/out.mlir
// RUN: pipeloom schedule %s --sync-only --machine Ascend950 -o %t/950.mlir --blocks 1 --arg random:5120 --arg zeros:256 --arg zeros:2560 --arg 20
// RUN: pipeloom check %t/950.mlir --machine Ascend950 --blocks 1 --arg random:5120 --arg zeros:256 --arg zeros:2560 --arg 20
// RUN: pipeloom schedule %s --sync-only -o - --blocks 1 --arg random:5120 --arg zeros:256 --arg zeros:2560 --arg 20
// CHECK: @kernel_mix_aiv
// CHECK: scf.for
// CHECK: sync_block_wait[<VECTOR>, <PIPE_FIX>
// CHECK: hivm.hir.load
// CHECK: sync_block_set[<VECTOR>, <PIPE_MTE2>
// CHECK: hivm.hir.store
!ub = memref<64xf32, #hivm.address_space<ub>>
!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!l1 = memref<1x1x16x16xf16, #hivm.address_space<cbuf>>
!l0c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
!in = memref<?xf16, #hivm.address_space<gm>>
!square = memref<16x16xf16, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
!result = memref<16x16xf32, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
func.func @kernel_mix_aic(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>},
    %x: !in, %scratch: !gm, %y: !gm, %n: index) attributes {hacc.entry} {
  %at = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c256 = arith.constant 256 : index
  %true = arith.constant true
  %a = hivm.hir.pointer_cast(%at) : !l1
  %c = hivm.hir.pointer_cast(%at) : !l0c
  scf.for %i = %c0 to %n step %c1 {
    %offset = arith.muli %i, %c256 : index
    %from = memref.reinterpret_cast %x to offset: [%offset], sizes: [16, 16], strides: [16, 1] : !in to !square
    %to = memref.reinterpret_cast %scratch to offset: [%c0], sizes: [16, 16], strides: [16, 1] : !gm to !result
    hivm.hir.nd2nz {dst_continuous} ins(%from : !square) outs(%a : !l1)
    hivm.hir.mmadL1 ins(%a, %a, %true, %c16, %c16, %c16 : !l1, !l1, i1, index, index, index) outs(%c : !l0c)
    hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>} ins(%c : !l0c) outs(%to : !result)
  }
  return
}
func.func @kernel_mix_aiv(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>},
    %x: !in, %scratch: !gm, %y: !gm, %n: index) attributes {hacc.entry} {
  %at = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sub64 = hivm.hir.get_sub_block_idx -> i64
  %sub = arith.index_cast %sub64 : i64 to index
  %buffer = hivm.hir.pointer_cast(%at) : !ub
  scf.for %i = %c0 to %n step %c1 {
    %half = affine.apply affine_map<()[s0] -> (s0 * 64)>()[%sub]
    %offset = affine.apply affine_map<()[s0, s1] -> (s0 * 128 + s1)>()[%i, %half]
    %from = memref.reinterpret_cast %scratch to offset: [%half], sizes: [64], strides: [1] : !gm to !tile
    %to = memref.reinterpret_cast %y to offset: [%offset], sizes: [64], strides: [1] : !gm to !tile
    hivm.hir.load ins(%from : !tile) outs(%buffer : !ub)
    hivm.hir.store ins(%buffer : !ub) outs(%to : !tile)
  }
  return
}
