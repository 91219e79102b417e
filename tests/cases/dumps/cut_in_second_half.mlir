// A dump that ends early is refused. Reading only what is whole would check half of a kernel.
// RUN: pipeloom check %s
// EXIT: 2
// CHECK: the file may have been cut short

// -----// IR Dump After GraphSyncSolver (hivm-graph-sync-solver) //----- //
func.func @pair_mix_aic() attributes {hacc.entry} {
  return
}

// -----// IR Dump After GraphSyncSolver (hivm-graph-sync-solver) //----- //
func.func @pair_mix_aiv(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_ba
