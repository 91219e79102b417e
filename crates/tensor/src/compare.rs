//! Compares a result with what was expected.

use pipeloom_base::DType;

use crate::{Number, element_bytes};

/// An element passes when `|got - want| <= atol + rtol * |want|`, or both are NaN or the same infinity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub rtol: f64,
    pub atol: f64,
}

impl Tolerance {
    /// What `torch.testing.assert_close` allows by default. Integers must be equal.
    pub fn usual(dtype: DType) -> Tolerance {
        let (rtol, atol) = match dtype {
            DType::F16 => (1e-3, 1e-5),
            DType::BF16 => (1.6e-2, 1e-5),
            DType::F32 => (1.3e-6, 1e-5),
            DType::F64 => (1e-7, 1e-7),
            _ => (0.0, 0.0),
        };
        Tolerance { rtol, atol }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    pub index: usize,
    pub got: Number,
    pub want: Number,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    pub elements: usize,
    pub mismatches: usize,
    /// The largest `|got - want|`, passing elements included. A NaN on one side counts as infinite.
    pub max_error: f64,
    pub first: Option<Mismatch>,
}

/// Compares two equally long runs of elements.
pub fn compare(dtype: DType, got: &[u8], want: &[u8], tolerance: Tolerance) -> Comparison {
    assert_eq!(got.len(), want.len(), "the caller checks sizes");
    let width = element_bytes(dtype);
    let mut result = Comparison { elements: got.len() / width, ..Comparison::default() };
    let pairs = got.chunks_exact(width).zip(want.chunks_exact(width)).enumerate();
    for (index, (got, want)) in pairs.filter(|(_, (got, want))| got != want) {
        let (got, want) = (Number::from_bytes(dtype, got), Number::from_bytes(dtype, want));
        let error = match (got, want) {
            (Number::Int(got), Number::Int(want)) => got.abs_diff(want) as f64,
            _ if got.to_f64().is_nan() && want.to_f64().is_nan() => 0.0,
            _ => (got.to_f64() - want.to_f64()).abs().min(f64::INFINITY),
        };
        result.max_error = result.max_error.max(error);
        if error.is_infinite() || error > tolerance.atol + tolerance.rtol * want.to_f64().abs() {
            result.mismatches += 1;
            result.first.get_or_insert(Mismatch { index, got, want });
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn special_values_pass_only_against_themselves() {
        let passes = |got: f32, want: f32| {
            let tolerance = Tolerance { rtol: 0.1, atol: 0.5 };
            compare(DType::F32, &got.to_le_bytes(), &want.to_le_bytes(), tolerance).mismatches == 0
        };
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        assert!(passes(11.5, 10.0) && passes(-0.0, 0.0) && passes(nan, -nan) && passes(infinity, infinity));
        assert!(!passes(11.6, 10.0) && !passes(nan, 1.0) && !passes(1.0, nan));
        assert!(!passes(1.0, infinity) && !passes(-infinity, infinity));
    }

    #[test]
    fn large_integers_are_compared_exactly() {
        let (got, want) = (i64::MIN, i64::MIN + 1);
        let result = compare(DType::I64, &got.to_le_bytes(), &want.to_le_bytes(), Tolerance::default());
        assert_eq!(
            result.first,
            Some(Mismatch { index: 0, got: Number::Int(got.into()), want: Number::Int(want.into()) })
        );
    }
}
