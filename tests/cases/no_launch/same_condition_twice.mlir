// The proof knows that two branches on equal conditions go the same way.
// RUN: pipeloom check %s
// CHECK: proved: sets and waits balance on V->MTE2

func.func @same_condition_twice(%a: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c3 = arith.constant 3 : index
  %first = arith.cmpi ugt, %a, %c3 : index
  scf.if %first {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  %second = arith.cmpi ugt, %a, %c3 : index
  scf.if %second {
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  return
}
