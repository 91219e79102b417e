// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[deadlock]: V and MTE2 wait for each other
// CHECK: V waits for flag MTE2->V id 0, but the `set_flag` at line {{...}} is behind the `wait_flag`
// MARKS

func.func @waits_in_a_cycle() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]  //~ deadlock
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]  //~ deadlock
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
  return
}
