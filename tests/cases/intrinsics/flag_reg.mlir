// The flag orders the store after the load. With %skip = 1 its set is left out, and with 2 its wait.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg zeros:64 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg zeros:64 --arg 1
// EXIT: 1
// CHECK: error[deadlock]: MTE3 {{...}}flag MTE2->MTE3 id 5
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg zeros:64 --arg 2
// EXIT: 1
// CHECK: error[flag-leak]: flag MTE2->MTE3 id 5
// CHECK: error[race]

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @flag(%x: !gm, %y: !gm, %skip: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %at0 = arith.constant 0 : i64
  %i5 = arith.constant 5 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  %out = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  %keep1 = arith.cmpi ne, %skip, %c1 : index
  scf.if %keep1 {
    "hivm.intr.hivm.SET.FLAG.REG"(%i5) <{set_pipe = 4 : i64, wait_pipe = 5 : i64}> : (i64) -> ()
  }
  %keep2 = arith.cmpi ne, %skip, %c2 : index
  scf.if %keep2 {
    "hivm.intr.hivm.WAIT.FLAG.REG"(%i5) <{set_pipe = 4 : i64, wait_pipe = 5 : i64}> : (i64) -> ()
  }
  hivm.hir.store ins(%tile : !tile) outs(%out : !row)
  return
}
