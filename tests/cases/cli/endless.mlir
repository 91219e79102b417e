// A kernel that never ends hits the step limit, which the user can raise.

// RUN: pipeloom run %s --max-steps 1000
// EXIT: 3
// CHECK: --max-steps
// RUN: pipeloom profile %s --blocks 1 --max-steps 1000
// EXIT: 3

func.func @endless() {
  %true = arith.constant true
  scf.while : () -> () {
    scf.condition(%true)
  } do {
    scf.yield
  }
  return
}
