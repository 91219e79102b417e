// Only a negative element skips the barrier.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: error[race]
// CHECK: reproduce it with --blocks {{...}} --arg random:

!gm = memref<?xf32, #hivm.address_space<gm>>
!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @loaded_condition(%x: !gm) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0.0 : f32
  %block = hivm.hir.get_block_idx -> i64
  %b = arith.index_cast %block : i64 to index
  %value = memref.load %x[%b] : !gm
  %skips = arith.cmpf olt, %value, %zero : f32
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  scf.if %skips {
  } else {
    hivm.hir.pipe_barrier[<PIPE_V>]
  }
  hivm.hir.vexp ins(%tile : !tile) outs(%tile : !tile)
  return
}
