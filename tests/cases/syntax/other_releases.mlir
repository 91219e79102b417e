// Spellings of other releases come out as 1.2.0 writes them, and `enable_nz2nd`, which all read, is kept.
// RUN: pipeloom lower %s -o %t/out.mlir
// RUN: pipeloom lower %t/out.mlir
// CHECK: hivm.hir.fixpipe {enable_nz2nd} ins({{...}}) unit_flag_mode([#hivm.unit_flag<ENABLED_WITH_UPDATE>]) unit_flag_cond(%last)
// CHECK: hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>} ins({{...}}) unit_flag_cond(%last)
// CHECK: arith.constant 769 : i64
// CHECK: cum_dims = [0] reverse = false
// CHECK: compare_mode = <lt> is_signed : false

!c = memref<1x1x16x16xf32, #hivm.address_space<cc>>
!out = memref<16x16xf32, #hivm.address_space<gm>>
!row = memref<64xi32, #hivm.address_space<ub>>
!mask = memref<64xi1, #hivm.address_space<ub>>

func.func @spellings(%c: !c, %out: !out, %last: i1, %row: !row, %mask: !mask) {
  hivm.hir.fixpipe {enable_nz2nd} ins(%c : !c) outs(%out : !out) unit_flag[<ENABLED_WITH_UPDATE>, %last]
  "hivm.hir.fixpipe"(%c, %out, %last) <{dma_mode = #hivm.dma_mode<nz2nd>}> : (!c, !out, i1) -> ()
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 3 syn_instr_mode = <INTER_BLOCK_SYNCHRONIZATION>
  hivm.hir.vcumsum ins(%row : !row) outs(%row : !row) cum_dims = [0]
  hivm.hir.vcmp ins(%row, %row : !row, !row) outs(%mask : !mask) compare_mode = <lt> is_signed = false
  return
}
