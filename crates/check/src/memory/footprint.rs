//! The bytes that a strided view touches, as runs.

use std::ops::Range;

use pipeloom_base::View;
use smallvec::SmallVec;

/// `count` copies of everything inside, `stride` bits apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Repeat {
    stride: i64,
    count: i64,
}

/// A view with its element type, its order of dimensions and its duplicates forgotten. Positions are in bits, as `i1`
/// and `i4` are packed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Footprint {
    start: i64,
    run: i64,
    /// By growing stride.
    repeats: SmallVec<[Repeat; 2]>,
}

impl Footprint {
    /// `None` for a view with no elements. The view must lie within its buffer.
    pub fn of(view: &View) -> Option<Footprint> {
        let bits = i64::from(view.dtype.bits());
        let mut start = view.first_bit();
        if let Some(count) = contiguous_count(view) {
            return Some(Footprint { start, run: count * bits, repeats: SmallVec::new() });
        }
        let mut dims = SmallVec::<[Repeat; 4]>::new();
        for (&count, &stride) in view.shape().iter().zip(view.steps()) {
            if count <= 0 {
                return None;
            }
            if count > 1 && stride != 0 {
                start += (count - 1) * stride.min(0) * bits;
                dims.push(Repeat { stride: stride.abs() * bits, count });
            }
        }
        dims.sort_unstable_by_key(|dim| dim.stride);

        let mut footprint = Footprint { start, run: bits, repeats: SmallVec::new() };
        for dim in dims {
            match footprint.repeats.last_mut() {
                None if dim.stride <= footprint.run => footprint.run += (dim.count - 1) * dim.stride,
                Some(inner) if dim.stride % inner.stride == 0 && dim.stride / inner.stride <= inner.count => {
                    inner.count += (dim.count - 1) * (dim.stride / inner.stride);
                }
                _ => footprint.repeats.push(dim),
            }
        }
        Some(footprint)
    }

    pub fn of_bytes(bytes: Range<i64>) -> Footprint {
        Footprint { start: bytes.start * 8, run: (bytes.end - bytes.start) * 8, repeats: SmallVec::new() }
    }

    /// The smallest range of bytes that holds it all.
    pub fn extent(&self) -> Range<i64> {
        let reach: i64 = self.repeats.iter().map(|repeat| (repeat.count - 1) * repeat.stride).sum();
        bytes(self.start, reach + self.run)
    }

    /// Its bytes, if they are one run.
    #[inline]
    pub fn as_run(&self) -> Option<Range<i64>> {
        self.repeats.is_empty().then(|| bytes(self.start, self.run))
    }

    /// Grows a single run by another that touches or overlaps it, and tells whether it could.
    pub fn absorb(&mut self, other: &Footprint) -> bool {
        let (end, other_end) = (self.start + self.run, other.start + other.run);
        let joins =
            self.repeats.is_empty() && other.repeats.is_empty() && other.start <= end && self.start <= other_end;
        if joins {
            self.start = self.start.min(other.start);
            self.run = end.max(other_end) - self.start;
        }
        joins
    }

    /// The ranges of bytes. They may overlap, and ascend only in the pieces of [`Footprint::split_ascending`].
    pub fn runs(&self) -> Runs {
        Runs { footprint: self.clone(), taken: SmallVec::from_elem(0, self.repeats.len()), done: false }
    }

    /// Cuts it into pieces whose runs start in ascending order. Unless dimensions interleave, there is one piece.
    pub fn split_ascending(&self, piece: &mut impl FnMut(&Footprint)) {
        let mut reach = 0;
        let ascends = self.repeats.iter().all(|repeat| {
            let clears_inner = repeat.stride >= reach;
            reach += (repeat.count - 1) * repeat.stride;
            clears_inner
        });
        match self.repeats.split_last() {
            Some((outer, inner)) if !ascends => (0..outer.count).for_each(|copy| {
                let start = self.start + copy * outer.stride;
                Footprint { start, run: self.run, repeats: inner.into() }.split_ascending(piece);
            }),
            _ => piece(self),
        }
    }
}

/// The number of elements, if there are some and they lie in row-major order with no gaps.
#[inline]
fn contiguous_count(view: &View) -> Option<i64> {
    let mut dims = view.shape().iter().zip(view.steps()).rev();
    dims.try_fold(1, |count, (&size, &stride)| (size == 1 || size > 1 && stride == count).then(|| count * size))
}

fn bytes(first_bit: i64, bits: i64) -> Range<i64> {
    first_bit >> 3..(first_bit + bits + 7) >> 3
}

pub(crate) struct Runs {
    /// Its `start` moves along.
    footprint: Footprint,
    taken: SmallVec<[i64; 2]>,
    done: bool,
}

impl Iterator for Runs {
    type Item = Range<i64>;

    fn next(&mut self) -> Option<Range<i64>> {
        if self.done {
            return None;
        }
        let Footprint { start, run, repeats } = &mut self.footprint;
        let current = bytes(*start, *run);
        for (taken, repeat) in self.taken.iter_mut().zip(repeats.iter()) {
            if *taken + 1 < repeat.count {
                *taken += 1;
                *start += repeat.stride;
                return Some(current);
            }
            *start -= std::mem::take(taken) * repeat.stride;
        }
        self.done = true;
        Some(current)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::BTreeSet;

    use pipeloom_base::{BufferId, DType, Space};

    use super::*;

    /// A view with any mix of zero, negative, overlapping and interleaved strides, at positive addresses.
    pub fn random_view(rng: &mut fastrand::Rng, base: i64) -> View {
        let dtype = [DType::I1, DType::I4, DType::I8, DType::F16, DType::F32][rng.usize(..5)];
        let shape: Vec<i64> = (0..rng.usize(..4)).map(|_| rng.i64(1..5)).collect();
        let mut view = View::contiguous(Space::Gm, BufferId(0), base, dtype, &shape);
        view.offset = 60 + rng.i64(0..24);
        for stride in &mut view.strides[..shape.len()] {
            if rng.bool() {
                *stride = rng.i64(-6..14);
            }
        }
        view
    }

    pub fn bytes_by_element(view: &View) -> BTreeSet<i64> {
        let bits = i64::from(view.dtype.bits());
        let mut starts = vec![view.first_bit()];
        for (&size, &stride) in view.shape().iter().zip(view.steps()) {
            starts = starts.iter().flat_map(|start| (0..size).map(move |i| start + i * stride * bits)).collect();
        }
        starts.into_iter().flat_map(|start| bytes(start, bits)).collect()
    }

    #[test]
    fn runs_hold_exactly_the_bytes_of_the_elements() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let view = random_view(&mut rng, 0);
            let (footprint, expected) = (Footprint::of(&view).unwrap(), bytes_by_element(&view));
            assert_eq!(footprint.runs().flatten().collect::<BTreeSet<_>>(), expected, "{view:?}");
            assert_eq!(Some(footprint.extent()), view.extent(), "{view:?}");

            let mut from_pieces = BTreeSet::new();
            footprint.split_ascending(&mut |piece| {
                assert!(piece.runs().map(|run| run.start).is_sorted(), "{view:?}");
                from_pieces.extend(piece.runs().flatten());
            });
            assert_eq!(from_pieces, expected, "{view:?}");
        }
    }

    #[test]
    fn a_contiguous_tile_is_one_run() {
        let view = View::contiguous(Space::Ub, BufferId(0), 64, DType::F16, &[8, 2, 16, 16]);
        let mut runs = Footprint::of(&view).unwrap().runs();
        assert_eq!((runs.next(), runs.next()), (Some(64..64 + 8192), None));
    }
}
