// RUN: pipeloom check %s
// EXIT: 2
// MARKS

func.func @huge() {
  %all = memref.alloc() : memref<1073741824x1073741824xf32, #hivm.address_space<ub>> //~ too many elements
  return
}
