// RUN: pipeloom check %s
// EXIT: 1
// CHECK: a cube core has no flags from M to MTE3
// CHECK: go through

func.func @cube_pair_that_does_not_exist() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>} {
  hivm.hir.set_flag[<PIPE_M>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_M>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}
