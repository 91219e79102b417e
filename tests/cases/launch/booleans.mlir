// Booleans are bits in a buffer of `i1`, and come back as booleans.

// RUN: pipeloom run %s --blocks 1 --arg zeros:10 --out %t/first
// VALUES: %t/first/arg0.npy 0 0 0 0 0 0 0 0 0 1
// RUN: pipeloom run %s --blocks 1 --arg %t/first/arg0.npy --out %t/second
// VALUES: %t/second/arg0.npy 0 1 0 0 0 0 0 0 0 1

func.func @bits(%x: memref<10xi1, #hivm.address_space<gm>>) {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %true = arith.constant true
  %last = memref.load %x[%c9] : memref<10xi1, #hivm.address_space<gm>>
  memref.store %last, %x[%c1] : memref<10xi1, #hivm.address_space<gm>>
  memref.store %true, %x[%c9] : memref<10xi1, #hivm.address_space<gm>>
  return
}
