// The bit ops give a changed value, `SET.CTRL` keeps one, and `SET.MASK.NORM` clears bit 56 of it.
// RUN: pipeloom run %s --blocks 1 --arg zeros:4 --out %t
// VALUES: %t/arg0.npy 9 8 4104 8

!words = memref<?xi64, #hivm.address_space<gm>>

func.func @control(%out: !words) attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  %i3 = arith.constant 3 : i64
  %i44 = arith.constant 44 : i64
  %i56 = arith.constant 56 : i64
  %set = "hivm.intr.hivm.SBITSET1"(%i1, %i3) : (i64, i64) -> i64
  memref.store %set, %out[%c0] : !words
  %cleared = "hivm.intr.hivm.SBITSET0"(%set, %i0) : (i64, i64) -> i64
  memref.store %cleared, %out[%c1] : !words
  %moved = arith.shli %cleared, %i44 : i64
  %counting = "hivm.intr.hivm.SBITSET1"(%moved, %i56) : (i64, i64) -> i64
  "hivm.intr.hivm.SET.CTRL"(%counting) : (i64) -> ()
  %before = "hivm.intr.hivm.GET.CTRL"() : () -> i64
  %high_before = arith.shrui %before, %i44 : i64
  memref.store %high_before, %out[%c2] : !words
  "hivm.intr.hivm.SET.MASK.NORM"() : () -> ()
  %after = "hivm.intr.hivm.GET.CTRL"() : () -> i64
  %high_after = arith.shrui %after, %i44 : i64
  memref.store %high_after, %out[%c3] : !words
  return
}
