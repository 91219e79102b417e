// A strided parameter takes the whole tensor that it is a view of.

// RUN: pipeloom run %s --blocks 1 --arg ramp.npy --out %t
// VALUES: %t/arg0.npy 0 1 2 3 4 1 6 7
// RUN: pipeloom run %s --blocks 1 --arg zeros:2
// EXIT: 1
// CHECK: error[out-of-bounds]

func.func @column(%x: memref<2xf32, strided<[4], offset: 1>, #hivm.address_space<gm>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = memref.load %x[%c0] : memref<2xf32, strided<[4], offset: 1>, #hivm.address_space<gm>>
  memref.store %first, %x[%c1] : memref<2xf32, strided<[4], offset: 1>, #hivm.address_space<gm>>
  return
}
