//! Element types.

use std::fmt;

/// The type of a scalar or of a buffer's elements. `I*` are MLIR's signless integers; `U*` its `ui*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    I1,
    I4,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    Index,
    F16,
    BF16,
    F32,
    F64,
}

impl DType {
    pub const ALL: [DType; 15] = {
        use DType::*;
        [I1, I4, I8, I16, I32, I64, U8, U16, U32, U64, Index, F16, BF16, F32, F64]
    };

    /// The width in on-chip memory, where `i1` and `i4` are packed.
    pub const fn bits(self) -> u32 {
        use DType::*;
        match self {
            I1 => 1,
            I4 => 4,
            I8 | U8 => 8,
            I16 | U16 | F16 | BF16 => 16,
            I32 | U32 | F32 => 32,
            I64 | U64 | Index | F64 => 64,
        }
    }

    /// The bytes that `count` elements take, rounded up.
    pub const fn bytes_for(self, count: u64) -> u64 {
        count.saturating_mul(self.bits() as u64).div_ceil(8)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, DType::F16 | DType::BF16 | DType::F32 | DType::F64)
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, DType::U8 | DType::U16 | DType::U32 | DType::U64)
    }

    /// The MLIR spelling.
    pub const fn name(self) -> &'static str {
        use DType::*;
        match self {
            I1 => "i1",
            I4 => "i4",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            U8 => "ui8",
            U16 => "ui16",
            U32 => "ui32",
            U64 => "ui64",
            Index => "index",
            F16 => "f16",
            BF16 => "bf16",
            F32 => "f32",
            F64 => "f64",
        }
    }

    pub fn from_name(name: &str) -> Option<DType> {
        DType::ALL.into_iter().find(|dtype| dtype.name() == name)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
