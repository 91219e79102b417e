// The loop runs only when %mode is 0, and leaks a flag only when it has no trips.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[flag-leak]
// CHECK: reproduce it with --blocks 1 --arg 0 --arg 0

func.func @loop_behind_a_switch(%mode: index, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_on = arith.cmpi eq, %mode, %c0 : index
  scf.if %is_on {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    scf.for %i = %c0 to %n step %c1 {
      %is_first = arith.cmpi eq, %i, %c0 : index
      scf.if %is_first {
        hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
      }
    }
  }
  return
}
