//! Every op that pipeloom takes apart. Other ops are kept whole, as [`OpKind::Unknown`].

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Class, Spec, hivm, standard};

macro_rules! ops {
    ($($kind:ident $name:literal $spec:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum OpKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
            /// An op that is not in the table. [`crate::Module::op_name`] has its name.
            Unknown,
        }

        impl OpKind {
            /// Every kind but [`OpKind::Unknown`].
            pub const ALL: &[OpKind] = &[$(OpKind::$kind),*];
        }

        static TABLE: &[(&str, Spec)] = &[$(($name, $spec),)* ("", standard::UNKNOWN)];
    };
}

impl OpKind {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    /// The name without its dialect: `vadd`, `SET.FLAG.IMM`.
    pub fn short_name(self) -> &'static str {
        let name = self.name();
        name.strip_prefix("hivm.intr.hivm.").or(name.strip_prefix("hivm.hir.")).unwrap_or(name)
    }

    #[inline]
    pub fn spec(self) -> &'static Spec {
        &TABLE[self as usize].1
    }

    #[inline]
    pub fn class(self) -> Class {
        self.spec().class
    }

    pub fn is_intrinsic(self) -> bool {
        self.name().starts_with("hivm.intr.")
    }

    pub fn from_name(name: &str) -> Option<OpKind> {
        static KINDS: LazyLock<FxHashMap<&str, OpKind>> =
            LazyLock::new(|| OpKind::ALL.iter().map(|&kind| (kind.name(), kind)).collect());
        KINDS.get(name).copied()
    }
}

