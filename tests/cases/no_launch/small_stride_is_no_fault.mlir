// With a pitch below 64 the stores of two trips race. That is the caller's choice, and no fault of the kernel.
// RUN: pipeloom check %s
// CHECK: 1 ran 0, 1, 2, 3 and more trips
// CHECK: proved: sets and waits balance on MTE2->MTE3 and MTE3->MTE2, for all trip counts
// CHECK: no findings
// RUN: pipeloom check %s --blocks 1 --arg zeros:128 --arg zeros:128 --arg 2 --arg 0
// EXIT: 1
// CHECK: error[race]
// RUN: pipeloom profile %s
// CHECK: --blocks 1 --arg zeros:512 --arg zeros:512 --arg 8 --arg 64

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @small_stride_is_no_fault(%x: !gm, %y: !gm, %n: index, %pitch: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i256 = arith.constant 256 : i64
  hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
  hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID1>]
  scf.for %i = %c0 to %n step %c1 {
    %slot = arith.remui %i, %c2 : index
    %id = arith.index_cast %slot : index to i64
    %address = arith.muli %id, %i256 : i64
    %start = arith.muli %i, %pitch : index
    %tile = hivm.hir.pointer_cast(%address) : !tile
    %in = memref.reinterpret_cast %x to offset: [%start], sizes: [64], strides: [1] : !gm to !row
    %out = memref.reinterpret_cast %y to offset: [%start], sizes: [64], strides: [1] : !gm to !row
    hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, %id]
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
    hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
    hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
    hivm.hir.store ins(%tile : !tile) outs(%out : !row)
    hivm.hir.set_flag[<PIPE_MTE3>, <PIPE_MTE2>, %id]
  }
  hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID1>]
  return
}
