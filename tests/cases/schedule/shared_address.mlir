// Data passes from one `pointer_cast` to another through their address, so neither may move.
// RUN: pipeloom schedule %s --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 -o %t/out.mlir
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 0 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 0 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 64 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 64 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 192 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 192 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy
// RUN: pipeloom run %s --no-check --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 --out %t/a
// RUN: pipeloom run %t/out.mlir --blocks 1 --arg random:1088 --arg zeros:1088 --arg 1024 --out %t/b
// SAME: %t/a/arg1.npy %t/b/arg1.npy

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!half = memref<32xf32, #hivm.address_space<ub>>

func.func @shared_address(%x: !gm, %y: !gm, %n: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %at0 = arith.constant 0 : i64
  %at128 = arith.constant 128 : i64
  scf.for %i = %c0 to %n step %c64 {
    %in = memref.reinterpret_cast %x to offset: [%i], sizes: [64], strides: [1] : !gm to !row
    %out = memref.reinterpret_cast %y to offset: [%i], sizes: [64], strides: [1] : !gm to !row
    %whole = hivm.hir.pointer_cast(%at0) : !tile
    %upper = hivm.hir.pointer_cast(%at128) : !half
    hivm.hir.load ins(%in : !row) outs(%whole : !tile)
    hivm.hir.vexp ins(%upper : !half) outs(%upper : !half)
    hivm.hir.store ins(%whole : !tile) outs(%out : !row)
  }
  return
}
