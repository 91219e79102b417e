//! The enumerations that ops take. Where the hardware numbers the cases, a case's position is its number.

use super::Enumeration;

const fn enumeration(name: &'static str, cases: &'static [&'static str]) -> Enumeration {
    Enumeration { name, cases }
}

pub const PIPE: Enumeration = enumeration(
    "hivm.pipe",
    &[
        "PIPE_S",
        "PIPE_V",
        "PIPE_M",
        "PIPE_MTE1",
        "PIPE_MTE2",
        "PIPE_MTE3",
        "PIPE_ALL",
        "PIPE_MTE4",
        "PIPE_MTE5",
        "PIPE_V2",
        "PIPE_FIX",
        "VIRTUAL_PIPE_MTE2_L1A",
        "VIRTUAL_PIPE_MTE2_L1B",
        "PIPE_NUM",
        "PIPE_UNASSIGNED",
    ],
);
pub const EVENT: Enumeration = enumeration(
    "hivm.event",
    &["EVENT_ID0", "EVENT_ID1", "EVENT_ID2", "EVENT_ID3", "EVENT_ID4", "EVENT_ID5", "EVENT_ID6", "EVENT_ID7"],
);
pub const CORE_TYPE: Enumeration =
    enumeration("hivm.tcore_type", &["CUBE", "VECTOR", "CUBE_OR_VECTOR", "CUBE_AND_VECTOR"]);
pub const BLOCK_MODE: Enumeration = enumeration(
    "hivm.sync_block_mode",
    &["ALL_CUBE", "ALL_VECTOR", "ALL_SUB_VECTOR", "BARRIER_CUBE", "BARRIER_VECTOR", "ALL"],
);
pub const FFTS_MODE: Enumeration = enumeration(
    "hivm.sync_block_instr_mode",
    &["INTER_BLOCK_SYNCHRONIZATION", "INTER_SUBBLOCK_SYNCHRONIZATION", "INTRA_BLOCK_SYNCHRONIZATION"],
);
pub const UNIT_FLAG: Enumeration =
    enumeration("hivm.unit_flag", &["DISABLED", "RESERVED", "ENABLED_WITHOUT_UPDATE", "ENABLED_WITH_UPDATE"]);
pub const PAD_MODE: Enumeration = enumeration("hivm.padmode", &["PadNull", "PadFirstElem", "PadValue"]);
pub const EVICTION: Enumeration = enumeration("hivm.eviction_policy", &["EvictNormal", "EvictFirst", "EvictLast"]);
pub const ROUND_MODE: Enumeration =
    enumeration("hivm.round_mode", &["rint", "round", "floor", "ceil", "trunc", "odd", "truncwithoverflow"]);
pub const CAST: Enumeration = enumeration("hivm.cast", &["cast_signed", "cast_unsigned", "bitcast"]);
pub const COMPARE_MODE: Enumeration = enumeration("hivm.compare_mode", &["eq", "ne", "lt", "gt", "ge", "le"]);
pub const REDUCTION: Enumeration = enumeration(
    "hivm.reduce_op",
    &[
        "none",
        "sum",
        "prod",
        "max",
        "min",
        "max_with_index_left",
        "max_with_index_right",
        "min_with_index_left",
        "min_with_index_right",
        "any",
        "all",
        "xori",
        "ori",
        "andi",
        "max_with_index",
        "min_with_index",
    ],
);
pub const ATOMIC_KIND: Enumeration =
    enumeration("hivm.atomic_kind", &["none", "add", "max", "min", "and", "or", "xor", "umax", "umin", "cas", "xchg"]);
pub const CACHE_KIND: Enumeration = enumeration("hivm.DataCacheKind", &["all", "ub", "out", "atomic"]);
pub const DCCI_MODE: Enumeration = enumeration("hivm.DCCIMode", &["single_cache_line", "all_cache_lines"]);
pub const PRE_QUANT: Enumeration =
    enumeration("hivm.fixpipe_pre_quant_mode", &["NO_QUANT", "F322F16", "S322I8", "F322BF16", "QF322F32_PRE"]);
pub const PRE_RELU: Enumeration =
    enumeration("hivm.fixpipe_pre_relu_mode", &["NO_RELU", "NORMAL_RELU", "LEAKY_RELU", "P_RELU"]);
pub const DUAL_DST: Enumeration = enumeration("hivm.fixpipe_dual_dst_mode", &["NO_DUAL", "ROW_SPLIT", "COLUMN_SPLIT"]);
pub const DMA_MODE: Enumeration = enumeration("hivm.dma_mode", &["nz2nd", "nz2dn", "normal"]);
pub const DEINTERLEAVE_MODE: Enumeration =
    enumeration("hivm.deinterleave_mode", &["CHANNEL_0", "CHANNEL_1", "ALL_CHANNELS"]);
pub const OVERFLOW: Enumeration = enumeration("arith.overflow", &[]);
pub const FASTMATH: Enumeration = enumeration("arith.fastmath", &[]);

pub const INT_PREDICATES: &[&str] = &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
pub const FLOAT_PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
];
pub const ROUNDING_MODES: &[&str] = &["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];
