//! Order between cores: cross-core counters and locks.

use std::collections::VecDeque;

use pipeloom_ir::OpId;
use pipeloom_sim::{CoreId, Counter, CrossMode, LockTurn};
use rustc_hash::FxHashMap;

use super::clock::GroupClock;
use crate::fault::{Defect, Fault, Faults};
use crate::site::{Epoch, Site};

/// The signals of one group. Cores are named by their slots.
#[derive(Default)]
pub(crate) struct Signals {
    /// The sets that are in no round yet.
    sent: FxHashMap<(u32, CrossMode, u8), VecDeque<Signal>>,
    latest_id: u8,
    counters: FxHashMap<(u32, Counter), Tally>,
    locks: FxHashMap<(u32, i64), GroupClock>,
}

/// A set, or a round of them.
#[derive(Clone)]
struct Signal {
    id: u8,
    site: Site,
    /// The last work that it announces.
    work: Epoch,
    clock: GroupClock,
}

#[derive(Default)]
struct Tally {
    raised: VecDeque<Signal>,
    /// The waits that have ended here, but that no round is known to follow. Under another timing they are yet to come.
    waits: VecDeque<Epoch>,
    previous: Option<(OpId, Epoch)>,
}

impl Signals {
    pub fn clear(&mut self) {
        self.sent.clear();
        self.counters.clear();
        self.locks.clear();
    }

    pub fn send(&mut self, site: Site, mode: CrossMode, id: u8, work: Epoch, clock: GroupClock) {
        self.latest_id = id;
        self.sent.entry((work.slot, mode, id)).or_default().push_back(Signal { id, site, work, clock });
    }

    /// Joins each sender's oldest set with the id of the latest set, and raises each receiver's counter.
    pub fn complete_round(
        &mut self,
        (mode, counter): (CrossMode, Counter),
        senders: impl Iterator<Item = u32>,
        receivers: impl Iterator<Item = (u32, CoreId)>,
        limit: u8,
        faults: &mut Faults,
    ) {
        let sets = senders.filter_map(|slot| self.sent.get_mut(&(slot, mode, self.latest_id))?.pop_front());
        let Some(round) = sets.reduce(|mut round, set| {
            round.clock.join(&set.clock);
            round
        }) else {
            return;
        };
        for (slot, receiver) in receivers {
            let tally = self.counters.entry((slot, counter)).or_default();
            let progress = round.clock.get(slot);
            while tally.waits.pop_front_if(|wait| progress.has_passed(*wait)).is_some() {}
            let highest_before = tally.raised.len() + tally.waits.len();
            if highest_before >= usize::from(limit) {
                faults.add(Fault::At(round.site.clone(), Defect::CounterOverflow { id: round.id, receiver }));
            }
            if let Some((first, work)) = tally.previous.replace((round.site.op, round.work))
                && highest_before > 0
                && round.clock.get(work.slot).finished[work.pipe.index()] < work.position
            {
                faults.add(Fault::At(round.site.clone(), Defect::Overtaking { id: round.id, first }));
            }
            tally.raised.push_back(round.clone());
        }
    }

    /// What the wait at `epoch` learns.
    pub fn take(&mut self, epoch: Epoch, counter: Counter) -> GroupClock {
        let tally = self.counters.entry((epoch.slot, counter)).or_default();
        tally.waits.push_back(epoch);
        tally.raised.pop_front().map(|round| round.clock).unwrap_or_default()
    }

    pub fn unlock(&mut self, lock: LockTurn, clock: GroupClock) {
        self.locks.entry(lock.word).or_default().join(&clock);
    }

    pub fn lock(&self, lock: LockTurn) -> GroupClock {
        self.locks.get(&lock.word).cloned().unwrap_or_default()
    }

    /// The last set of each counter that no wait has taken, with its id.
    pub fn untaken(&self) -> Vec<(u8, Site)> {
        let queues = self.sent.values().chain(self.counters.values().map(|tally| &tally.raised));
        let mut sets: Vec<_> = queues.filter_map(VecDeque::back).map(|set| (set.id, set.site.clone())).collect();
        sets.sort_by_key(|(id, site)| (site.core, site.op, *id));
        sets.dedup_by_key(|(id, site)| (site.core, site.op, *id));
        sets
    }
}
