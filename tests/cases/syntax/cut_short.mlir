// RUN: pipeloom check %s
// EXIT: 2
// CHECK: expected `}`, but the text ends
// CHECK: this region is not closed
// CHECK: the file may have been cut short

func.func @cut(%n: index) {
  scf.for %i = %n to %n step %n {
    hivm.hir.pipe_barrier[<PIPE_V>]
