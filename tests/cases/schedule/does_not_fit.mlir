// Three buffers of 80 KiB are live at once.
// RUN: pipeloom schedule %s --blocks 1 --arg zeros:20480
// EXIT: 2
// CHECK: the kernel needs 245760 bytes of UB, 49152 more than the 196608 there are
// CHECK: 3 buffers are live here
// MARKS

!gm = memref<20480xf32, #hivm.address_space<gm>>
!big = memref<20480xf32, #hivm.address_space<ub>>

func.func @does_not_fit(%x: !gm)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %a = memref.alloc() : !big  //~ needs
  %b = memref.alloc() : !big  //~ needs
  %c = memref.alloc() : !big  //~ needs
  hivm.hir.load ins(%x : !gm) outs(%a : !big)
  hivm.hir.vexp ins(%a : !big) outs(%b : !big)
  hivm.hir.vadd ins(%a, %b : !big, !big) outs(%c : !big)  //~ needs
  hivm.hir.vmul ins(%a, %b : !big, !big) outs(%a : !big)
  hivm.hir.vmul ins(%a, %c : !big, !big) outs(%a : !big)
  hivm.hir.store ins(%a : !big) outs(%x : !gm)
  return
}
