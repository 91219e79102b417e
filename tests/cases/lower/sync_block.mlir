// `sync_block` lowers through its sets and waits, and the result still brings all cores together.
// RUN: pipeloom lower %s -o %t/910b.mlir --explain
// CHECK: BARRIER {{...}} pipe 6 (ALL)
// CHECK: WAIT.FLAG.DEV.REG {{...}} id 10
// CHECK: SET.CROSS.CORE {{...}} pipe 10 (FIX), config 3329
// CHECK: WAIT.FLAG.DEV.REG {{...}} id 13
// CHECK: SET.CROSS.CORE {{...}} pipe 10 (FIX), config 2849
// CHECK: SET.CROSS.CORE {{...}} pipe 5 (MTE3), config 2593
// CHECK: WAIT.FLAG.DEV.REG {{...}} id 11
// CHECK: SET.CROSS.CORE {{...}} pipe 5 (MTE3), config 3601
// RUN: pipeloom check %t/910b.mlir --blocks 3
// RUN: pipeloom lower %s -o %t/950.mlir --machine Ascend950
// RUN: pipeloom check %t/950.mlir --blocks 3

func.func @meet_mix_aic(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}) {
  hivm.hir.sync_block[<ALL>] tcube_pipe = <PIPE_ALL> tvector_pipe = <PIPE_ALL>
  return
}

func.func @meet_mix_aiv(%base: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}) {
  hivm.hir.sync_block[<ALL>] tcube_pipe = <PIPE_ALL> tvector_pipe = <PIPE_ALL>
  hivm.hir.sync_block[<ALL_SUB_VECTOR>] tvector_pipe = <PIPE_MTE3>
  return
}
