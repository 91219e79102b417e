// The load reads back what was just stored, whatever the offset.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]: `load` on MTE2 reads bytes that `store` on MTE3

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @reload_at_any_stride(%y: !gm, %start: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %one = arith.constant 1.0 : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %back = hivm.hir.pointer_cast(%at256) : !tile
  %out = memref.reinterpret_cast %y to offset: [%start], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  hivm.hir.load ins(%out : !row) outs(%back : !tile)
  return
}
