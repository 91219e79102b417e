// RUN: pipeloom check %s
// EXIT: 1
// CHECK: a vector core has no M pipe
// CHECK: a vector core has no flags from V to V
// CHECK: the scalar unit takes no barrier
// CHECK: a vector core has no FIX pipe
// MARKS

func.func @pipes_that_do_not_exist() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  hivm.hir.set_flag[<PIPE_V>, <PIPE_M>, <EVENT_ID0>]  //~ invalid-sync
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_M>, <EVENT_ID0>]
  hivm.hir.set_flag[<PIPE_V>, <PIPE_V>, <EVENT_ID0>]  //~ invalid-sync
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_V>, <EVENT_ID0>]
  hivm.hir.pipe_barrier[<PIPE_S>]  //~ invalid-sync
  hivm.hir.pipe_barrier[<PIPE_FIX>]  //~ invalid-sync
  return
}
