// Every arm of a switch, and a region that always runs, pass the same flags.
// RUN: pipeloom schedule %s --sync-only -o %t/out.mlir --blocks 1 --arg random:512 --arg zeros:512 --arg 4
// RUN: pipeloom check %t/out.mlir --blocks 1 --arg random:512 --arg zeros:512 --arg 7
// RUN: pipeloom check %t/out.mlir
!ub = memref<64xf32, #hivm.address_space<ub>>
!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
func.func @kernel(%x: !gm, %y: !gm, %n: index) attributes {hacc.entry} {
  %at0 = arith.constant 0 : i64
  %at1 = arith.constant 256 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.reinterpret_cast %x to offset: [%c0], sizes: [64], strides: [1] : !gm to !tile
  %to = memref.reinterpret_cast %y to offset: [%c0], sizes: [64], strides: [1] : !gm to !tile
  %a = hivm.hir.pointer_cast(%at0) : !ub
  %b = hivm.hir.pointer_cast(%at1) : !ub
  hivm.hir.load ins(%from : !tile) outs(%b : !ub)
  scf.for %i = %c0 to %n step %c1 {
    hivm.hir.load ins(%from : !tile) outs(%a : !ub)
    scf.index_switch %i
    case 1 {
      hivm.hir.vexp ins(%b : !ub) outs(%b : !ub)
      hivm.hir.vadd ins(%a, %b : !ub, !ub) outs(%b : !ub)
      scf.yield
    }
    case 2 {
      hivm.hir.store ins(%a : !ub) outs(%to : !tile)
      scf.yield
    }
    default {
      hivm.hir.load ins(%to : !tile) outs(%b : !ub)
    }
    scf.execute_region {
      hivm.hir.store ins(%b : !ub) outs(%to : !tile)
      scf.yield
    }
  }
  return
}
