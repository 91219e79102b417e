// The vector cores of a block each store one element, %pitch apart.
// RUN: pipeloom check %s --blocks 1 --arg zeros:32 --arg 16
// CHECK: no findings
// RUN: pipeloom check %s --blocks 1 --arg zeros:32 --arg 15
// EXIT: 1
// CHECK: error[race]: vector core 0 of block 0 and vector core 1 of block 0 write the same cache line

!gm = memref<?xf32, #hivm.address_space<gm>>

func.func @line_mix_aic(%y: !gm, %pitch: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {

  return
}

func.func @line_mix_aiv(%y: !gm, %pitch: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %one = arith.constant 1.0 : f32
  %sub = hivm.hir.get_sub_block_idx -> i64
  %s = arith.index_cast %sub : i64 to index
  %element = arith.muli %s, %pitch : index
  memref.store %one, %y[%element] : !gm
  hivm.hir.dcci(<all_cache_lines>, <all>)
  return
}
