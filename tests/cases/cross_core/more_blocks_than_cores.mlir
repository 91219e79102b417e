// A barrier of all cores hangs when some blocks cannot start until others have ended.
// RUN: pipeloom check %s --machine Ascend910B3 --blocks 40
// CHECK-NOT: error
// RUN: pipeloom check %s --machine Ascend910B3 --blocks 41
// EXIT: 1
// CHECK: error[deadlock]
// CHECK: runs 40 of these blocks at once, and 1 block cannot start
// RUN: pipeloom check %s
// CHECK-NOT: error

func.func @meet(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>})
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  hivm.hir.sync_block[<ALL_VECTOR>, 1 : index] tvector_pipe = <PIPE_ALL>
  return
}
