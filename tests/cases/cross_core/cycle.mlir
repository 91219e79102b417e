// Each side waits for the other before it sets.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[deadlock]{{...}}wait for each other
// CHECK: is behind the `sync_block_wait` at line

func.func @cycle_mix_aic(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>})
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {
  hivm.hir.sync_block_wait[<CUBE>, <PIPE_MTE3>, <PIPE_S>] flag = 1
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = 0
  return
}

func.func @cycle_mix_aiv(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>})
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_S>] flag = 0
  hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_S>] flag = 1
  return
}
