// The store races with the load. Once that is repaired, there is nothing to gain.
// RUN: pipeloom schedule %s --blocks 1 --arg random:64 --arg zeros:64 -o %t/out.mlir --json
// JSON: /outcome == "repaired"
// JSON: /repaired/0/kind == "race"
// RUN: pipeloom schedule %t/out.mlir --blocks 1 --arg random:64 --arg zeros:64 -o %t/again.mlir --json
// JSON: /outcome == "unchanged"
// JSON: /cycles_after == /cycles_before
// SAME: %t/out.mlir %t/again.mlir
// RUN: pipeloom schedule %s --blocks 1 --arg random:64 --arg zeros:64 --keep-sync -o -
// CHECK: hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
// CHECK: <PIPE_MTE3>
// RUN: pipeloom schedule %s --blocks 1 --arg random:64 --arg zeros:64 --sync-only -o -
// CHECK: arith.constant 4096 : i64
// CHECK-NOT: EVENT_ID5
// RUN: pipeloom schedule %s --blocks 1 --arg random:8 --arg zeros:64 --json
// EXIT: 1
// JSON: /findings/0/kind == "out-of-bounds"
// JSON: /cycles_after == null

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @outcomes(%x: !gm, %y: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %at = arith.constant 4096 : i64
  %tile = hivm.hir.pointer_cast(%at) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
