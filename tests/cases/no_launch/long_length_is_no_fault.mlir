// A length above 64 runs into the next buffer, and one below leaves lanes unwritten: a warning at most.
// RUN: pipeloom check %s
// CHECK: warning[uninitialized-read]
// CHECK: this is only a warning
// CHECK-NOT: error[
// CHECK-NOT: race

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!part = memref<?xf32, strided<[1]>, #hivm.address_space<ub>>
!gm_part = memref<?xf32, strided<[1]>, #hivm.address_space<gm>>

func.func @long_length_is_no_fault(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %other = hivm.hir.pointer_cast(%at256) : !tile
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %source = memref.reinterpret_cast %x to offset: [0], sizes: [%n], strides: [1] : !gm to !gm_part
  %part = memref.subview %tile[0] [%n] [1] : !tile to !part
  hivm.hir.vbrc ins(%one : f32) outs(%other : !tile)
  hivm.hir.load ins(%source : !gm_part) outs(%part : !part)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
