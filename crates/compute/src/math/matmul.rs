//! `C += A × B`.
//!
//! Each element of C takes its products in the order of k, each by one fused multiply-add.

use bytemuck::Pod;
use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f32x16, i32x16};

/// The columns that are summed side by side. The rows and columns of C are multiples of this.
pub(crate) const STRIP: usize = 16;

/// Row-major inputs. None is empty.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a, T> {
    pub a: &'a [T],
    pub b: &'a [T],
    /// The row that each row of C starts from, or `None` to start from C itself.
    pub start: Option<&'a [T]>,
    pub depth: usize,
    pub columns: usize,
}

/// Where C is. Strides are in elements.
pub(crate) struct Sums<'a> {
    pub bytes: &'a mut [u8],
    pub strip_stride: usize,
    pub row_stride: usize,
}

pub(crate) trait Element: Pod {
    type Strip<S: Simd>: Copy;
    fn load<S: Simd>(simd: S, values: &[Self]) -> Self::Strip<S>;
    fn store<S: Simd>(strip: Self::Strip<S>, values: &mut [Self]);
    fn multiply_add<S: Simd>(simd: S, a: Self, b: Self::Strip<S>, sum: Self::Strip<S>) -> Self::Strip<S>;
}

macro_rules! element {
    ($scalar:ty, $strip:ident, |$a:ident, $b:ident, $sum:ident| $multiply_add:expr) => {
        impl Element for $scalar {
            type Strip<S: Simd> = $strip<S>;

            #[inline(always)]
            fn load<S: Simd>(simd: S, values: &[Self]) -> $strip<S> {
                $strip::from_slice(simd, &values[..STRIP])
            }

            #[inline(always)]
            fn store<S: Simd>(strip: $strip<S>, values: &mut [Self]) {
                strip.store_slice(&mut values[..STRIP]);
            }

            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, a: Self, $b: $strip<S>, $sum: $strip<S>) -> $strip<S> {
                let $a = $strip::splat(simd, a);
                $multiply_add
            }
        }
    };
}

element!(f32, f32x16, |a, b, sum| a.mul_add_precise(b, sum));
element!(i32, i32x16, |a, b, sum| a * b + sum);

pub(crate) fn accumulate<T: Element>(product: Product<'_, T>, sums: Sums<'_>) {
    dispatch!(Level::new(), simd => sweep(simd, product, sums));
}

/// Takes as many rows and strips at once as the host's registers hold.
#[inline(always)]
fn sweep<S: Simd, T: Element>(simd: S, product: Product<'_, T>, mut sums: Sums<'_>) {
    let (strips, mut strip) = (product.columns / STRIP, 0);
    if <S::f32s as SimdBase<S>>::LEN >= STRIP {
        while strip + 4 <= strips {
            panel::<S, T, 4, 4>(simd, product, &mut sums, strip);
            strip += 4;
        }
        for strip in strip..strips {
            panel::<S, T, 8, 1>(simd, product, &mut sums, strip);
        }
    } else {
        for strip in 0..strips {
            panel::<S, T, 4, 1>(simd, product, &mut sums, strip);
        }
    }
}

/// Computes `STRIPS` strips of C from `first_strip` on, `ROWS` rows at a time.
#[inline(always)]
fn panel<S: Simd, T: Element, const ROWS: usize, const STRIPS: usize>(
    simd: S,
    product: Product<'_, T>,
    sums: &mut Sums<'_>,
    first_strip: usize,
) {
    let Product { a, b, start, depth, columns } = product;
    let c: &mut [T] = bytemuck::cast_slice_mut(sums.bytes);
    let zero = T::load(simd, &[T::zeroed(); STRIP]);
    for (group, a) in a.chunks_exact(ROWS * depth).enumerate() {
        let at = |row, strip| (group * ROWS + row) * sums.row_stride + (first_strip + strip) * sums.strip_stride;
        let mut totals = [[zero; STRIPS]; ROWS];
        for (row, totals) in totals.iter_mut().enumerate() {
            for (strip, total) in totals.iter_mut().enumerate() {
                let from = start.map_or(&c[at(row, strip)..], |start| &start[(first_strip + strip) * STRIP..]);
                *total = T::load(simd, from);
            }
        }
        let a: [&[T]; ROWS] = std::array::from_fn(|row| &a[row * depth..][..depth]);
        for (k, b) in (0..depth).zip(b.chunks_exact(columns)) {
            let b = &b[first_strip * STRIP..][..STRIPS * STRIP];
            for (totals, a) in totals.iter_mut().zip(a) {
                for (strip, total) in totals.iter_mut().enumerate() {
                    *total = T::multiply_add(simd, a[k], T::load(simd, &b[strip * STRIP..]), *total);
                }
            }
        }
        for (row, totals) in totals.iter().enumerate() {
            for (strip, &total) in totals.iter().enumerate() {
                T::store(total, &mut c[at(row, strip)..]);
            }
        }
    }
}
