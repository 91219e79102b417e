//! Who last touched each byte, kept by range.
//!
//! A cell holds the last write of its bytes, and the latest read and atomic of each pipe since. That is enough: an
//! older access is either ordered before one of these, or has been reported against it.

use std::ops::Range;
use std::sync::Arc;

use pipeloom_base::AccessKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::memory::footprint::Footprint;
use crate::site::{Stamp, conflicts};

/// Cells are kept in pages, so that splitting one moves a bounded number of others.
const PAGE_BYTES: i64 = 1 << 14;

/// Tells the buffers of one [`Shadow`] apart.
pub(crate) type Region = u64;

#[derive(Default)]
pub(crate) struct Shadow {
    pages: FxHashMap<(Region, i64), Page>,
    spare: Vec<Page>,
}

/// Disjoint cells in ascending order.
#[derive(Default)]
struct Page(Vec<Cell>);

#[derive(Clone)]
struct Cell {
    bytes: Range<i64>,
    stamps: SmallVec<[Arc<Stamp>; 2]>,
}

impl Shadow {
    /// Records an access, and shows `conflict` each remembered access that conflicts with it, with the shared bytes.
    pub fn record(
        &mut self,
        region: Region,
        footprint: &Footprint,
        stamp: &Arc<Stamp>,
        mut conflict: impl FnMut(&Arc<Stamp>, Range<i64>),
    ) {
        if let Some(run) = footprint.as_run() {
            return split_at_pages(run)
                .for_each(|(number, bytes)| self.page(region, number).record(bytes, stamp, &mut conflict));
        }
        let mut pieces = footprint.runs().flat_map(split_at_pages).peekable();
        while let Some(&(number, _)) = pieces.peek() {
            let page = self.page(region, number);
            while let Some((_, bytes)) = pieces.next_if(|&(next, _)| next == number) {
                page.record(bytes, stamp, &mut conflict);
            }
        }
    }

    #[inline]
    fn page(&mut self, region: Region, number: i64) -> &mut Page {
        self.pages.entry((region, number)).or_insert_with(|| self.spare.pop().unwrap_or_default())
    }

    /// Shows `found` each remembered access to `bytes`.
    pub fn visit(&self, region: Region, bytes: Range<i64>, mut found: impl FnMut(&Arc<Stamp>, Range<i64>)) {
        for (number, bytes) in split_at_pages(bytes) {
            let Some(page) = self.pages.get(&(region, number)) else { continue };
            for cell in &page.0[page.overlapping(&bytes)] {
                cell.stamps.iter().for_each(|stamp| found(stamp, intersection(&cell.bytes, &bytes)));
            }
        }
    }

    pub fn clear(&mut self) {
        for (_, mut page) in self.pages.drain() {
            page.0.clear();
            self.spare.push(page);
        }
    }
}

fn split_at_pages(bytes: Range<i64>) -> impl Iterator<Item = (i64, Range<i64>)> {
    (bytes.start / PAGE_BYTES..(bytes.end - 1) / PAGE_BYTES + 1)
        .map(move |page| (page, intersection(&bytes, &(page * PAGE_BYTES..(page + 1) * PAGE_BYTES))))
}

