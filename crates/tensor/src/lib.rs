//! Tensors in host memory, the files that hold them (`.npy`, `.npz`, safetensors), and their comparison.
//!
//! This crate is internal to pipeloom and has no stable API.

mod archive;
mod compare;
pub mod npy;

use std::io::Read;

use half::{bf16, f16};
use pipeloom_base::{DType, Error, Result};

pub use archive::read;
pub use compare::{Comparison, Mismatch, Tolerance, compare};

/// The most bytes that one tensor may hold.
pub const MAX_BYTES: u64 = 1 << 34;

/// A dense array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// Little-endian and row-major, with [`element_bytes`] for each element.
    pub bytes: Vec<u8>,
}

/// The bytes of an element in a [`Tensor`], where a boolean takes a whole byte.
pub const fn element_bytes(dtype: DType) -> usize {
    dtype.bytes_for(1) as usize
}

/// What NumPy calls a type.
pub const fn numpy_name(dtype: DType) -> &'static str {
    match dtype {
        DType::I1 => "bool",
        DType::I4 | DType::I8 => "int8",
        DType::I16 => "int16",
        DType::I32 => "int32",
        DType::I64 | DType::Index => "int64",
        DType::U8 => "uint8",
        DType::U16 => "uint16",
        DType::U32 => "uint32",
        DType::U64 => "uint64",
        DType::F16 => "float16",
        DType::BF16 => "bfloat16",
        DType::F32 => "float32",
        DType::F64 => "float64",
    }
}

/// Whether data of type `given` is, bit for bit, what a buffer of `wanted` elements holds.
///
/// MLIR's integers have no sign, NumPy has no bf16, and `i4` comes packed in bytes.
pub fn stands_for(given: DType, wanted: DType) -> bool {
    use DType::*;
    given == wanted
        || matches!(
            (given, wanted),
            (I1 | U8, I8) | (I8 | U8, I1 | I4) | (U16, I16 | BF16) | (U32, I32) | (U64, I64) | (I64 | U64, Index)
        )
}

/// The bytes that a tensor of this shape takes, unless they pass [`MAX_BYTES`].
pub fn size_in_bytes(dtype: DType, shape: &[usize]) -> Result<usize> {
    let bytes = shape.iter().fold(element_bytes(dtype), |bytes, &size| bytes.saturating_mul(size));
    if bytes as u64 > MAX_BYTES {
        let limit = MAX_BYTES >> 30;
        return Err(Error::bad_input(format!("a tensor of shape {shape:?} is over the limit of {limit} GiB")));
    }
    Ok(bytes)
}

impl Tensor {
    pub fn zeros(dtype: DType, shape: Vec<usize>) -> Result<Tensor> {
        Ok(Tensor { dtype, bytes: vec![0; size_in_bytes(dtype, &shape)?], shape })
    }

    pub fn from_f32(shape: Vec<usize>, values: &[f32]) -> Tensor {
        Tensor { dtype: DType::F32, shape, bytes: values.iter().flat_map(|value| value.to_le_bytes()).collect() }
    }

    /// The elements, if they are `f32`.
    pub fn to_f32s(&self) -> Option<Vec<f32>> {
        (self.dtype == DType::F32).then(|| self.bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / element_bytes(self.dtype)
    }

    /// Reads the data that follows a header. `available` bounds what is reserved for a header that lies.
    fn read_data(input: impl Read, available: u64, dtype: DType, shape: Vec<usize>) -> Result<Tensor> {
        let size = size_in_bytes(dtype, &shape)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(available.min(size as u64) as usize).map_err(failure)?;
        input.take(size as u64).read_to_end(&mut bytes).map_err(failure)?;
        if bytes.len() < size {
            let (name, found) = (numpy_name(dtype), bytes.len());
            let message = format!("it is cut short: {name} of shape {shape:?} takes {size} bytes, but it has {found}");
            return Err(Error::bad_input(message));
        }
        Ok(Tensor { dtype, shape, bytes })
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(cause.to_string())
}

/// One element's value. Integers stay exact.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    /// Reads one element from its bytes.
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Number {
        let bits = bytes.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * element_bytes(dtype);
        match dtype {
            DType::F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            DType::BF16 => Number::Float(bf16::from_bits(bits as u16).to_f64()),
            DType::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            DType::F64 => Number::Float(f64::from_bits(bits)),
            _ if dtype.is_unsigned() => Number::Int(bits.into()),
            _ => Number::Int((((bits << unused) as i64) >> unused).into()),
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int(value) => value as f64,
            Number::Float(value) => value,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}
