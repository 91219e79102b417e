//! How much of a core's memories holds live data: bytes from when they are written to when they are last read.

use std::collections::BTreeMap;

use pipeloom_base::{Access, AccessKind, BufferId, Space};

/// Bytes that one instruction wrote.
#[derive(Clone, Copy)]
struct Written {
    end: i64,
    born: f64,
    last_use: f64,
}

#[derive(Default)]
pub(super) struct Liveness {
    /// By where each starts. They do not overlap.
    live: BTreeMap<(Space, BufferId, i64), Written>,
    /// When the amount in each memory changed, and by how much.
    changes: [Vec<(f64, i64)>; Space::COUNT],
}

impl Liveness {
    /// Takes an instruction's on-chip accesses, in program order.
    pub fn record(&mut self, accesses: &[Access], start: f64, end: f64) {
        let on_chip = || accesses.iter().filter(|access| access.view.space != Space::Gm);
        let (reads, writes) = (on_chip().filter(|a| a.kind == AccessKind::Read), on_chip());
        for Access { view, kind, .. } in reads.chain(writes.filter(|access| access.kind != AccessKind::Read)) {
            let Some(bytes) = view.extent() else { continue };
            let key = |start: i64| (view.space, view.buffer, start);
            let earlier = self.live.range_mut(key(i64::MIN)..key(bytes.end)).rev();
            let overlapping = earlier.take_while(|(_, written)| written.end > bytes.start);
            if *kind == AccessKind::Read {
                overlapping.for_each(|(_, written)| written.last_use = written.last_use.max(end));
                continue;
            }
            let mut born = start;
            for (from, old) in overlapping.map(|(key, old)| (key.2, *old)).collect::<Vec<_>>() {
                self.live.remove(&key(from));
                if from < bytes.start {
                    self.live.insert(key(from), Written { end: bytes.start, ..old });
                }
                if old.end > bytes.end {
                    self.live.insert(key(bytes.end), old);
                }
                self.retire(view.space, old.end.min(bytes.end) - from.max(bytes.start), old);
                born = born.max(old.last_use);
            }
            self.live.insert(key(bytes.start), Written { end: bytes.end, born, last_use: end.max(born) });
        }
    }

    /// Nothing survives the end of a block.
    pub fn end_block(&mut self) {
        for ((space, _, start), written) in std::mem::take(&mut self.live) {
            self.retire(space, written.end - start, written);
        }
    }

    /// From each time on, the live bytes of a memory.
    pub fn steps(&mut self, space: Space) -> Vec<(f64, u64)> {
        self.end_block();
        let changes = &mut self.changes[space.index()];
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut steps, mut bytes) = (Vec::new(), 0i64);
        for at_once in changes.chunk_by(|a, b| a.0 == b.0) {
            let change = at_once.iter().fold(0i64, |sum, &(_, change)| sum.wrapping_add(change));
            bytes = bytes.wrapping_add(change);
            if change != 0 {
                steps.push((at_once[0].0, bytes as u64));
            }
        }
        steps
    }

    fn retire(&mut self, space: Space, bytes: i64, written: Written) {
        self.changes[space.index()].extend([(written.born, bytes), (written.last_use, -bytes)]);
    }
}
