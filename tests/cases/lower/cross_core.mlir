// RUN: pipeloom lower %s --machine Ascend910B3
// CHECK: func.func @pair_mix_aic
// CHECK: "hivm.intr.hivm.SET.FFTS.BASE.ADDR"(%base)
// CHECK: "hivm.intr.hivm.SET.CROSS.CORE"(%c289_i64) <{pipe = 10 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.FLAG.DEV.REG"(%id)
// CHECK: "hivm.intr.hivm.WAIT.FLAG.DEV.REG"(%c2_i64)
// CHECK: func.func @pair_mix_aiv
// CHECK: "hivm.intr.hivm.SET.FFTS.BASE.ADDR"(%base)
// CHECK: arith.shli %id, %c8_i64
// CHECK: %config = arith.ori {{...}}, %c33_i64
// CHECK: "hivm.intr.hivm.SET.CROSS.CORE"(%config) <{pipe = 5 : i64}>
// CHECK: "hivm.intr.hivm.ST.DEV.s64"(%c801_i64, %pointer, %c0_i64)
// CHECK-NOT: INTRA
// RUN: pipeloom lower %s --machine Ascend950
// CHECK: "hivm.intr.hivm.SET.INTRA.BLOCKI.mode"() <{pipe = 10 : i64, sync_id = 17 : i64}>
// CHECK: "hivm.intr.hivm.SET.INTRA.BLOCKI.mode"() <{pipe = 10 : i64, sync_id = 1 : i64}>
// CHECK: %second_id = arith.addi %id, %c16_i64
// CHECK: "hivm.intr.hivm.WAIT.INTRA.BLOCK.mode"(%second_id) <{pipe = 4 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.INTRA.BLOCK.mode"(%id) <{pipe = 4 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.IMM"() <{flag_id = 2 : i64, pipe = 3 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.REG"(%id) <{pipe = 3 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.INTRA.BLOCKI.mode"() <{pipe = 1 : i64, sync_id = 1 : i64}>
// CHECK: "hivm.intr.hivm.SET.INTRA.BLOCK.mode"(%id) <{pipe = 5 : i64}>
// CHECK: "hivm.intr.hivm.SET.INTRA.BLOCKI.mode"() <{pipe = 0 : i64, sync_id = 3 : i64}>
// CHECK-NOT: sync_id = 19
// CHECK-NOT: FFTS.BASE
// RUN: pipeloom lower %s --machine Ascend950 -o %t/out.mlir
// RUN: bishengir-opt-a5 %t/out.mlir
// RUN: pipeloom lower %s --explain
// CHECK: pipe 10 (FIX), config 289 = 0x121 = 1 | mode 2 << 4 | id 1 << 8

func.func @pair_mix_aic(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %id: i64) {
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_V>] flag = 1
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_MTE3>, <PIPE_MTE2>] flag = %id
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_FIX>, <PIPE_MTE1>] flag = 2 sync_instr_mode = <INTER_BLOCK_SYNCHRONIZATION>
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_FIX>, <PIPE_MTE1>] flag = %id sync_instr_mode = <INTER_BLOCK_SYNCHRONIZATION>
  return
}

func.func @pair_mix_aiv(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %id: i64) {
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_V>] flag = 1
  hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_MTE2>] flag = %id
  hivm.hir.sync_block_set[<VECTOR>, <PIPE_S>, <PIPE_S>] flag = 3
  return
}
