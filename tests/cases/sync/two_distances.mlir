// The add reads %fixed, which the next trip's load may overwrite, and %slot, which only the trip after that does.
// RUN: pipeloom schedule %s --sync-only -o %t/out.mlir --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// RUN: pipeloom check %t/out.mlir
!ub = memref<64xf32, #hivm.address_space<ub>>
!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
func.func @kernel(%x: !gm, %y: !gm, %n: index) attributes {hacc.entry} {
  %at0 = arith.constant 0 : i64
  %at1 = arith.constant 256 : i64
  %at2 = arith.constant 512 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !tile
  %fixed = hivm.hir.pointer_cast(%at0) : !ub
  %sum = hivm.hir.pointer_cast(%at2) : !ub
  scf.for %i = %c0 to %n step %c1 {
    %slot = hivm.hir.pointer_cast(%at0, %at1) : !ub
    hivm.hir.load ins(%from : !tile) outs(%slot : !ub)
    hivm.hir.vadd ins(%fixed, %slot : !ub, !ub) outs(%sum : !ub)
  }
  return
}
