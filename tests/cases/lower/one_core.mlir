// Indices, flags, barriers, the control register and the cache. These lower alike for every chip.
// RUN: pipeloom lower %s
// CHECK: %block = "hivm.intr.hivm.GET.BLOCK.IDX"() : () -> i64
// CHECK: %blocks = "hivm.intr.hivm.GET.BLOCK.NUM"()
// CHECK: %half = "hivm.intr.hivm.GET.SUBBLOCKID"()
// CHECK: %halves = "hivm.intr.hivm.GET.SUBBLOCKDIM"()
// CHECK: "hivm.intr.hivm.SET.FLAG.IMM"() <{event_id = 0 : i64, set_pipe = 4 : i64, wait_pipe = 1 : i64}> : () -> ()
// CHECK: "hivm.intr.hivm.WAIT.FLAG.IMM"() <{event_id = 3 : i64, set_pipe = 2 : i64, wait_pipe = 10 : i64}>
// CHECK: "hivm.intr.hivm.SET.FLAG.REG"(%half) <{set_pipe = 1 : i64, wait_pipe = 5 : i64}> : (i64) -> ()
// CHECK: "hivm.intr.hivm.WAIT.FLAG.REG"(%half)
// CHECK: "hivm.intr.hivm.BARRIER"() <{pipe = 6 : i64}>
// CHECK: %ctrl = "hivm.intr.hivm.GET.CTRL"()
// CHECK: %new_ctrl = "hivm.intr.hivm.SBITSET0"(%ctrl, %c56_i64)
// CHECK: "hivm.intr.hivm.SET.CTRL"(%new_ctrl)
// CHECK: "hivm.intr.hivm.SBITSET1"(%ctrl_1, %c48_i64)
// CHECK: llvm.inttoptr %c0_i64 : i64 to !llvm.ptr<1>
// CHECK: "hivm.intr.hivm.DCCI.DST"(%pointer, %c1_i64, %c2_i64)
// CHECK: "hivm.intr.hivm.DCCI.DST.UB"({{...}}) : (!llvm.ptr<6>, i64, i64) -> ()
// CHECK-NOT: hivm.hir
// RUN: pipeloom lower %s --single-mask-norm -o %t/out.mlir --explain
// CHECK: hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
// CHECK: SET.FLAG.IMM {{...}} from pipe 4 (MTE2) to pipe 1 (V), id 0
// CHECK: hivm.hir.set_mask_norm
// CHECK: SET.MASK.NORM
// CHECK: hivm.hir.set_atomic kind = <max>[type = f16]
// CHECK: clear bit 6
// CHECK: set bit 7
// CHECK: clear bit 8
// CHECK: set bit 9
// CHECK: clear bit 10
// CHECK-NOT: bit 56
// RUN: bishengir-opt-a5 %t/out.mlir

func.func @one_core(%tile: memref<8xf32, strided<[1], offset: ?>, #hivm.address_space<ub>>) {
  %three = arith.constant 3 : i64
  %block = hivm.hir.get_block_idx -> i64
  %blocks = hivm.hir.get_block_num -> i64
  %half = hivm.hir.get_sub_block_idx -> i64
  %halves = hivm.hir.get_sub_block_num -> i64
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_M>, <PIPE_FIX>, %three]
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, %half]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, %half]
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.set_mask_norm
  hivm.hir.set_ctrl true at ctrl[48]
  hivm.hir.dcci(<all_cache_lines>, <out>)
  hivm.hir.dcci(<single_cache_line>, <ub>, %tile : memref<8xf32, strided<[1], offset: ?>, #hivm.address_space<ub>>)
  hivm.hir.set_atomic kind = <max>[type = f16]
  return
}
