// An op that pipeloom does not know passes through, unless that would leave sync in it unlowered.
// RUN: pipeloom lower %s
// EXIT: 3
// MARKS

func.func @hidden() {
  "acme.fence"() : () -> ()
  affine.for %i = 0 to 4 { //~ cannot model `affine.for`
    hivm.hir.pipe_barrier[<PIPE_V>]
  }
  return
}
