// A `memref.reshape` to static sizes is a view of the same elements.
// RUN: pipeloom run %s --blocks 1 --arg zeros:6 --out %t
// VALUES: %t/arg0.npy 0 0 0 7 0 0

memref.global "private" constant @sizes : memref<2xi64> = dense<[3, 2]>

func.func @reshape(%x: memref<2x3xi32, #hivm.address_space<gm>>) attributes {hacc.entry} {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %sizes = memref.get_global @sizes : memref<2xi64>
  %y = memref.reshape %x(%sizes)
      : (memref<2x3xi32, #hivm.address_space<gm>>, memref<2xi64>) -> memref<3x2xi32, #hivm.address_space<gm>>
  memref.store %seven, %y[%c1, %c1] : memref<3x2xi32, #hivm.address_space<gm>>
  return
}
