// The halves of a mixed kernel come in separate dumps, each with its own aliases.
// RUN: pipeloom check %s --blocks 1
// CHECK: read `pair_mix_aic`
// CHECK: read `pair_mix_aiv`
// CHECK: checked pair on Ascend910B3, 1 block: no findings
// RUN: pipeloom lower %s -o %t/out.mlir
// RUN: pipeloom check %t/out.mlir --blocks 1 --json
// JSON: /origins/9 == "cube.py:3:4"
// JSON: /origins/20 == "vector.py:9:4"

// -----// IR Dump After GraphSyncSolver (hivm-graph-sync-solver) //----- //
#map = affine_map<() -> (2)>
func.func @pair_mix_aic(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}) attributes {hacc.entry} {
  %index = affine.apply #map()
  %id = arith.index_cast %index : index to i64 loc(#loc)
  hivm.hir.sync_block_set[<CUBE>, <PIPE_FIX>, <PIPE_S>] flag = %id
  return
}
#loc = loc("cube.py":3:4)

loc("vector.py":1:1): warning: unused argument
// -----// IR Dump After GraphSyncSolver (hivm-graph-sync-solver) //----- //
#map = affine_map<() -> (1 + 1)>
func.func @pair_mix_aiv(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}) attributes {hacc.entry} {
  %index = affine.apply #map()
  hivm.hir.sync_block_wait[<VECTOR>, <PIPE_FIX>, <PIPE_S>] flag = 2 loc(#loc)
  return
}
#loc = loc("vector.py":9:4)
