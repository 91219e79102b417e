// Operands that stay in the memory, but that a device may not treat as pipeloom does.
// RUN: pipeloom run %s --blocks 1 --arg random:256 --arg -8 --arg 300
// CHECK: warning[out-of-bounds]: `load` has an operand of size -8
// CHECK: 180 bytes past the end of %a
// CHECK: warning[race]: `vexp` overwrites bytes that it has yet to read
// MARKS

!gm = memref<?xf32, #hivm.address_space<gm>>
!tail = memref<?xf32, strided<[1]>, #hivm.address_space<gm>>
!tile = memref<256xf32, #hivm.address_space<ub>>
!part = memref<?xf32, strided<[1]>, #hivm.address_space<ub>>

func.func @doubtful(%x: !gm, %size: index, %position: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %one = arith.constant 1.0 : f32
  %at0 = arith.constant 0 : i64
  %at512 = arith.constant 512 : i64
  %a = hivm.hir.pointer_cast(%at0) : !tile
  %b = hivm.hir.pointer_cast(%at512) : !tile
  %tail = memref.subview %x[0] [%size] [1] : !gm to !tail
  %part = memref.subview %a[0] [%size] [1] : !tile to !part
  hivm.hir.load ins(%tail : !tail) outs(%part : !part) //~ out-of-bounds
  memref.store %one, %a[%position] : !tile //~ out-of-bounds
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.vexp ins(%a : !tile) outs(%b : !tile) //~ race
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.vexp ins(%b : !tile) outs(%b : !tile)
  return
}
