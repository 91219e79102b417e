// The flags of A and B go into the op's operands. On a 910B so do those of the L0 halves; a 950 only needs them primed.
// RUN: pipeloom schedule %s --sync-only -o - --blocks 1 --arg random:1024 --arg zeros:1024 --arg 4
// CHECK: set_flag[<PIPE_M>, <PIPE_MTE1>, <EVENT_ID1>]
// CHECK: mmadL1 {{...}} sync_related_args(
// CHECK-NOT: wait_flag[<PIPE_MTE2>, <PIPE_MTE1>
// RUN: pipeloom schedule %s --sync-only -o %t/910.mlir --blocks 1 --arg random:1024 --arg zeros:1024 --arg 4
// RUN: pipeloom check %t/910.mlir
// RUN: bishengir-opt %t/910.mlir --convert-hivm-to-std -o %t/std.mlir
// RUN: pipeloom schedule %s --sync-only --machine Ascend950 -o %t/950.mlir --blocks 1 --arg random:1024 --arg zeros:1024 --arg 4
// RUN: pipeloom check %t/950.mlir --machine Ascend950
!gm = memref<?xf32, #hivm.address_space<gm>>
!l1 = memref<1x1x16x16xf16, #hivm.address_space<cbuf>>
!l0c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
!in = memref<?xf16, #hivm.address_space<gm>>
!square = memref<16x16xf16, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
!result = memref<16x16xf32, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
func.func @kernel(%x: !in, %y: !gm, %n: index) attributes {hacc.entry} {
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
    %to = memref.reinterpret_cast %y to offset: [%offset], sizes: [16, 16], strides: [16, 1] : !gm to !result
    hivm.hir.nd2nz {dst_continuous} ins(%from : !square) outs(%a : !l1)
    hivm.hir.mmadL1 ins(%a, %a, %true, %c16, %c16, %c16 : !l1, !l1, i1, index, index, index) outs(%c : !l0c)
    hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>} ins(%c : !l0c) outs(%to : !result)
  }
  return
}
