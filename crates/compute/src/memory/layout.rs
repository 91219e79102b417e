//! Moves the elements of a strided view to and from a dense row-major array.

use std::ops::Range;

use pipeloom_base::{MAX_RANK, View};

/// A view as runs of adjacent units. A unit is a byte, or an element of a type that is narrower than a byte.
/// In the dense array every unit takes a byte.
pub(crate) struct Layout {
    unit_bits: usize,
    start: usize,
    run: usize,
    /// Size and stride in units, innermost first.
    dims: [(usize, isize); MAX_RANK],
    rank: usize,
    /// The bytes from the first touched to the last.
    pub extent: Range<usize>,
}

/// The bytes of a view whose elements lie side by side in row-major order, if they are within `limit`.
#[inline]
pub(super) fn one_run(view: &View, limit: u64) -> Option<Range<usize>> {
    let mut count = 1i64;
    for (&size, &stride) in view.shape().iter().zip(view.steps()).rev() {
        if size <= 0 || (stride != count && size != 1) {
            return None;
        }
        count = count.checked_mul(size)?;
    }
    let width = i64::from(view.dtype.bits() / 8);
    let start = view.offset.checked_mul(width)?.checked_add(view.base)?;
    let end = count.checked_mul(width)?.checked_add(start)?;
    (0 <= start && start < end && end as u64 <= limit).then_some(start as usize..end as usize)
}

impl Layout {
    /// Gives `None` for a view with no elements, or one that reaches below address 0 or past `limit`.
    #[inline(always)]
    pub fn new(view: &View, limit: u64) -> Option<Layout> {
        one_run(view, limit).map(Layout::of_bytes).or_else(|| Layout::strided(view, limit))
    }

    fn strided(view: &View, limit: u64) -> Option<Layout> {
        let extent = view.extent().filter(|extent| extent.start >= 0 && extent.end as u64 <= limit)?;
        let bits = view.dtype.bits() as usize;
        let (unit_bits, width) = (bits.min(8), bits.div_ceil(8));
        let (mut run, mut rank, mut dims) = (width, 0, [(1usize, 0isize); MAX_RANK]);
        for (&size, &stride) in view.shape().iter().zip(view.steps()).rev().filter(|&(&size, _)| size > 1) {
            let (size, stride) = (size as usize, stride as isize * width as isize);
            if rank == 0 && stride == run as isize {
                run *= size;
            } else if rank > 0 && Some(stride) == dims[rank - 1].1.checked_mul(dims[rank - 1].0 as isize) {
                dims[rank - 1].0 *= size;
            } else {
                dims[rank] = (size, stride);
                rank += 1;
            }
        }
        let start = view.first_bit() as usize >> unit_bits.trailing_zeros();
        Some(Layout { unit_bits, start, run, dims, rank, extent: extent.start as usize..extent.end as usize })
    }

    #[inline]
    pub fn of_bytes(range: Range<usize>) -> Layout {
        Layout { unit_bits: 8, start: range.start, run: range.len(), dims: [(1, 0); MAX_RANK], rank: 0, extent: range }
    }

    /// Whether the view covers every bit of its extent.
    #[inline]
    pub fn is_solid(&self) -> bool {
        let dims = &self.dims[..self.rank];
        let mut covered = self.run;
        for _ in dims {
            match dims.iter().find(|&&(_, stride)| stride.unsigned_abs() == covered) {
                Some(&(size, _)) => covered *= size,
                None => return false,
            }
        }
        covered * self.unit_bits == self.extent.len() * 8
    }

    /// Calls `visit(address, position in the dense array, length)` for each run, in row-major order.
    #[inline(always)]
    pub fn for_each_run(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let [(columns, column_stride), (rows, row_stride), ..] = self.dims;
        let (mut index, mut plane, mut dense) = ([0; MAX_RANK], self.start, 0);
        loop {
            let mut row = plane;
            for _ in 0..rows {
                let mut address = row;
                for _ in 0..columns {
                    visit(address, dense, self.run);
                    address = address.wrapping_add_signed(column_stride);
                    dense += self.run;
                }
                row = row.wrapping_add_signed(row_stride);
            }
            let Some(dim) = (2..self.rank).find(|&dim| index[dim] + 1 < self.dims[dim].0) else { return };
            for (position, &(_, stride)) in index[2..dim].iter_mut().zip(&self.dims[2..]) {
                plane = plane.wrapping_add_signed(-(std::mem::take(position) as isize) * stride);
            }
            index[dim] += 1;
            plane = plane.wrapping_add_signed(self.dims[dim].1);
        }
    }

