// One flag is missing. All that follows from that, in every block and trip, is one finding.
// RUN: pipeloom check %s --blocks 100 --arg zeros:64 --arg 100
// EXIT: 1
// CHECK: this happens 10,000 times
// CHECK: 1 error

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @one_finding_for_one_flag(%x: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %at512 = arith.constant 512 : i64
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  %a = hivm.hir.pointer_cast(%at256) : !tile
  %b = hivm.hir.pointer_cast(%at512) : !tile
  %in = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !row
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
    hivm.hir.vexp ins(%tile : !tile) outs(%a : !tile)
    hivm.hir.vexp ins(%tile : !tile) outs(%b : !tile)
    hivm.hir.pipe_barrier[<PIPE_ALL>]
  }
  return
}
