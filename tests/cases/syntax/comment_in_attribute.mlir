// A bracket in a comment does not count, even inside a foreign attribute or type.
// RUN: pipeloom lower %s
// CHECK: second>
// CHECK: hivm.intr.hivm.BARRIER

func.func @commented() attributes {
  foreign.list = #foreign.list<first, // a) is > b
                               second>,
  foreign.type = tuple<i32, // (unclosed
                       f32>} {
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
