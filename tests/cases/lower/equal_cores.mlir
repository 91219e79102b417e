// With one vector core in a block, a 950 keeps to FFTS, where a set cannot be on S.
// RUN: pipeloom lower %s --machine Ascend950
// CHECK: "hivm.intr.hivm.BARRIER"() <{pipe = 6 : i64}>
// CHECK: "hivm.intr.hivm.SET.CROSS.CORE"(%c33_i64) <{pipe = 10 : i64}>
// CHECK: "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.IMM"() <{flag_id = 1 : i64, pipe = 4 : i64}>
// CHECK-NOT: INTRA

func.func @pair_mix_aic() attributes {hivm.core_ratio = #hivm.core_ratio<1, 1>} {
  hivm.hir.sync_block_set[<CUBE>, <PIPE_S>, <PIPE_V>] flag = 0
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_MTE3>, <PIPE_MTE2>] flag = 1
  return
}
