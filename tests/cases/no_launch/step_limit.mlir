// A kernel is never called clean because the steps ran out.
// RUN: pipeloom check %s --kernel long --max-steps 10
// EXIT: 3
// CHECK: reached the step limit
// CHECK: --max-steps
// RUN: pipeloom check %s --kernel endless
// EXIT: 3
// CHECK: give a launch with which it ends

func.func @long() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1000 = arith.constant 1000 : index
  scf.for %i = %c0 to %c1000 step %c1 {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  return
}

func.func @endless() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %true = arith.constant true
  scf.while : () -> () {
    scf.condition(%true)
  } do {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    scf.yield
  }
  return
}