pub(crate) fn intersection(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Page {
    fn overlapping(&self, bytes: &Range<i64>) -> Range<usize> {
        if self.0.last().is_none_or(|last| last.bytes.end <= bytes.start) {
            return self.0.len()..self.0.len();
        }
        let first = self.0.partition_point(|cell| cell.bytes.end <= bytes.start);
        first..first + self.0[first..].iter().take_while(|cell| cell.bytes.start < bytes.end).count()
    }

    fn record(&mut self, bytes: Range<i64>, stamp: &Arc<Stamp>, conflict: &mut impl FnMut(&Arc<Stamp>, Range<i64>)) {
        let inside = self.isolate(&bytes);
        for cell in &self.0[inside.clone()] {
            for earlier in cell.stamps.iter().filter(|earlier| conflicts(earlier.kind, stamp.kind)) {
                conflict(earlier, cell.bytes.clone());
            }
        }
        if stamp.kind == AccessKind::Write {
            self.overwrite(inside, bytes, stamp)
        } else {
            self.share(inside, bytes, stamp)
        }
    }

    /// Splits the cells that straddle the ends of `bytes`, and gives the cells inside.
    fn isolate(&mut self, bytes: &Range<i64>) -> Range<usize> {
        let mut inside = self.overlapping(bytes);
        if inside.is_empty() {
            return inside;
        }
        if self.0[inside.end - 1].bytes.end > bytes.end {
            self.split(inside.end - 1, bytes.end);
        }
        if self.0[inside.start].bytes.start < bytes.start {
            self.split(inside.start, bytes.start);
            inside = inside.start + 1..inside.end + 1;
        }
        inside
    }

    fn split(&mut self, index: usize, at: i64) {
        let mut upper = self.0[index].clone();
        (self.0[index].bytes.end, upper.bytes.start) = (at, at);
        self.0.insert(index + 1, upper);
    }

    fn overwrite(&mut self, inside: Range<usize>, bytes: Range<i64>, stamp: &Arc<Stamp>) {
        if inside.is_empty() {
            self.0.insert(inside.start, Cell::new(bytes, stamp));
        } else {
            self.0[inside.start] = Cell::new(bytes, stamp);
            self.0.drain(inside.start + 1..inside.end);
        }
    }

    fn share(&mut self, inside: Range<usize>, bytes: Range<i64>, stamp: &Arc<Stamp>) {
        let mut gaps = Vec::new();
        let mut covered = bytes.start;
        for cell in &mut self.0[inside.clone()] {
            if covered < cell.bytes.start {
                gaps.push(Cell::new(covered..cell.bytes.start, stamp));
            }
            covered = cell.bytes.end;
            let source = |stamp: &Stamp| (stamp.epoch.slot, stamp.epoch.pipe, stamp.kind);
            match cell.stamps.iter_mut().find(|earlier| source(earlier) == source(stamp)) {
                Some(earlier) => *earlier = Arc::clone(stamp),
                None => cell.stamps.push(Arc::clone(stamp)),
            }
        }
        if covered < bytes.end {
            self.0.insert(inside.end, Cell::new(covered..bytes.end, stamp));
        }
        if !gaps.is_empty() {
            let grown = inside.start..inside.end + gaps.len();
            self.0.splice(inside.end..inside.end, gaps);
            self.0[grown].sort_by_key(|cell| cell.bytes.start);
        }
    }
}

impl Cell {
    fn new(bytes: Range<i64>, stamp: &Arc<Stamp>) -> Cell {
        let mut stamps = SmallVec::new();
        stamps.push(Arc::clone(stamp));
        Cell { bytes, stamps }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use pipeloom_base::{CoreKind, Pipe};
    use pipeloom_ir::OpId;
    use pipeloom_sim::CoreId;

    use super::*;
    use crate::memory::footprint::tests::{bytes_by_element, random_view};
    use crate::site::{Epoch, Site};

    /// An access by an op of its own, numbered `position`.
    pub fn random_stamp(rng: &mut fastrand::Rng, block: u32, position: u32) -> Arc<Stamp> {
        let core = CoreId { block, kind: CoreKind::Vector, sub: 0, index: 0 };
        Arc::new(Stamp {
            site: Site { op: OpId::from_u32(position), core, trips: SmallVec::new() },
            epoch: Epoch { slot: 0, pipe: [Pipe::V, Pipe::Mte2, Pipe::Mte3][rng.usize(..3)], position },
            kind: [AccessKind::Read, AccessKind::Read, AccessKind::Write, AccessKind::Atomic][rng.usize(..4)],
            operand: 0,
        })
    }

    #[test]
    fn ranges_remember_what_single_bytes_would() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut shadow = Shadow::default();
        for _ in 0..60 {
            shadow.clear();
            let mut by_byte = BTreeMap::<i64, Vec<Arc<Stamp>>>::new();
            for position in 1..40 {
                let (view, stamp) = (random_view(&mut rng, PAGE_BYTES - 130), random_stamp(&mut rng, 0, position));
                let mut seen = BTreeSet::new();
                shadow.record(0, &Footprint::of(&view).unwrap(), &stamp, |earlier, bytes| {
                    if !Arc::ptr_eq(earlier, &stamp) {
                        seen.extend(bytes.map(|byte| (earlier.epoch.position, byte)));
                    }
                });

                let mut expected = BTreeSet::new();
                for byte in bytes_by_element(&view) {
                    let stamps = by_byte.entry(byte).or_default();
                    let conflicting = stamps.iter().filter(|earlier| conflicts(earlier.kind, stamp.kind));
                    expected.extend(conflicting.map(|earlier| (earlier.epoch.position, byte)));
                    stamps.retain(|earlier| {
                        stamp.kind != AccessKind::Write
                            && (earlier.epoch.pipe, earlier.kind) != (stamp.epoch.pipe, stamp.kind)
                    });
                    stamps.push(Arc::clone(&stamp));
                }
                assert_eq!(seen, expected);
            }
        }
    }
}
