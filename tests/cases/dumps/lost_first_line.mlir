// The body of a function whose first line is gone does not pass for log text.
// RUN: pipeloom check %s
// EXIT: 2
// CHECK: lost_first_line.mlir:15:1
// WRITE: %t/empty.mlir module {}
// RUN: pipeloom lower %t/empty.mlir
// EXIT: 2
// CHECK: the file has no kernel

func.func @whole() attributes {hacc.entry} {
  return
}
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}
