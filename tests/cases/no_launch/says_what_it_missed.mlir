// No invented value takes this branch, and the report says so.
// RUN: pipeloom check %s
// CHECK: not covered: the branch at line {{...}} was never true
// CHECK: not proved: that sets and waits balance on V->MTE2

func.func @says_what_it_missed(%a: index) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c1522756 = arith.constant 1522756 : index
  %square = arith.muli %a, %a : index
  %is_rare = arith.cmpi eq, %square, %c1522756 : index
  scf.if %is_rare {
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]
  }
  return
}