ops! {
    // Structure and control flow
    Module "builtin.module" standard::MODULE,
    Func "func.func" standard::FUNC,
    Call "func.call" standard::CALL,
    Return "func.return" standard::RETURN,
    For "scf.for" standard::FOR,
    If "scf.if" standard::IF,
    While "scf.while" standard::WHILE,
    IndexSwitch "scf.index_switch" standard::INDEX_SWITCH,
    ExecuteRegion "scf.execute_region" standard::REGION,
    Condition "scf.condition" standard::CONDITION,
    Yield "scf.yield" standard::YIELD,
    Br "cf.br" standard::BRANCH,
    CondBr "cf.cond_br" standard::COND_BRANCH,
    Assert "cf.assert" standard::ASSERT,
    Scope "scope.scope" standard::REGION,
    ScopeReturn "scope.return" standard::YIELD,
    Mark "annotation.mark" standard::MARK,

    // arith
    Constant "arith.constant" standard::CONSTANT,
    AddI "arith.addi" standard::WRAPPING_BINARY,
    SubI "arith.subi" standard::WRAPPING_BINARY,
    MulI "arith.muli" standard::WRAPPING_BINARY,
    ShLI "arith.shli" standard::WRAPPING_BINARY,
    DivSI "arith.divsi" standard::INT_BINARY,
    DivUI "arith.divui" standard::INT_BINARY,
    CeilDivSI "arith.ceildivsi" standard::INT_BINARY,
    CeilDivUI "arith.ceildivui" standard::INT_BINARY,
    FloorDivSI "arith.floordivsi" standard::INT_BINARY,
    RemSI "arith.remsi" standard::INT_BINARY,
    RemUI "arith.remui" standard::INT_BINARY,
    AndI "arith.andi" standard::INT_BINARY,
    OrI "arith.ori" standard::INT_BINARY,
    XOrI "arith.xori" standard::INT_BINARY,
    ShRSI "arith.shrsi" standard::INT_BINARY,
    ShRUI "arith.shrui" standard::INT_BINARY,
    MaxSI "arith.maxsi" standard::INT_BINARY,
    MaxUI "arith.maxui" standard::INT_BINARY,
    MinSI "arith.minsi" standard::INT_BINARY,
    MinUI "arith.minui" standard::INT_BINARY,
    AddUIExtended "arith.addui_extended" standard::ADD_EXTENDED,
    MulSIExtended "arith.mulsi_extended" standard::MUL_EXTENDED,
    MulUIExtended "arith.mului_extended" standard::MUL_EXTENDED,
    NegF "arith.negf" standard::FLOAT_UNARY,
    AddF "arith.addf" standard::FLOAT_BINARY,
    SubF "arith.subf" standard::FLOAT_BINARY,
    MulF "arith.mulf" standard::FLOAT_BINARY,
    DivF "arith.divf" standard::FLOAT_BINARY,
    RemF "arith.remf" standard::FLOAT_BINARY,
    MaximumF "arith.maximumf" standard::FLOAT_BINARY,
    MinimumF "arith.minimumf" standard::FLOAT_BINARY,
    MaxNumF "arith.maxnumf" standard::FLOAT_BINARY,
    MinNumF "arith.minnumf" standard::FLOAT_BINARY,
    CmpI "arith.cmpi" standard::CMPI,
    CmpF "arith.cmpf" standard::CMPF,
    Select "arith.select" standard::SELECT,
    ExtSI "arith.extsi" standard::INT_CAST,
    ExtUI "arith.extui" standard::INT_CAST,
    TruncI "arith.trunci" standard::INT_CAST,
    IndexCast "arith.index_cast" standard::INT_CAST,
    IndexCastUI "arith.index_castui" standard::INT_CAST,
    ExtF "arith.extf" standard::EXTF,
    TruncF "arith.truncf" standard::TRUNCF,
    SIToFP "arith.sitofp" standard::INT_TO_FLOAT,
    UIToFP "arith.uitofp" standard::INT_TO_FLOAT,
    FPToSI "arith.fptosi" standard::FLOAT_TO_INT,
    FPToUI "arith.fptoui" standard::FLOAT_TO_INT,
    Bitcast "arith.bitcast" standard::BITCAST,

    // math
    AbsF "math.absf" standard::FLOAT_UNARY,
    Acos "math.acos" standard::FLOAT_UNARY,
    Acosh "math.acosh" standard::FLOAT_UNARY,
    Asin "math.asin" standard::FLOAT_UNARY,
    Asinh "math.asinh" standard::FLOAT_UNARY,
    Atan "math.atan" standard::FLOAT_UNARY,
    Atanh "math.atanh" standard::FLOAT_UNARY,
    Cbrt "math.cbrt" standard::FLOAT_UNARY,
    Ceil "math.ceil" standard::FLOAT_UNARY,
    Cos "math.cos" standard::FLOAT_UNARY,
    Cosh "math.cosh" standard::FLOAT_UNARY,
    Erf "math.erf" standard::FLOAT_UNARY,
    Exp "math.exp" standard::FLOAT_UNARY,
    Exp2 "math.exp2" standard::FLOAT_UNARY,
    ExpM1 "math.expm1" standard::FLOAT_UNARY,
    Floor "math.floor" standard::FLOAT_UNARY,
    Log "math.log" standard::FLOAT_UNARY,
    Log10 "math.log10" standard::FLOAT_UNARY,
    Log1p "math.log1p" standard::FLOAT_UNARY,
    Log2 "math.log2" standard::FLOAT_UNARY,
    Round "math.round" standard::FLOAT_UNARY,
    RoundEven "math.roundeven" standard::FLOAT_UNARY,
    Rsqrt "math.rsqrt" standard::FLOAT_UNARY,
    Sin "math.sin" standard::FLOAT_UNARY,
    Sinh "math.sinh" standard::FLOAT_UNARY,
    Sqrt "math.sqrt" standard::FLOAT_UNARY,
    Tan "math.tan" standard::FLOAT_UNARY,
    Tanh "math.tanh" standard::FLOAT_UNARY,
    Trunc "math.trunc" standard::FLOAT_UNARY,
    Atan2 "math.atan2" standard::FLOAT_BINARY,
    CopySign "math.copysign" standard::FLOAT_BINARY,
    PowF "math.powf" standard::FLOAT_BINARY,
    Fma "math.fma" standard::FMA,
    FPowI "math.fpowi" standard::FPOWI,
    IPowI "math.ipowi" standard::INT_BINARY,
    AbsI "math.absi" standard::INT_UNARY,
    Ctlz "math.ctlz" standard::INT_UNARY,
    Cttz "math.cttz" standard::INT_UNARY,
    CtPop "math.ctpop" standard::INT_UNARY,

    // affine
    AffineApply "affine.apply" standard::AFFINE_APPLY,
    AffineMin "affine.min" standard::AFFINE_APPLY,
    AffineMax "affine.max" standard::AFFINE_APPLY,
    AffineLoad "affine.load" standard::AFFINE_LOAD,
    AffineStore "affine.store" standard::AFFINE_STORE,

    // memref
    Alloc "memref.alloc" standard::ALLOC,
    Alloca "memref.alloca" standard::ALLOC,
    Dealloc "memref.dealloc" standard::DEALLOC,
    MemRefLoad "memref.load" standard::LOAD,
    MemRefStore "memref.store" standard::STORE,
    MemRefCopy "memref.copy" standard::COPY,
    MemRefCast "memref.cast" standard::MEMREF_CAST,
    MemorySpaceCast "memref.memory_space_cast" standard::MEMREF_CAST,
    Subview "memref.subview" standard::SUBVIEW,
    ReinterpretCast "memref.reinterpret_cast" standard::REINTERPRET_CAST,
    View "memref.view" standard::VIEW,
    CollapseShape "memref.collapse_shape" standard::COLLAPSE_SHAPE,
    ExpandShape "memref.expand_shape" standard::EXPAND_SHAPE,
    Reshape "memref.reshape" standard::RESHAPE,
    ExtractStridedMetadata "memref.extract_strided_metadata" standard::STRIDED_METADATA,
    ExtractAlignedPointer "memref.extract_aligned_pointer_as_index" standard::ALIGNED_POINTER,
    Dim "memref.dim" standard::DIM,
    Rank "memref.rank" standard::RANK,
    AssumeAlignment "memref.assume_alignment" standard::ASSUME_ALIGNMENT,
    AllocWorkspace "memref_ext.alloc_workspace" standard::ALLOC_WORKSPACE,

    // The LLVM ops that lowered kernels hold
    LlvmConstant "llvm.mlir.constant" standard::LLVM_CONSTANT,
    LlvmZero "llvm.mlir.zero" standard::LLVM_ZERO,
    LlvmIntToPtr "llvm.inttoptr" standard::INT_TO_POINTER,

    // HIVM: indices, buffers and state
    GetBlockIdx "hivm.hir.get_block_idx" hivm::INDEX,
    GetBlockNum "hivm.hir.get_block_num" hivm::INDEX,
    GetSubBlockIdx "hivm.hir.get_sub_block_idx" hivm::INDEX,
    GetSubBlockNum "hivm.hir.get_sub_block_num" hivm::INDEX,
    GetSysCnt "hivm.hir.get_sys_cnt" hivm::CLOCK,
    PointerCast "hivm.hir.pointer_cast" hivm::POINTER_CAST,
    HivmBitcast "hivm.hir.bitcast" hivm::BITCAST,
    SetMaskNorm "hivm.hir.set_mask_norm" hivm::SET_MASK_NORM,
    SetCtrl "hivm.hir.set_ctrl" hivm::SET_CTRL,
    SetAtomic "hivm.hir.set_atomic" hivm::SET_ATOMIC,
    Dcci "hivm.hir.dcci" hivm::DCCI,
    LoadScalar "hivm.hir.load_scalar" hivm::LOAD_SCALAR,
    Debug "hivm.hir.debug" hivm::DEBUG,
    InitDebug "hivm.hir.init_debug" hivm::MARKER,
    FinishDebug "hivm.hir.finish_debug" hivm::MARKER,
    Anchor "hivm.hir.anchor" hivm::MARKER,

    // HIVM: synchronisation
    SetFlag "hivm.hir.set_flag" hivm::FLAG,
    WaitFlag "hivm.hir.wait_flag" hivm::FLAG,
    PipeBarrier "hivm.hir.pipe_barrier" hivm::PIPE_BARRIER,
    SyncBlock "hivm.hir.sync_block" hivm::SYNC_BLOCK,
    SyncBlockSet "hivm.hir.sync_block_set" hivm::SYNC_BLOCK_SET,
    SyncBlockWait "hivm.hir.sync_block_wait" hivm::SYNC_BLOCK_WAIT,
    SetFftsBaseAddr "hivm.hir.set_ffts_base_addr" hivm::SET_FFTS_BASE,
    CreateSyncBlockLock "hivm.hir.create_sync_block_lock" hivm::CREATE_LOCK,
    SyncBlockLock "hivm.hir.sync_block_lock" hivm::LOCK,
    SyncBlockUnlock "hivm.hir.sync_block_unlock" hivm::LOCK,
    FreeLockVar "hivm.hir.free_lock_var" hivm::LOCK,

    // HIVM: data movement and the cube
    Load "hivm.hir.load" hivm::LOAD,
    Store "hivm.hir.store" hivm::STORE,
    Copy "hivm.hir.copy" hivm::COPY,
    Nd2Nz "hivm.hir.nd2nz" hivm::ND2NZ,
    Nz2Nd "hivm.hir.nz2nd" hivm::NZ2ND,
    Fixpipe "hivm.hir.fixpipe" hivm::FIXPIPE,
    AtomicCas "hivm.hir.atomic_cas" hivm::ATOMIC_CAS,
    AtomicXchg "hivm.hir.atomic_xchg" hivm::ATOMIC_XCHG,
    AtomicRmw "hivm.hir.atomic_rmw" hivm::ATOMIC_RMW,
    IndirectStore "hivm.hir.indirect_store" hivm::INDIRECT_STORE,
    MmadL1 "hivm.hir.mmadL1" hivm::MMAD,
    BatchMmadL1 "hivm.hir.batchMmadL1" hivm::MMAD,

    // HIVM: vector ops
    VExp "hivm.hir.vexp" hivm::ELEMENTWISE,
    VAbs "hivm.hir.vabs" hivm::ELEMENTWISE,
    VLn "hivm.hir.vln" hivm::ELEMENTWISE,
    VRelu "hivm.hir.vrelu" hivm::ELEMENTWISE,
    VRsqrt "hivm.hir.vrsqrt" hivm::ELEMENTWISE,
    VSqrt "hivm.hir.vsqrt" hivm::ELEMENTWISE,
    VRec "hivm.hir.vrec" hivm::ELEMENTWISE,
    VNot "hivm.hir.vnot" hivm::ELEMENTWISE,
    VAdd "hivm.hir.vadd" hivm::ELEMENTWISE,
    VSub "hivm.hir.vsub" hivm::ELEMENTWISE,
    VMul "hivm.hir.vmul" hivm::ELEMENTWISE,
    VOr "hivm.hir.vor" hivm::ELEMENTWISE,
    VAnd "hivm.hir.vand" hivm::ELEMENTWISE,
    VXor "hivm.hir.vxor" hivm::ELEMENTWISE,
    VShL "hivm.hir.vshl" hivm::ELEMENTWISE,
    VPow "hivm.hir.vpow" hivm::ELEMENTWISE,
    VSel "hivm.hir.vsel" hivm::ELEMENTWISE,
    VTanh "hivm.hir.vtanh" hivm::ELEMENTWISE_NO_TEMP,
    VSin "hivm.hir.vsin" hivm::ELEMENTWISE_NO_TEMP,
    VCos "hivm.hir.vcos" hivm::ELEMENTWISE_NO_TEMP,
    VErf "hivm.hir.verf" hivm::ELEMENTWISE_NO_TEMP,
    VMod "hivm.hir.vmod" hivm::ELEMENTWISE_NO_TEMP,
    VMulExt "hivm.hir.vmulext" hivm::ELEMENTWISE_NO_TEMP,
    VMulExtUi "hivm.hir.vmulextui" hivm::ELEMENTWISE_NO_TEMP,
    VDiv "hivm.hir.vdiv" hivm::VDIV,
    VMax "hivm.hir.vmax" hivm::VMAX,
    VMin "hivm.hir.vmin" hivm::VMAX,
    VShR "hivm.hir.vshr" hivm::VSHR,
    VCast "hivm.hir.vcast" hivm::VCAST,
    VCmp "hivm.hir.vcmp" hivm::VCMP,
    VBrc "hivm.hir.vbrc" hivm::VBRC,
    VReduce "hivm.hir.vreduce" hivm::VREDUCE,
    VTranspose "hivm.hir.vtranspose" hivm::VTRANSPOSE,
    VArange "hivm.hir.varange" hivm::VARANGE,
    VInterleave "hivm.hir.vinterleave" hivm::VINTERLEAVE,
    VDeinterleave "hivm.hir.vdeinterleave" hivm::VDEINTERLEAVE,
    VFlip "hivm.hir.vflip" hivm::VFLIP,
    VMulExtended "hivm.hir.vmulextended" hivm::VMULEXTENDED,
    VPad "hivm.hir.vpad" hivm::VPAD,
    VConcat "hivm.hir.vconcat" hivm::VCONCAT,
    VGather "hivm.hir.vgather" hivm::VGATHER,
    VGatherMask "hivm.hir.vgathermask" hivm::VGATHERMASK,
    VCumsum "hivm.hir.vcumsum" hivm::CUMULATIVE,
    VCumprod "hivm.hir.vcumprod" hivm::CUMULATIVE,
    VSort "hivm.hir.vsort" hivm::VSORT,

    // Intrinsics
    IntrGetBlockIdx "hivm.intr.hivm.GET.BLOCK.IDX" hivm::INTR_INDEX,
    IntrGetBlockNum "hivm.intr.hivm.GET.BLOCK.NUM" hivm::INTR_INDEX,
    IntrGetSubBlockId "hivm.intr.hivm.GET.SUBBLOCKID" hivm::INTR_INDEX,
    IntrGetSubBlockDim "hivm.intr.hivm.GET.SUBBLOCKDIM" hivm::INTR_INDEX,
    IntrSetFlagImm "hivm.intr.hivm.SET.FLAG.IMM" hivm::INTR_FLAG_IMM,
    IntrWaitFlagImm "hivm.intr.hivm.WAIT.FLAG.IMM" hivm::INTR_FLAG_IMM,
    IntrSetFlagReg "hivm.intr.hivm.SET.FLAG.REG" hivm::INTR_FLAG_REG,
    IntrWaitFlagReg "hivm.intr.hivm.WAIT.FLAG.REG" hivm::INTR_FLAG_REG,
    IntrBarrier "hivm.intr.hivm.BARRIER" hivm::INTR_BARRIER,
    IntrSetFftsBaseAddr "hivm.intr.hivm.SET.FFTS.BASE.ADDR" hivm::INTR_REG,
    IntrSetCrossCore "hivm.intr.hivm.SET.CROSS.CORE" hivm::INTR_PIPE_REG,
    IntrWaitFlagDevReg "hivm.intr.hivm.WAIT.FLAG.DEV.REG" hivm::INTR_REG,
    IntrWaitFlagDevPipeImm "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.IMM" hivm::INTR_DEV_IMM,
    IntrWaitFlagDevPipeReg "hivm.intr.hivm.WAIT.FLAG.DEV.PIPE.REG" hivm::INTR_PIPE_REG,
    IntrSetIntraBlockReg "hivm.intr.hivm.SET.INTRA.BLOCK.mode" hivm::INTR_PIPE_REG,
    IntrWaitIntraBlockReg "hivm.intr.hivm.WAIT.INTRA.BLOCK.mode" hivm::INTR_PIPE_REG,
    IntrSetIntraBlockImm "hivm.intr.hivm.SET.INTRA.BLOCKI.mode" hivm::INTR_INTRA_IMM,
    IntrWaitIntraBlockImm "hivm.intr.hivm.WAIT.INTRA.BLOCKI.mode" hivm::INTR_INTRA_IMM,
    IntrSetMaskNorm "hivm.intr.hivm.SET.MASK.NORM" hivm::INTR_MASK_NORM,
    IntrGetCtrl "hivm.intr.hivm.GET.CTRL" hivm::INTR_GET_CTRL,
    IntrSetCtrl "hivm.intr.hivm.SET.CTRL" hivm::INTR_SET_CTRL,
    IntrSbitset0 "hivm.intr.hivm.SBITSET0" hivm::INTR_BITSET,
    IntrSbitset1 "hivm.intr.hivm.SBITSET1" hivm::INTR_BITSET,
    IntrDcciDst "hivm.intr.hivm.DCCI.DST" hivm::INTR_DCCI,
    IntrDcciDstUb "hivm.intr.hivm.DCCI.DST.UB" hivm::INTR_DCCI,
    IntrStDev "hivm.intr.hivm.ST.DEV.s64" hivm::INTR_STORE_DEVICE,
}
