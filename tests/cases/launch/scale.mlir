// y = x[from..from + 8] * by, for the cases beside it. ramp.npy holds 0 to 7, and doubled.npy twice that.
func.func @scale(%x: memref<?xf32, #hivm.address_space<gm>>, %y: memref<8xf32, #hivm.address_space<gm>>, %by: f32, %from: i32) {
  %offset = arith.index_cast %from : i32 to index
  %part = memref.reinterpret_cast %x to offset: [%offset], sizes: [8], strides: [1] : memref<?xf32, #hivm.address_space<gm>> to memref<8xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>
  %tile = memref.alloc() : memref<8xf32, #hivm.address_space<ub>>
  hivm.hir.load ins(%part : memref<8xf32, strided<[1], offset: ?>, #hivm.address_space<gm>>) outs(%tile : memref<8xf32, #hivm.address_space<ub>>)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.vmul ins(%tile, %by : memref<8xf32, #hivm.address_space<ub>>, f32) outs(%tile : memref<8xf32, #hivm.address_space<ub>>)
  hivm.hir.pipe_barrier[<PIPE_ALL>]
  hivm.hir.store ins(%tile : memref<8xf32, #hivm.address_space<ub>>) outs(%y : memref<8xf32, #hivm.address_space<gm>>)
  return
}
