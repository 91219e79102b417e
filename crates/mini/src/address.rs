//! Tile addresses that are affine in the loop variables.

use std::hash::{Hash, Hasher};

use pipeloom_sched::gcd;

#[derive(Clone, Debug, Default, Eq)]
pub struct Address {
    pub tensor: u32,
    pub offset: i64,
    /// The factor of each loop variable, outermost first, without trailing zeros.
    strides: Vec<i64>,
}

impl PartialEq for Address {
    fn eq(&self, other: &Address) -> bool {
        (self.tensor, self.offset) == (other.tensor, other.offset) && self.moves_with(other)
    }
}

impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.tensor, self.offset).hash(state);
        self.strides.iter().for_each(|stride| stride.hash(state));
    }
}

impl Address {
    pub fn new(tensor: u32, offset: i64, mut strides: Vec<i64>) -> Address {
        while strides.pop_if(|stride| *stride == 0).is_some() {}
        Address { tensor, offset, strides }
    }

    pub fn fixed(tensor: u32, tile: i64) -> Address {
        Address { tensor, offset: tile, strides: Vec::new() }
    }

    pub fn strides(&self) -> &[i64] {
        &self.strides
    }

    /// Whether the strides are the same. Comparing them as slices calls `memcmp`, which is slow on empty ones.
    pub(crate) fn moves_with(&self, other: &Address) -> bool {
        self.strides.iter().eq(&other.strides)
    }

    pub fn stride(&self, depth: usize) -> i64 {
        self.strides.get(depth).copied().unwrap_or(0)
    }

    /// The tile when the outer loop variables have these values and the others are 0.
    pub fn tile(&self, iterations: &[u64]) -> i64 {
        self.offset + self.strides.iter().zip(iterations).map(|(stride, &at)| stride * at as i64).sum::<i64>()
    }

    /// The first and the last tile, given the trip count of each loop.
    pub fn range(&self, trips: &[u64]) -> (i128, i128) {
        let reaches = self
            .strides
            .iter()
            .zip(trips)
            .map(|(&stride, &trips)| i128::from(stride) * i128::from(trips.saturating_sub(1)));
        let start = i128::from(self.offset);
        reaches.fold((start, start), |(low, high), reach| (low + reach.min(0), high + reach.max(0)))
    }

    /// Replaces the variable `i` of a loop by `scale * i + shift`.
    pub(crate) fn substitute(&mut self, depth: usize, scale: i64, shift: i64) {
        if let Some(stride) = self.strides.get_mut(depth) {
            self.offset += *stride * shift;
            *stride *= scale;
        }
    }

    /// Replaces the variable of a loop by `r + count * j`, where `r` counts a new loop around it and `j` counts it.
    pub(crate) fn interleave(&mut self, depth: usize, count: i64) {
        if let Some(&stride) = self.strides.get(depth) {
            self.strides.insert(depth + 1, stride * count);
        }
    }

    /// Swaps the variable of a loop with that of the loop inside it.
    pub(crate) fn swap(&mut self, depth: usize) {
        let mut strides = std::mem::take(&mut self.strides);
        strides.resize(strides.len().max(depth + 2), 0);
        strides.swap(depth, depth + 1);
        *self = Address::new(self.tensor, self.offset, strides);
    }

    /// Gives the variable of a loop a value, for code that leaves the loop.
    pub(crate) fn bind(&mut self, depth: usize, value: i64) {
        if depth < self.strides.len() {
            self.offset += self.strides.remove(depth) * value;
            *self = Address::new(self.tensor, self.offset, std::mem::take(&mut self.strides));
        }
    }

    /// False only if the two are never the same tile at once.
    pub(crate) fn may_equal(&self, other: &Address, trips: &[u64]) -> bool {
        self.may_equal_later(other, trips, 0)
    }

    /// False only if `other` is never this tile `distance` iterations of the innermost loop later.
    pub(crate) fn may_equal_later(&self, other: &Address, trips: &[u64], distance: u64) -> bool {
        if self.tensor != other.tensor || trips.last().is_some_and(|&inner| distance >= inner) {
            return false;
        }
        let inner = trips.len().saturating_sub(1);
        let term = |(depth, &trips): (usize, &u64)| {
            (self.stride(depth) - other.stride(depth), if depth == inner { trips - distance } else { trips })
        };
        may_vanish(
            self.offset - other.offset - other.stride(inner) * distance as i64,
            trips.iter().enumerate().map(term),
        )
    }

    /// False only if `other` is never this tile in a later iteration of the loop at `depth`. Each of the two comes with
    /// the trip counts around it.
    pub(crate) fn may_recur(&self, trips: &[u64], other: &Address, other_trips: &[u64], depth: usize) -> bool {
        let outer = (0..depth).map(|at| (self.stride(at) - other.stride(at), trips[at]));
        let own = (depth + 1..trips.len()).map(|at| (self.stride(at), trips[at]));
        let theirs = (depth + 1..other_trips.len()).map(|at| (-other.stride(at), other_trips[at]));
        let (step, later) = (other.stride(depth), trips[depth] - 1);
        let terms = outer.chain(own).chain(theirs).chain([(self.stride(depth) - step, later), (-step, later)]);
        self.tensor == other.tensor && may_vanish(self.offset - other.offset - step, terms)
    }
}

/// Whether `constant + sum(factor * x)` may be zero, where each term gives a factor and the count of values of its `x`.
pub(crate) fn may_vanish(constant: i64, terms: impl Iterator<Item = (i64, u64)> + Clone) -> bool {
    let terms = terms.filter(|&(factor, count)| factor != 0 && count > 1);
    // The range of the sum without the terms that are multiples of `modulus`.
    let range = |modulus: Option<i64>| {
        let kept = terms.clone().filter(|(factor, _)| modulus.is_none_or(|modulus| factor % modulus != 0));
        let reaches = kept.map(|(factor, count)| i128::from(factor) * i128::from(count - 1));
        reaches.fold((constant.into(), constant.into()), |(low, high): (i128, i128), reach| {
            (low + reach.min(0), high + reach.max(0))
        })
    };
    let reaches_multiple = |modulus: i64| {
        let (low, high) = range(Some(modulus));
        high - high.rem_euclid(modulus.into()) >= low
    };
    let ((low, high), factors) = (range(None), terms.clone().map(|(factor, _)| factor.abs()));
    low <= 0 && 0 <= high && factors.clone().chain(factors.reduce(gcd)).all(reaches_multiple)
}
