#map = affine_map<()[s0, s1] -> (s1, s0)>
#map1 = affine_map<()[s0, s1] -> (s1 + 128, s0)>
#map2 = affine_map<()[s0, s1] -> (128, s0 - s1)>
#map3 = affine_map<()[s0, s1] -> (s1 + 256, s0)>
#map4 = affine_map<()[s0, s1] -> (256, s0 - s1)>
#map5 = affine_map<()[s0] -> (s0 floordiv 64)>
#map6 = affine_map<()[s0, s1, s2] -> (s0 + s1 * s2)>
#map7 = affine_map<()[s0, s1] -> (s1 + 64, s0)>
#map8 = affine_map<()[s0, s1] -> (64, s0 - s1)>
#map9 = affine_map<()[s0] -> ((s0 + 15) floordiv 16)>
module attributes {dlti.target_system_spec = #dlti.target_system_spec<"NPU" : #hacc.target_device_spec<#dlti.dl_entry<"AI_CORE_COUNT", 20 : i32>, #dlti.dl_entry<"CUBE_CORE_COUNT", 20 : i32>, #dlti.dl_entry<"VECTOR_CORE_COUNT", 40 : i32>, #dlti.dl_entry<"UB_SIZE", 1572864 : i32>, #dlti.dl_entry<"L1_SIZE", 4194304 : i32>, #dlti.dl_entry<"L0A_SIZE", 524288 : i32>, #dlti.dl_entry<"L0B_SIZE", 524288 : i32>, #dlti.dl_entry<"L0C_SIZE", 1048576 : i32>, #dlti.dl_entry<"UB_ALIGN_SIZE", 256 : i32>, #dlti.dl_entry<"L1_ALIGN_SIZE", 256 : i32>, #dlti.dl_entry<"L0C_ALIGN_SIZE", 4096 : i32>>>, hacc.hivmc_compatible_print = false, hacc.hivmc_version = #hacc.hivmc_version<"0.0.0">, hivm.module_core_type = #hivm.module_core_type<AIC>} {
  func.func @dense_grouped_infer_task_type_function() -> i8 attributes {hacc.function_kind = #hacc.function_kind<HOST>, hacc.host_func_type = #hacc.host_func_type<infer_task_type_function>} {
    %c20_i8 = arith.constant 20 : i8
    return %c20_i8 : i8
  }
  func.func @dense_grouped(%arg0: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %arg1: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<sync_block_lock>}, %arg2: memref<?xi8, #hivm.address_space<gm>> {hacc.arg_type = #hacc.arg_type<workspace>}, %arg3: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 0 : i32}, %arg4: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 0 : i32}, %arg5: memref<?xf16, #hivm.address_space<gm>> {tt.divisibility = 16 : i32, tt.tensor_kind = 1 : i32}, %arg6: i32 {tt.divisibility = 16 : i32}, %arg7: i32 {tt.divisibility = 16 : i32}, %arg8: i32 {tt.divisibility = 16 : i32}, %arg9: i32 {tt.divisibility = 16 : i32}, %arg10: i32 {tt.divisibility = 16 : i32}, %arg11: i32 {tt.divisibility = 16 : i32}, %arg12: i32, %arg13: i32, %arg14: i32) attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64, func_dyn_memref_args = dense<[false, true, true, true, true, true, false, false, false, false, false, false, false, false, false]> : vector<15xi1>, hacc.entry, hacc.function_kind = #hacc.function_kind<DEVICE>, hivm.func_core_type = #hivm.func_core_type<AIC>, hivm.storage_aligned, mix_mode = "mix", parallel_mode = "simd"} {
    %c-1_i64 = arith.constant -1 : i64
    %c2_i64 = arith.constant 2 : i64
    %c1_i64 = arith.constant 1 : i64
    %c0_i64 = arith.constant 0 : i64
    %c16384_i64 = arith.constant 16384 : i64
    %c256 = arith.constant 256 : index
    %cst = arith.constant 0.000000e+00 : f16
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c255_i32 = arith.constant 255 : i32
    %c256_i32 = arith.constant 256 : i32
    %c8_i32 = arith.constant 8 : i32
    %c128_i32 = arith.constant 128 : i32
    %c64_i32 = arith.constant 64 : i32
    %c0_i32 = arith.constant 0 : i32
    %c127_i32 = arith.constant 127 : i32
    hivm.hir.set_mask_norm
    %0 = arith.muli %arg12, %arg13 : i32
    %1 = arith.muli %0, %arg14 : i32
    annotation.mark %1 {logical_block_num} : i32
    %2 = hivm.hir.get_block_idx -> i64
    %3 = arith.trunci %2 : i64 to i32
    %4 = arith.muli %arg14, %arg13 : i32
    %5 = arith.divsi %3, %4 : i32
    %6 = arith.remsi %5, %arg12 : i32
    %7 = arith.addi %arg7, %c255_i32 : i32
    %8 = arith.divsi %7, %c256_i32 : i32
    %9 = arith.muli %8, %c8_i32 : i32
    %10 = arith.divsi %6, %9 : i32
    %11 = arith.muli %10, %c8_i32 : i32
    %12 = arith.addi %arg6, %c127_i32 : i32
    %13 = arith.divsi %12, %c128_i32 : i32
    %14 = arith.subi %13, %11 : i32
    %15 = arith.minsi %14, %c8_i32 : i32
    %16 = arith.remsi %6, %9 : i32
    %17 = arith.remsi %16, %15 : i32
    %18 = arith.addi %11, %17 : i32
    %19 = arith.muli %18, %c128_i32 : i32
    %20 = arith.divsi %16, %15 : i32
    %21 = arith.muli %20, %c256_i32 : i32
    %22 = arith.index_cast %19 : i32 to index
    %23 = arith.index_cast %arg9 : i32 to index
    %24 = arith.index_cast %arg6 : i32 to index
    %25 = affine.max #map()[%22, %24]
    %26 = affine.min #map1()[%25, %22]
    %27 = arith.index_cast %arg8 : i32 to index
    %28 = affine.min #map2()[%26, %22]
    %29 = arith.cmpi slt, %28, %c128 : index
    %30 = arith.index_cast %arg10 : i32 to index
    %31 = arith.index_cast %21 : i32 to index
    %32 = arith.index_cast %arg7 : i32 to index
    %33 = affine.max #map()[%31, %32]
    %34 = affine.min #map3()[%33, %31]
    %35 = affine.min #map4()[%34, %31]
    %36 = arith.cmpi slt, %35, %c256 : index
    %37 = hivm.hir.pointer_cast(%c0_i64) : memref<16x8x16x16xf32, #hivm.address_space<cc>>
    %cast = memref.cast %37 : memref<16x8x16x16xf32, #hivm.address_space<cc>> to memref<?x?x?x?xf32, #hivm.address_space<cc>>
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID1>]
    hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID2>]
    scf.for %arg15 = %c0_i32 to %arg8 step %c64_i32  : i32 {
      %42 = arith.index_cast %arg15 : i32 to index
      %43 = affine.apply #map5()[%42]
      %44 = arith.index_cast %43 : index to i64
      %45 = arith.index_cast %arg15 : i32 to index
      %46 = affine.apply #map6()[%45, %22, %23]
      %reinterpret_cast_2 = memref.reinterpret_cast %arg3 to offset: [%46], sizes: [128, 64], strides: [%23, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<128x64xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %47 = hivm.hir.pointer_cast(%c0_i64) : memref<4x8x16x16xf16, #hivm.address_space<cbuf>>
      %cast_3 = memref.cast %47 : memref<4x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, #hivm.address_space<cbuf>>
      %48 = affine.max #map()[%45, %27]
      %49 = affine.min #map7()[%48, %45]
      %50 = affine.min #map8()[%49, %45]
      %51 = arith.cmpi slt, %50, %c64 : index
      %52 = arith.ori %29, %51 : i1
      %subview_4 = memref.subview %reinterpret_cast_2[0, 0] [%28, %50] [1, 1] : memref<128x64xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %53 = affine.apply #map9()[%28]
      %54 = affine.apply #map9()[%50]
      %subview_5 = memref.subview %47[0, 0, 0, 0] [%54, %53, 16, 16] [1, 1, 1, 1] : memref<4x8x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>>
      %cast_6 = memref.cast %subview_5 : memref<?x?x16x16xf16, strided<[2048, 256, 16, 1]>, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>
      scf.if %52 {
        hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        %collapse_shape = memref.collapse_shape %47 [[0, 1, 2, 3]] : memref<4x8x16x16xf16, #hivm.address_space<cbuf>> into memref<8192xf16, #hivm.address_space<cbuf>>
        hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        hivm.hir.vbrc ins(%cst : f16) outs(%collapse_shape : memref<8192xf16, #hivm.address_space<cbuf>>)
        hivm.hir.pipe_barrier[<PIPE_MTE2>]
      } {hivm.unlikely_condition}
      hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID1>]
      hivm.hir.nd2nz {dst_continuous} ins(%subview_4 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>) outs(%cast_6 : memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>) init_out_buffer = false
      hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID0>]
      %55 = affine.apply #map6()[%31, %45, %30]
      %reinterpret_cast_7 = memref.reinterpret_cast %arg4 to offset: [%55], sizes: [64, 256], strides: [%30, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<64x256xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %56 = hivm.hir.pointer_cast(%c16384_i64) : memref<16x4x16x16xf16, #hivm.address_space<cbuf>>
      %cast_8 = memref.cast %56 : memref<16x4x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, #hivm.address_space<cbuf>>
      %57 = arith.ori %51, %36 : i1
      %subview_9 = memref.subview %reinterpret_cast_7[0, 0] [%50, %35] [1, 1] : memref<64x256xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
      %58 = affine.apply #map9()[%35]
      %subview_10 = memref.subview %56[0, 0, 0, 0] [%58, %54, 16, 16] [1, 1, 1, 1] : memref<16x4x16x16xf16, #hivm.address_space<cbuf>> to memref<?x?x16x16xf16, strided<[1024, 256, 16, 1]>, #hivm.address_space<cbuf>>
      %cast_11 = memref.cast %subview_10 : memref<?x?x16x16xf16, strided<[1024, 256, 16, 1]>, #hivm.address_space<cbuf>> to memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>
      scf.if %57 {
        hivm.hir.set_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        %collapse_shape = memref.collapse_shape %56 [[0, 1, 2, 3]] : memref<16x4x16x16xf16, #hivm.address_space<cbuf>> into memref<16384xf16, #hivm.address_space<cbuf>>
        hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID0>]
        hivm.hir.vbrc ins(%cst : f16) outs(%collapse_shape : memref<16384xf16, #hivm.address_space<cbuf>>)
        hivm.hir.pipe_barrier[<PIPE_MTE2>]
      } {hivm.unlikely_condition}
      hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID2>]
      hivm.hir.nd2nz {dst_continuous} ins(%subview_9 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>) outs(%cast_11 : memref<?x?x?x?xf16, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cbuf>>) init_out_buffer = false
      hivm.hir.set_flag[<PIPE_MTE2>, <PIPE_MTE1>, <EVENT_ID1>]
      %59 = arith.cmpi eq, %arg15, %c0_i32 : i32
      hivm.hir.mmadL1 {fixpipe_for_result_already_inserted = true} ins(%cast_3, %cast_8, %59, %28, %50, %35 : memref<?x?x?x?xf16, #hivm.address_space<cbuf>>, memref<?x?x?x?xf16, #hivm.address_space<cbuf>>, i1, index, index, index) outs(%cast : memref<?x?x?x?xf32, #hivm.address_space<cc>>) sync_related_args(%c0_i64, %c1_i64, %c1_i64, %c2_i64, %44, %c-1_i64, %c-1_i64 : i64, i64, i64, i64, i64, i64, i64)
    } {fixpipe_for_mmad_result_already_inserted = true}
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID1>]
    hivm.hir.wait_flag[<PIPE_MTE1>, <PIPE_MTE2>, <EVENT_ID2>]
    hivm.hir.set_flag[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]
    %38 = arith.index_cast %arg11 : i32 to index
    %39 = affine.apply #map6()[%31, %22, %38]
    %reinterpret_cast = memref.reinterpret_cast %arg5 to offset: [%39], sizes: [128, 256], strides: [%38, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<128x256xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
    %40 = affine.apply #map9()[%28]
    %41 = affine.apply #map9()[%35]
    %subview = memref.subview %37[0, 0, 0, 0] [%41, %40, 16, 16] [1, 1, 1, 1] : memref<16x8x16x16xf32, #hivm.address_space<cc>> to memref<?x?x16x16xf32, strided<[2048, 256, 16, 1]>, #hivm.address_space<cc>>
    %cast_0 = memref.cast %subview : memref<?x?x16x16xf32, strided<[2048, 256, 16, 1]>, #hivm.address_space<cc>> to memref<?x?x?x?xf32, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cc>>
    %subview_1 = memref.subview %reinterpret_cast[0, 0] [%28, %35] [1, 1] : memref<128x256xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>> to memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>
    hivm.hir.wait_flag[<PIPE_M>, <PIPE_FIX>, <EVENT_ID0>]
    hivm.hir.fixpipe {dma_mode = #hivm.dma_mode<nz2nd>, pre_quant = #hivm.fixpipe_pre_quant_mode<F322F16>} ins(%cast_0 : memref<?x?x?x?xf32, strided<[?, ?, ?, 1], offset: ?>, #hivm.address_space<cc>>) outs(%subview_1 : memref<?x?xf16, strided<[?, 1], offset: ?>, #hivm.address_space<gm>>)
    hivm.hir.pipe_barrier[<PIPE_ALL>]
    return
  }
}
