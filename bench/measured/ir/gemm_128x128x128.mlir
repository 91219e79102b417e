#map = affine_map<()[s0, s1] -> (s1, s0)>
#map1 = affine_map<()[s0, s1] -> (s1 + 128, s0)>
#map2 = affine_map<()[s0, s1] -> (128, s0 - s1)>
#map3 = affine_map<()[s0] -> ((s0 floordiv 128) mod 2)>
#map4 = affine_map<()[s0] -> (s0 floordiv 128)>
#map5 = affine_map<()[s0, s1, s2] -> (s0 + s1 * s2)>
#map6 = affine_map<()[s0] -> ((s0 + 15) floordiv 16)>
module attributes {dlti.target_system_spec = #dlti.target_system_spec<"NPU" : #hacc.target_device_spec<#dlti.dl_entry<"AI_CORE_COUNT", 20 : i32>, #dlti.dl_entry<"CUBE_CORE_COUNT", 20 : i32>, #dlti.dl_entry<"VECTOR_CORE_COUNT", 40 : i32>, #dlti.dl_entry<"UB_SIZE", 1572864 : i32>, #dlti.dl_entry<"L1_SIZE", 4194304 : i32>, #dlti.dl_entry<"L0A_SIZE", 524288 : i32>, #dlti.dl_entry<"L0B_SIZE", 524288 : i32>, #dlti.dl_entry<"L0C_SIZE", 1048576 : i32>, #dlti.dl_entry<"UB_ALIGN_SIZE", 256 : i32>, #dlti.dl_entry<"L1_ALIGN_SIZE", 256 : i32>, #dlti.dl_entry<"L0C_ALIGN_SIZE", 4096 : i32>>>, hacc.hivmc_compatible_print = false, hacc.hivmc_version = #hacc.hivmc_version<"0.0.0">, hivm.module_core_type = #hivm.module_core_type<AIC>} {
  func.func @dense_grouped_infer_task_type_function() -> i8 attributes {hacc.function_kind = #hacc.function_kind<HOST>, hacc.host_func_type = #hacc.host_func_type<infer_task_type_function>} {
    %c20_i8 = arith.constant 20 : i8
    return %c20_i8 : i8
  }
  func.func @dense_grouped(%arg0: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %arg1: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<sync_block_lock>}, %arg2: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<workspace>}, %arg3: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 0 : i32}, %arg4: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 0 : i32}, %arg5: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 1 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}, %arg9: i32 {tt.divisibility = 16 : i32}, %arg10: i32 {tt.divisibility = 16 : i32}, %arg11: i32 {tt.divisibility = 16 : i32}, %arg12: i32, %arg13: i32, %arg14: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, func_dyn_memref_args = dense<[false, true, true, true, true, true, false, false, false, false, false, false, false, false, false]> : vector<15xi1>, hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.storage_aligned, mix_mode = "mix", parallel_mode = "simd"} {
    %c0_i32 = arith.constant 0 : i32
    %c8_i32 = arith.constant 8 : i32
    %c128_i32 = arith.constant 128 : i32
    %c127_i32 = arith.constant 127 : i32
    %c128 = arith.constant 128 : index
    %cst = arith.constant 0.000000e+00 : f16
    %c1_i64 = arith.constant 1 : i64
    %c3_i64 = arith.constant 3 : i64
    %c4_i64 = arith.constant 4 : i64
    %c2_i64 = arith.constant 2 : i64
    %c-1_i64 = arith.constant -1 : i64
    %c65536_i64 = arith.constant 65536 : i64
    %c0_i64 = arith.constant 0 : i64
    %c32768_i64 = arith.constant 32768 : i64
    %c98304_i64 = arith.constant 98304 : i64
    %0 = hivm.hir.pointer_cast(%c32768_i64) : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    annotation.mark %0 {hivm.multi_buffer = 2 : i32} : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    %1 = hivm.hir.pointer_cast(%c98304_i64) : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    annotation.mark %1 {hivm.multi_buffer = 2 : i32} : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    %2 = hivm.hir.pointer_cast(%c0_i64) : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    annotation.mark %2 {hivm.multi_buffer = 2 : i32} : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    %3 = hivm.hir.pointer_cast(%c65536_i64) : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    annotation.mark %3 {hivm.multi_buffer = 2 : i32} : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
    hivm.hir.set_mask_norm
    %4 = arith.muli %arg12, %arg13 : i32
    %5 = arith.muli %4, %arg14 : i32
    annotation.mark %5 {logical_block_num} : i32
    %6 = hivm.hir.get_block_idx -> i64
    %7 = arith.trunci %6 : i64 to i32
    %8 = arith.muli %arg14, %arg13 : i32
    %9 = arith.divsi %7, %8 : i32
    %10 = arith.remsi %9, %arg12 : i32
    %11 = arith.addi %arg7, %c127_i32 : i32
    %12 = arith.divsi %11, %c128_i32 : i32
    %13 = arith.muli %12, %c8_i32 : i32
    %14 = arith.divsi %10, %13 : i32
    %15 = arith.muli %14, %c8_i32 : i32
    %16 = arith.addi %arg6, %c127_i32 : i32
    %17 = arith.divsi %16, %c128_i32 : i32
    %18 = arith.subi %17, %15 : i32
    %19 = arith.minsi %18, %c8_i32 : i32
    %20 = arith.remsi %10, %13 : i32
    %21 = arith.remsi %20, %19 : i32
    %22 = arith.addi %15, %21 : i32
    %23 = arith.muli %22, %c128_i32 : i32
    %24 = arith.divsi %20, %19 : i32
    %25 = arith.muli %24, %c128_i32 : i32
    %26 = arith.index_cast %23 : i32 to index
    %27 = arith.index_cast %arg9 : i32 to index
    %28 = arith.index_cast %arg6 : i32 to index
    %29 = affine.max #map()[%26, %28]
    %30 = affine.min #map1()[%29, %26]
    %31 = arith.index_cast %arg8 : i32 to index
    %32 = affine.min #map2()[%30, %26]
    %33 = arith.cmpi slt, %32, %c128 : index
    %34 = arith.index_cast %arg10 : i32 to index
    %35 = arith.index_cast %25 : i32 to index
    %36 = arith.index_cast %arg7 : i32 to index
    %37 = affine.max #map()[%35, %36]
    %38 = affine.min #map1()[%37, %35]
    %39 = affine.min #map2()[%38, %35]
    %40 = arith.cmpi slt, %39, %c128 : index
    %41 = hivm.hir.pointer_cast(%c0_i64) : memref<8x8x16x16xf32, #hivm.address_space<cc>>
    %cast = memref.cast %41 : memref<8x8x16x16xf32, #hivm.address_space<cc>> to memref<?x?x?x?xf32, #hivm.address_space<cc>>
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID1>]
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID2>]
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID3>]
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID4>]
    scf.for %arg15 = %c0_i32 to %arg8 step %c128_i32  : i32 {
      %46 = arith.index_cast %arg15 : i32 to index
      %47 = affine.apply #map3()[%46]
      %48 = arith.index_cast %47 : index to i64
      %49 = arith.cmpi eq, %48, %c1_i64 : i64
      %50 = arith.select %49, %1, %0 : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
      %51 = arith.index_cast %arg15 : i32 to index
      %52 = affine.apply #map3()[%51]
      %53 = arith.index_cast %52 : index to i64
      %54 = arith.cmpi eq, %53, %c1_i64 : i64
      %55 = arith.select %54, %3, %2 : memref<8x8x16x16xf16, #hivm.address_space<cbuf>>
      %56 = arith.index_cast %arg15 : i32 to index
      %57 = affine.apply #map4()[%56]
      %58 = arith.index_cast %57 : index to i64
      %59 = arith.index_cast %arg15 : i32 to index
      %60 = affine.apply #map3()[%59]
      %61 = arith.index_cast %60 : index to i1
      %62 = arith.select %61, %c3_i64, %c4_i64 : i64
      %63 = arith.index_cast %60 : index to i1
      %64 = arith.select %63, %c1_i64, %c2_i64 : i64
      %65 = arith.index_cast %arg15 : i32 to index
      %66 = affine.apply #map5()[%65, %26, %27]
      %reinterpret_cast_2 = memref.reinterpret_cast %arg3 to offset: [%66], sizes: [128, 128], strides: [%27, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %cast_3 = memref.cast %55 : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, #hivm.address_space<cbuf>>
      %67 = affine.max #map()[%65, %31]
      %68 = affine.min #map1()[%67, %65]
      %69 = affine.min #map2()[%68, %65]
      %70 = arith.cmpi slt, %69, %c128 : index
      %71 = arith.ori %33, %70 : i1
      %subview_4 = memref.subview %reinterpret_cast_2[0, 0] [%32, %69] [1, 1] : memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %72 = affine.apply #map6()[%32]
      %73 = affine.apply #map6()[%69]
      %subview_5 = memref.subview %55[0, 0, 0, 0] [%73, %72, 16, 16] [1, 1, 1, 1] : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>>
      %cast_6 = memref.cast %subview_5 : memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>
      scf.if %71 {
        hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        %collapse_shape = memref.collapse_shape %55 [[0, 1, 2, 3]] : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> into memref<16384xf16, #hivm.address_space<cbuf>>
        hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        hivm.hir.vbrc ins(%cst : f16) outs(%collapse_shape : memref<16384xf16, #hivm.address_space<cbuf>>)
        hivm.hir.pipe_barrier[<PIPE_MTE2>]
      } {hivm.unlikely_condition}
      hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, %64]
      hivm.hir.nd2nz {dst_continuous} ins(%subview_4 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>) outs(%cast_6 : memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>) init_out_buffer = false
      hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]
      %74 = affine.apply #map5()[%35, %65, %34]
      %reinterpret_cast_7 = memref.reinterpret_cast %arg4 to offset: [%74], sizes: [128, 128], strides: [%34, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %cast_8 = memref.cast %50 : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, #hivm.address_space<cbuf>>
      %75 = arith.ori %70, %40 : i1
      %subview_9 = memref.subview %reinterpret_cast_7[0, 0] [%69, %39] [1, 1] : memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %76 = affine.apply #map6()[%39]
      %subview_10 = memref.subview %50[0, 0, 0, 0] [%76, %73, 16, 16] [1, 1, 1, 1] : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>>
      %cast_11 = memref.cast %subview_10 : memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>
      scf.if %75 {
        hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        %collapse_shape = memref.collapse_shape %50 [[0, 1, 2, 3]] : memref<8x8x16x16xf16, #hivm.address_space<cbuf>> into memref<16384xf16, #hivm.address_space<cbuf>>
        hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        hivm.hir.vbrc ins(%cst : f16) outs(%collapse_shape : memref<16384xf16, #hivm.address_space<cbuf>>)
        hivm.hir.pipe_barrier[<PIPE_MTE2>]
      } {hivm.unlikely_condition}
      hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, %62]
      hivm.hir.nd2nz {dst_continuous} ins(%subview_9 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>) outs(%cast_11 : memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>) init_out_buffer = false
      hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID1>]
      %77 = arith.cmpi eq, %arg15, %c0_i32 : i32
      hivm.hir.mmadL1 {fixpipe_for_result_already_inserted = true} ins(%cast_3, %cast_8, %77, %32, %69, %39 : memref<?x?x?x?xf16, #hivm.address_space<cbuf>>, memref<?x?x?x?xf16, #hivm.address_space<cbuf>>, i1, index, index, index) outs(%cast : memref<?x?x?x?xf32, #hivm.address_space<cc>>) sync_related_args(%c0_i64, %c1_i64, %64, %62, %58, %c-1_i64, %c-1_i64 : i64, i64, i64, i64, i64, i64, i64)
    } {fixpipe_for_mmad_result_already_inserted = true}
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID1>]
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID2>]
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID3>]
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID4>]
    hivm.hir.set_flag[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]
    %42 = arith.index_cast %arg11 : i32 to index
    %43 = affine.apply #map5()[%35, %26, %42]
    %reinterpret_cast = memref.reinterpret_cast %arg5 to offset: [%43], sizes: [128, 128], strides: [%42, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
    %44 = affine.apply #map6()[%32]
    %45 = affine.apply #map6()[%39]
    %subview = memref.subview %41[0, 0, 0, 0] [%45, %44, 16, 16] [1, 1, 1, 1] : memref<8x8x16x16xf32, #hivm.address_space<cc>> to memref<?x?x16x16xf32, strided<[2048, 256, 16, 1]>, #hivm.address_space<cc>>
    %cast_0 = memref.cast %subview : memref<?x?x16x16xf32, strided<[2048, 256, 16, 1]>, #hivm.address_space<cc>> to memref<?x?x?x?xf32, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cc>>
    %subview_1 = memref.subview %reinterpret_cast[0, 0] [%32, %39] [1, 1] : memref<128x128xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
    hivm.hir.wait_flag[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]
    hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>, pre_quant = #hivm.fixpipe_pre_quant_mode<F322F16>} ins(%cast_0 : memref<?x?x?x?xf32, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cc>>) outs(%subview_1 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>)
    hivm.hir.pipe_barrier[<PIPE_ALL>]
    return
  }
}
