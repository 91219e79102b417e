// The first banner is cut off, the compile is retried, and diagnostics quote the function. The retry is read.
// RUN: pipeloom check %s
// CHECK: read `copy` after `hivm-inject-sync`, from line 23; it appears 2 times
// CHECK: no findings

Sync (hivm-inject-sync) //----- //
func.func @copy(%x: memref<64xf32, #hivm.address_space<gm>>) attributes {hacc.entry} {
  %at = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at) : memref<64xf32, #hivm.address_space<ub>>
  hivm.hir.load ins(%x : memref<64xf32, #hivm.address_space<gm>>) outs(%tile : memref<64xf32, #hivm.address_space<ub>>)
  hivm.hir.store ins(%tile : memref<64xf32, #hivm.address_space<ub>>) outs(%x : memref<64xf32, #hivm.address_space<gm>>)
  return
}

kernel.mlir:2:3: warning: retrying with a smaller tile
func.func @copy(%x: memref<64xf32, #hivm.address_space<gm>>) attributes {hacc.entry} {
^
kernel.mlir:2:3: note: see current operation:
"func.func"() <{function_type = () -> (), sym_name = "quoted"}> ({
  "func.return"() : () -> ()
}) {hacc.entry} : () -> ()
// -----// IR Dump After InjectSync (hivm-inject-sync) //----- //
func.func @copy(%x: memref<64xf32, #hivm.address_space<gm>>) attributes {hacc.entry} {
  %at = arith.constant 0 : i64
  %tile = hivm.hir.pointer_cast(%at) : memref<64xf32, #hivm.address_space<ub>>
  hivm.hir.load ins(%x : memref<64xf32, #hivm.address_space<gm>>) outs(%tile : memref<64xf32, #hivm.address_space<ub>>)
  hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.wait_flag[<PIPE_MTE2>, <PIPE_MTE3>, <EVENT_ID0>]
  hivm.hir.store ins(%tile : memref<64xf32, #hivm.address_space<ub>>) outs(%x : memref<64xf32, #hivm.address_space<gm>>)
  return
}
ld.lld: warning: -z separate-code will be ignored
