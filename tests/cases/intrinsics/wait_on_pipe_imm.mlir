// Two blocks of a 950 swap rows. The wait holds only the pipe that it names: MTE2, or V when %wrong = 1.
// RUN: pipeloom check %s --machine Ascend950 --blocks 2 --arg zeros:128 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --machine Ascend950 --blocks 2 --arg zeros:128 --arg 1
// EXIT: 1
// CHECK: error[race]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @swap(%x: !gm, %wrong: i1) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %i3585 = arith.constant 3585 : i64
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
  "hivm.intr.hivm.SET.CROSS.CORE"(%i3585) <{pipe = 5 : i64}> : (i64) -> ()
  scf.if %wrong {
    "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.IMM"() <{flag_id = 14 : i64, pipe = 1 : i64}> : () -> ()
  } else {
    "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.IMM"() <{flag_id = 14 : i64, pipe = 4 : i64}> : () -> ()
  }
  hivm.hir.load ins(%in : !row) outs(%back : !tile)
  return
}
