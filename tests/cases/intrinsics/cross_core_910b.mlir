// Two blocks swap rows. The config word 3585 is mode 0 with id 14.
// With %skip = 1 the set is left out, with 2 the wait, and with 3 the base address.
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 1
// EXIT: 1
// CHECK: error[deadlock]{{...}}cross-core flag 14
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 2
// EXIT: 1
// CHECK: error[race]
// RUN: pipeloom check %s --blocks 2 --arg zeros:128 --arg 3
// EXIT: 1
// CHECK: error[invalid-sync]{{...}}FFTS base address

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @swap(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %x: !gm, %skip: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %i14 = arith.constant 14 : i64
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
  %keep3 = arith.cmpi ne, %skip, %c3 : index
  scf.if %keep3 {
    "hivm.intr.hivm.SET.FFTS.BASE.ADDR"(%ffts) : (i64) -> ()
  }
  %keep1 = arith.cmpi ne, %skip, %c1 : index
  scf.if %keep1 {
    "hivm.intr.hivm.SET.CROSS.CORE"(%i3585) <{pipe = 5 : i64}> : (i64) -> ()
  }
  %keep2 = arith.cmpi ne, %skip, %c2 : index
  scf.if %keep2 {
    "hivm.intr.hivm.WAIT.FLAG.DEV.REG"(%i14) : (i64) -> ()
  }
  hivm.hir.load ins(%in : !row) outs(%back : !tile)
  return
}
