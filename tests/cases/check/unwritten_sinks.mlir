// Element 0 is written and element 1 is not. %sink picks a branch (1) or an address (2), or neither.
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 0 --arg 1
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1 --arg 1
// EXIT: 1
// CHECK: bytes that nothing wrote decide a branch
// RUN: pipeloom check %s --blocks 1 --arg zeros:64 --arg 1 --arg 2
// EXIT: 1
// CHECK: bytes that nothing wrote decide an address

!gm = memref<?xf32, #hivm.address_space<gm>>
!row = memref<64xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>
!indices = memref<8xi32, #hivm.address_space<ub>>

func.func @unwritten_sinks(%x: !gm, %element: index, %sink: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %at0 = arith.constant 0 : i64
  %at256 = arith.constant 256 : i64
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0 : i32
  %indices = hivm.hir.pointer_cast(%at256) : !indices
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  memref.store %zero, %indices[%c0] : !indices
  %loaded = memref.load %indices[%element] : !indices
  %index = arith.index_cast %loaded : i32 to index
  %branches = arith.cmpi eq, %sink, %c1 : index
  scf.if %branches {
    %is_zero = arith.cmpi eq, %index, %c0 : index
    scf.if %is_zero {
      hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
    }
  }
  %addresses = arith.cmpi eq, %sink, %c2 : index
  scf.if %addresses {
    %in = memref.reinterpret_cast %x to offset: [%index], sizes: [64], strides: [1] : !gm to !row
    hivm.hir.load ins(%in : !row) outs(%tile : !tile)
  }
  return
}