    #[inline]
    pub fn gather(&self, memory: &[u8], dense: &mut [u8]) {
        match self.unit_bits {
            8 if self.rank == 0 => dense.copy_from_slice(&memory[self.extent.clone()]),
            8 if self.dims[0].1 == 0 && matches!(self.run, 2 | 4) => self.repeat_runs(memory, dense),
            8 => self.copy_runs::<true>(memory, dense),
            _ => self.unpack_runs(memory, dense),
        }
    }

    #[inline]
    pub fn scatter(&self, dense: &[u8], memory: &mut [u8]) {
        match self.unit_bits {
            8 if self.rank == 0 => memory[self.extent.clone()].copy_from_slice(dense),
            8 => self.copy_runs::<false>(dense, memory),
            _ => self.pack_runs(dense, memory),
        }
    }

    fn unpack_runs(&self, memory: &[u8], dense: &mut [u8]) {
        self.for_each_run(|address, at, len| unpack(memory, self.unit_bits, address, &mut dense[at..at + len]));
    }

    fn pack_runs(&self, dense: &[u8], memory: &mut [u8]) {
        self.for_each_run(|address, at, len| pack(&dense[at..at + len], self.unit_bits, address, memory));
    }

    /// Gathers a broadcast along the last dimension, by filling each row.
    fn repeat_runs(&self, memory: &[u8], dense: &mut [u8]) {
        fn fill<const N: usize>(row: &mut [u8], element: &[u8]) {
            row.as_chunks_mut::<N>().0.fill(std::array::from_fn(|byte| element[byte]));
        }
        let (repeats, mut rows) = (self.dims[0].0, Layout { extent: self.extent.clone(), ..*self });
        rows.dims[0].0 = 1;
        rows.for_each_run(|address, at, len| {
            let row = &mut dense[at * repeats..][..len * repeats];
            if len == 2 { fill::<2>(row, &memory[address..]) } else { fill::<4>(row, &memory[address..]) }
        });
    }

    /// Short runs get a loop of their own, in which the copy is a move or two and not a call.
    #[inline(never)]
    fn copy_runs<const GATHER: bool>(&self, from: &[u8], to: &mut [u8]) {
        macro_rules! copy {
            ($len:expr) => {
                self.for_each_run(|address, at, _| {
                    let (source, target) = if GATHER { (address, at) } else { (at, address) };
                    to[target..][..$len].copy_from_slice(&from[source..][..$len]);
                })
            };
        }
        match self.run {
            1 => copy!(1),
            2 => copy!(2),
            4 => copy!(4),
            8 => copy!(8),
            32 => copy!(32),
            64 => copy!(64),
            128 => copy!(128),
            len => copy!(len),
        }
    }
}

const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;

/// How many leading units of a run can go eight to a byte at once.
fn whole_bytes_of_bits(bits: usize, address: usize, len: usize) -> usize {
    if bits == 1 && address.is_multiple_of(8) { len / 8 * 8 } else { 0 }
}

fn unpack(memory: &[u8], bits: usize, address: usize, units: &mut [u8]) {
    let quick = whole_bytes_of_bits(bits, address, units.len());
    for (eight, &byte) in units[..quick].as_chunks_mut().0.iter_mut().zip(&memory[address * bits / 8..]) {
        let spread = (u64::from(byte) * EVERY_BYTE) & 0x8040_2010_0804_0201;
        *eight = (((spread + 0x7f * EVERY_BYTE) >> 7) & EVERY_BYTE).to_le_bytes();
    }
    for (index, unit) in units.iter_mut().enumerate().skip(quick) {
        let bit = (address + index) * bits;
        *unit = (memory[bit / 8] >> (bit % 8)) & ((1 << bits) - 1);
    }
}

fn pack(units: &[u8], bits: usize, address: usize, memory: &mut [u8]) {
    let quick = whole_bytes_of_bits(bits, address, units.len());
    for (&eight, byte) in units[..quick].as_chunks().0.iter().zip(&mut memory[address * bits / 8..]) {
        *byte = ((u64::from_le_bytes(eight) & EVERY_BYTE).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    }
    for (index, unit) in units.iter().enumerate().skip(quick) {
        let bit = (address + index) * bits;
        let field = ((1 << bits) - 1) << (bit % 8);
        memory[bit / 8] = (memory[bit / 8] & !field) | ((unit << (bit % 8)) & field);
    }
}
