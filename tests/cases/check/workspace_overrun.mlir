// Each block has 256 bytes of workspace.
// RUN: pipeloom check %s --blocks 2 --arg 0
// CHECK-NOT: error
// RUN: pipeloom check %s --blocks 2 --arg 32
// EXIT: 1
// CHECK: `store` writes 32 bytes past the end of the workspace

!tile = memref<64xf32, #hivm.address_space<ub>>

func.func @workspace_overrun(%space: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<workspace>},
    %start: index)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %at0 = arith.constant 0 : i64
  %one = arith.constant 1.0 : f32
  %piece = memref_ext.alloc_workspace() from %space offset = [%start]
      : from memref<?xi8, #hivm.address_space<gm>> to memref<64xf32, #hivm.address_space<gm>>
  %tile = hivm.hir.pointer_cast(%at0) : !tile
  hivm.hir.vbrc ins(%one : f32) outs(%tile : !tile)
  hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : !tile) outs(%piece : memref<64xf32, #hivm.address_space<gm>>)
  return
}

func.func @workspace_overrun_infer_workspace_shape_function() -> index attributes {
    hacc.function_kind = #hacc.function_kind<HOST>,
    hacc.host_func_type = #hacc.host_func_type<infer_workspace_shape_function>} {
  %bytes = arith.constant 256 : index
  return %bytes : index
}
