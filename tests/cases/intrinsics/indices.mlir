// Each vector core of each block writes its four indices to a cache line of its own.
// RUN: pipeloom run %s --blocks 3 --arg zeros:48 --out %t
// VALUES: %t/arg0.npy 0 3 0 2
// VALUES: %t/arg0.npy[8..] 0 3 1 2
// VALUES: %t/arg0.npy[32..] 2 3 0 2
// VALUES: %t/arg0.npy[40..] 2 3 1 2

!words = memref<?xi64, #hivm.address_space<gm>>

func.func @indices_mix_aic(%out: !words)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.part_of_mix} {

  return
}

func.func @indices_mix_aiv(%out: !words)
    attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>, hivm.part_of_mix} {
  %block = "hivm.intr.hivm.GET.BLOCK.IDX"() : () -> i64
  %blocks = "hivm.intr.hivm.GET.BLOCK.NUM"() : () -> i64
  %sub = "hivm.intr.hivm.GET.SUBBLOCKID"() : () -> i64
  %subs = "hivm.intr.hivm.GET.SUBBLOCKDIM"() : () -> i64
  %b = arith.index_cast %block : i64 to index
  %s = arith.index_cast %sub : i64 to index
  %word0 = affine.apply affine_map<(b, s) -> (b * 16 + s * 8)>(%b, %s)
  memref.store %block, %out[%word0] : !words
  %word1 = affine.apply affine_map<(b, s) -> (b * 16 + s * 8 + 1)>(%b, %s)
  memref.store %blocks, %out[%word1] : !words
  %word2 = affine.apply affine_map<(b, s) -> (b * 16 + s * 8 + 2)>(%b, %s)
  memref.store %sub, %out[%word2] : !words
  %word3 = affine.apply affine_map<(b, s) -> (b * 16 + s * 8 + 3)>(%b, %s)
  memref.store %subs, %out[%word3] : !words
  return
}
