// A value must be defined on every path to its use.
// RUN: pipeloom check %s
// EXIT: 2
// CHECK: `%one` is used where it may not be defined yet
// CHECK: use_before_definition.mlir:13:3

func.func @paths(%skip: i1) {
  cf.cond_br %skip, ^use, ^define
^define:
  %one = arith.constant 1 : i32
  cf.br ^use
^use:
  %two = arith.addi %one, %one : i32
  return
}
