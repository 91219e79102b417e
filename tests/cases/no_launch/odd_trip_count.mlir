// The flag is set in even trips and taken in odd ones, so an odd count leaves it set. The step hides the small counts.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[flag-leak]
// CHECK: not proved: that sets and waits balance on V->MTE2

func.func @odd_trip_count(%n: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c48 = arith.constant 48 : index
  %c96 = arith.constant 96 : index
  scf.for %i = %c0 to %n step %c48 {
    %phase = arith.remui %i, %c96 : index
    %is_even = arith.cmpi eq, %phase, %c0 : index
    scf.if %is_even {
      hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    } else {
      hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
    }
  }
  return
}
