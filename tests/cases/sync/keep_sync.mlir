// The author wrote the flags of one trip, and forgot that the next trip loads into the same buffer.
// RUN: pipeloom check %s --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// EXIT: 1
// RUN: pipeloom schedule %s --keep-sync -o %t/out.mlir --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// RUN: pipeloom check %t/out.mlir
// RUN: pipeloom schedule %t/out.mlir --keep-sync -o %t/again.mlir --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// SAME: %t/out.mlir %t/again.mlir
// RUN: pipeloom schedule %s --keep-sync -o - --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// CHECK: set_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK: scf.for
// CHECK: wait_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]
// CHECK: set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
// CHECK: set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID3>]
// CHECK-NOT: set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]
!ub = memref<64xf32, #hivm.address_space<ub>>
!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
func.func @kernel(%x: !gm, %y: !gm, %n: index) attributes {hacc.entry} {
  %at = arith.constant 0 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %buffer = hivm.hir.pointer_cast(%at) : !ub
  scf.for %i = %c0 to %n step %c1 {
    %offset = arith.muli %i, %c64 : index
    %from = memref.reinterpret_cast %x to offset: [%offset], sizes: [64], strides: [1] : !gm to !tile
    %to = memref.reinterpret_cast %y to offset: [%offset], sizes: [64], strides: [1] : !gm to !tile
    hivm.hir.load ins(%from : !tile) outs(%buffer : !ub)
    hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
    hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
    hivm.hir.vexp ins(%buffer : !ub) outs(%buffer : !ub)
    hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID3>]
    hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID3>]
    hivm.hir.store ins(%buffer : !ub) outs(%to : !tile)
  }
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  return
}
