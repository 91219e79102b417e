//! Concrete operands: strided views of memory, and scalars.

use crate::{DType, Space};

/// The most dimensions that a view can have.
pub const MAX_RANK: usize = 8;

/// Which bytes of a [`Space`] a view addresses.
///
/// In GM it is the index of a tensor of the launch. On chip, [`BufferId::PHYSICAL`] is the memory itself, which
/// `pointer_cast` addresses, and each other id is a `memref.alloc` of that core, with bytes of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub u32);

impl BufferId {
    pub const PHYSICAL: BufferId = BufferId(0);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A memref's value. Element `i` starts at bit `8 * base + dtype.bits() * (offset + Σ i[d] * strides[d])`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct View {
    pub space: Space,
    pub dtype: DType,
    pub rank: u8,
    pub buffer: BufferId,
    /// In bytes from the start of the buffer.
    pub base: i64,
    /// In elements from `base`.
    pub offset: i64,
    pub sizes: [i64; MAX_RANK],
    /// In elements.
    pub strides: [i64; MAX_RANK],
}

impl View {
    /// A row-major view. `shape` has at most [`MAX_RANK`] sizes.
    pub fn contiguous(space: Space, buffer: BufferId, base: i64, dtype: DType, shape: &[i64]) -> View {
        let (mut sizes, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        let mut stride = 1i64;
        for (dim, &size) in shape.iter().enumerate().rev() {
            (sizes[dim], strides[dim]) = (size, stride);
            stride = stride.saturating_mul(size);
        }
        View { space, dtype, rank: shape.len() as u8, buffer, base, offset: 0, sizes, strides }
    }

    #[inline]
    pub fn shape(&self) -> &[i64] {
        &self.sizes[..self.rank as usize]
    }

    #[inline]
    pub fn steps(&self) -> &[i64] {
        &self.strides[..self.rank as usize]
    }

    /// The number of elements. A negative size counts as 0.
    #[inline]
    pub fn count(&self) -> i64 {
        self.shape().iter().fold(1, |count: i64, &size| count.saturating_mul(size.max(0)))
    }

    /// The bit at which the first element starts.
    #[inline]
    pub fn first_bit(&self) -> i64 {
        self.base.saturating_mul(8).saturating_add(self.offset.saturating_mul(self.dtype.bits().into()))
    }

    /// The byte in which the first element starts.
    #[inline]
    pub fn first_byte(&self) -> i64 {
        self.first_bit() >> 3
    }

    /// The smallest range of bytes that holds every element, or `None` when there are no elements.
    #[inline(always)]
    pub fn extent(&self) -> Option<std::ops::Range<i64>> {
        // Nearly every view has small, positive sizes and strides, and then nothing can overflow.
        let (mut reach, mut all_bits) = (0i64, (self.base | self.offset) >> 24);
        for (&size, &stride) in self.shape().iter().zip(self.steps()) {
            reach = reach.wrapping_add(size.wrapping_sub(1).wrapping_mul(stride));
            all_bits |= size.wrapping_sub(1) | stride;
        }
        if all_bits >> 24 != 0 {
            return self.any_extent();
        }
        let bit = |element: i64| 8 * self.base + element * i64::from(self.dtype.bits());
        Some(bit(self.offset) >> 3..(bit(self.offset + reach + 1) + 7) >> 3)
    }

    #[inline(never)]
    fn any_extent(&self) -> Option<std::ops::Range<i64>> {
        let (mut low, mut high) = (0i64, 1i64);
        for (&size, &stride) in self.shape().iter().zip(self.steps()) {
            if size <= 0 {
                return None;
            }
            let reach = (size - 1).saturating_mul(stride);
            low = low.saturating_add(reach.min(0));
            high = high.saturating_add(reach.max(0));
        }
        let bit = |elements: i64| self.first_bit().saturating_add(elements.saturating_mul(self.dtype.bits().into()));
        Some(bit(low) >> 3..bit(high).saturating_add(7) >> 3)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Read,
    Write,
    /// A read-modify-write that does not race with another of its kind.
    Atomic,
}

/// Bytes that one instruction touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub view: View,
    pub kind: AccessKind,
    /// The position of the op's operand that it goes through.
    pub operand: u8,
}

/// Where an operand's value is kept: an index into the scalars or the views of [`Operands`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Scalar(u32),
    View(u32),
}

/// The values of one op's operands, in the order of the IR.
///
/// An integer is held sign-extended, except that `i1` is 0 or 1. A float of any width is held as the bits of the
/// `f64` with the same value.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a> {
    pub slots: &'a [Operand],
    pub scalars: &'a [i64],
    pub views: &'a [View],
}

impl<'a> Operands<'a> {
    /// The operand at `position`, if it is a memref.
    #[inline]
    pub fn view(&self, position: usize) -> Option<&'a View> {
        match *self.slots.get(position)? {
            Operand::View(slot) => Some(&self.views[slot as usize]),
            Operand::Scalar(_) => None,
        }
    }

    /// The operand at `position`, if it is a scalar.
    #[inline]
    pub fn int(&self, position: usize) -> Option<i64> {
        match *self.slots.get(position)? {
            Operand::Scalar(slot) => Some(self.scalars[slot as usize]),
            Operand::View(_) => None,
        }
    }

    /// The operand at `position`, whose type must be a float.
    #[inline]
    pub fn float(&self, position: usize) -> Option<f64> {
        self.int(position).map(|bits| f64::from_bits(bits as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_extent_is_the_general_one() {
        let numbers = [i64::MIN, -3, 0, 1, 5, (1 << 24) - 1, 1 << 24, (1 << 48) - 1, i64::MAX];
        for dtype in [DType::I1, DType::F16, DType::I64] {
            for (start, size) in numbers.into_iter().flat_map(|start| numbers.map(|size| (start, size))) {
                for stride in numbers {
                    let view = View::contiguous(Space::Gm, BufferId(0), start, dtype, &[size; MAX_RANK]);
                    let view = View { offset: start, strides: [stride; MAX_RANK], ..view };
                    assert_eq!(view.extent(), view.any_extent(), "{view:?}");
                }
            }
        }
    }
}
