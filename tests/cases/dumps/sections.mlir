// Sections are modules of their own, and a broken one does not stand in the way of the others.
// RUN: pipeloom check %s
// EXIT: 2
// CHECK: the file has 3 kernels: `fine`, `hangs`, `broken`
// RUN: pipeloom check %s --kernel fine
// CHECK: checked fine on Ascend910B1: no findings
// RUN: pipeloom check %s --kernel hangs
// EXIT: 1
// CHECK: error[deadlock]
// CHECK: checked hangs on Ascend910B3
// RUN: pipeloom check %s --stage 2
// EXIT: 1
// RUN: pipeloom check %s --kernel absent
// EXIT: 2
// CHECK: no kernel named `absent`

module attributes {hacc.target = #hacc.target<"Ascend910B1">} {
  func.func @fine() {
    return
  }
}

// -----

func.func @hangs() {
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  return
}

// -----

func.func @broken() {
  hivm.hir.wait_flag[
  return
}
