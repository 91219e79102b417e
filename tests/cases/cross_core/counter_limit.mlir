// A counter holds 15. Nothing holds the cube core back, so all its sets can come before the first wait.
// RUN: pipeloom check %s --blocks 1 --arg 15
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg 16
// EXIT: 1
// CHECK: error[flag-overflow]: cross-core flag 0 can count past 15
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[flag-overflow]

func.func @count_mix_aic(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 0
  }
  return
}

func.func @count_mix_aiv(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_S>] flag = 0
  }
  return
}
