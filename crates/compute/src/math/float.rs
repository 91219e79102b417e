//! Branch-free `f32` functions, which vectorise.

/// Gives every NaN the same bits, which hosts do not.
#[inline(always)]
pub(crate) fn canonical(x: f32) -> f32 {
    if x.is_nan() { f32::from_bits(0x7fc0_0000) } else { x }
}

/// NaN if either is, and +0 is above -0.
#[inline(always)]
pub(crate) fn maximum(a: f32, b: f32) -> f32 {
    let larger = if a > b || a.is_nan() { a } else { b };
    if a == b { f32::from_bits(a.to_bits() & b.to_bits()) } else { larger }
}

/// NaN if either is, and -0 is below +0.
#[inline(always)]
pub(crate) fn minimum(a: f32, b: f32) -> f32 {
    let smaller = if a < b || a.is_nan() { a } else { b };
    if a == b { f32::from_bits(a.to_bits() | b.to_bits()) } else { smaller }
}

/// ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, highest_first: [f32; N]) -> f32 {
    highest_first[1..].iter().fold(highest_first[0], |sum, coefficient| sum * x + coefficient)
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

/// 2^n times the Taylor series of what is left after taking out n ln 2.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Adding this rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let x = x.clamp(-105.0, 89.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let (n, exponent) = (shifted - ROUNDER, shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32);
    let r = x - n * LN_2_HIGH - n * LN_2_LOW;
    let tail = polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5]);
    // Two factors, as 2^n itself may not be a normal number.
    (1.0 + (r + r * r * tail)) * power_of_two(exponent >> 1) * power_of_two(exponent.wrapping_sub(exponent >> 1))
}

/// n ln 2 plus the series of 2 artanh(f / (2 + f)), where x = 2^n (1 + f) and 1 + f is within a factor √2 of 1.
#[inline(always)]
pub(super) fn ln(x: f32) -> f32 {
    let (normal, bias) = if x < f32::MIN_POSITIVE { (x * (1 << 24) as f32, 24) } else { (x, 0) };
    let exponent = normal.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((exponent << 23) as u32)) - 1.0;
    let (n, s, half_square) = ((exponent - bias) as f32, f / (2.0 + f), 0.5 * f * f);
    let tail = s * s * polynomial(s * s, [2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]);
    let finite = s * (half_square + tail) + n * LN_2_LOW - half_square + f + n * LN_2_HIGH;
    let special = if x == 0.0 { f32::NEG_INFINITY } else { x.sqrt() };
    if x > 0.0 && x < f32::INFINITY { finite } else { special }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn worst_ulps(ours: fn(f32) -> f32, exact: fn(f64) -> f64) -> u32 {
        let specials = [0.0, -0.0, 1.0, 88.72, 88.73, -103.9, -104.0, f32::INFINITY, f32::NEG_INFINITY];
        let inputs = (0..=u32::MAX).step_by(9973).map(f32::from_bits).chain(specials);
        let error = |x: f32| canonical(ours(x)).to_bits().abs_diff(canonical(exact(x.into()) as f32).to_bits());
        inputs.map(error).max().unwrap()
    }

    #[test]
    fn exp_and_ln_are_within_one_ulp() {
        assert_eq!(worst_ulps(exp, libm::exp), 1);
        assert_eq!(worst_ulps(ln, libm::log), 1);
    }
}
