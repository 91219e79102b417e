// Two stores fill alternate blocks of the same rows. They race only when %start makes them share bytes.
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 8
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg 9
// EXIT: 1
// CHECK: they meet at bytes 64..68 of %y
// MARKS

!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!columns = memref<4x8xf32, strided<[16, 1], offset: ?>, #hivm.address_space<ub>>
!gm_columns = memref<4x8xf32, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>

func.func @strided_views(%y: !gm, %start: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  %part = memref.reinterpret_cast %tile to offset: [%c0], sizes: [4, 8], strides: [16, 1] : !tile to !columns
  %left = memref.reinterpret_cast %y to offset: [%c0], sizes: [4, 8], strides: [16, 1] : !gm to !gm_columns
  %right = memref.reinterpret_cast %y to offset: [%start], sizes: [4, 8], strides: [16, 1] : !gm to !gm_columns
  hivm.hir.store ins(%part : !columns) outs(%left : !gm_columns)  //~ race
  hivm.hir.store ins(%part : !columns) outs(%right : !gm_columns)  //~ race
  return
}
