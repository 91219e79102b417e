// Every block must set before any wait ends. Block %absent does not set.
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 9
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 1
// EXIT: 1
// CHECK: error[deadlock]{{...}}cross-core flag 2
// CHECK: the count goes up only when every sending core has
// CHECK: which can skip it

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @swap(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %x: !gm, %absent: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %one = arith.constant 1.0 : f32
  %block = hivm.hir.get_block_idx -> i64
  %b = arith.index_cast %block : i64 to index
  %own = affine.apply affine_map<(b) -> (b * 64)>(%b)
  %other = affine.apply affine_map<(b) -> ((b + 1) mod 2 * 64)>(%b)
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %back = hivm.hir.pointer_cast(%at256) : !tile
  %out = memref.reinterpret_cast %x to offset: [%own], sizes: [64], strides: [1] : !gm to !row
  %in = memref.reinterpret_cast %x to offset: [%other], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  %comes = arith.cmpi ne, %b, %absent : index
  scf.if %comes {
    hivm.hir.sync_block_set[<VECTOR>, <PIPE_MTE3>, <PIPE_S>] flag = 2 sync_instr_mode = <INTER_BLOCK_SYNCHRONIZATION>
  }
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_MTE3>, <PIPE_S>] flag = 2
  hivm.hir.load ins(%in : !row) outs(%back : !tile)
  return
}
