// The buffer, or the slice that a load fills, must start on a 32-byte boundary.
// RUN: pipeloom check %s --blocks 1 --arg zeros:65 --arg 32 --arg 8
// CHECK-NOT: misaligned
// RUN: pipeloom check %s --blocks 1 --arg zeros:65 --arg 48 --arg 8
// EXIT: 1
// CHECK: error[misaligned]: `load` writes a buffer that does not start on a 32-byte boundary
// RUN: pipeloom check %s --blocks 1 --arg zeros:65 --arg 32 --arg 4
// EXIT: 1
// CHECK: error[misaligned]: `load` writes %half, which does not start on a 32-byte boundary
// RUN: pipeloom check %s --blocks 1 --arg zeros:65 --arg 32 --arg 72
// CHECK: warning[out-of-bounds]: `load` writes 32 bytes past the end of %wide
// RUN: pipeloom check %s
// CHECK-NOT: error[

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!wide = memref<128xf32, #hivm.address_space<ub>>
!half = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<ub>>

func.func @alignment(%x: !gm, %address: i64, %start: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c1 = arith.constant 1 : index
  %wide = hivm.hir.pointer_cast(%address) : !wide
  %half = memref.subview %wide[%start] [64] [1] : !wide to !half
  %in = memref.reinterpret_cast %x to offset: [%c1], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%half : !half)
  return
}
