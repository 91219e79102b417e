// No address can fit this buffer into the 192 KiB of a 910B.
// RUN: pipeloom check %s
// EXIT: 1
// CHECK: `vbrc` writes 32 bytes past the end of UB
// RUN: pipeloom check %s --machine Ascend950
// CHECK: no findings

func.func @fill() attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %one = arith.constant 1.0 : f32
  %big = memref.alloc() : memref<49160xf32, #hivm.address_space<ub>>
  hivm.hir.vbrc ins(%one : f32) outs(%big : memref<49160xf32, #hivm.address_space<ub>>)
  return
}
