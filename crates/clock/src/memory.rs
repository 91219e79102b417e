//! Global memory: what is in L2, and the bandwidth that the cores share.

use std::hash::BuildHasher;

use pipeloom_machine::Ascend;
use rustc_hash::FxBuildHasher;

use crate::cost::Traffic;
use crate::shared::SharedUnit;

/// How many recent transfers are remembered.
const RECENT: usize = 1 << 16;
const LARGE_TRANSFER_BYTES: f64 = 65536.0;

/// What global memory adds to a transfer, in cycles.
#[derive(Clone, Copy, Default)]
pub(crate) struct Delay {
    /// It keeps the pipe for longer.
    pub occupancy: f64,
    pub latency: f64,
}

pub(crate) struct GlobalMemory {
    pub l2: SharedUnit,
    pub hbm: SharedUnit,
    /// The share of first touches that L2 serves.
    pub warm: f64,
    /// The bytes that were new to L2. Counted only when `warm` is below 1.
    pub new_bytes: f64,
    /// By hash of where a transfer starts: that hash, and `new_bytes` at the time. Kernels reuse whole tiles, so a
    /// transfer finds all of its data if it finds its start.
    recent: Vec<(u32, f32)>,
    /// By tensor: whether it is scratch memory, which is read soon after it is written.
    is_scratch: Vec<bool>,
    l2_bytes: f64,
    line_bytes: i64,
    l2_latency: f64,
    miss_latency: f64,
    /// Cycles for each byte, when reading and when writing.
    l2_pace: [f64; 2],
    hbm_pace: [f64; 2],
    hbm_core_pace: f64,
}

/// The share of a launch's `bytes` that is still in L2 from the launch before.
pub(crate) fn warm_share(machine: &Ascend, bytes: f64) -> f64 {
    let gm = &machine.costs.gm;
    let ratio = bytes / (gm.l2_mib * 1048576.0);
    gm.l2_warm_share
        * match ratio {
            ..=1.0 => 1.0,
            _ if ratio >= gm.l2_thrash_ratio => 0.0,
            _ => (gm.l2_thrash_ratio - ratio) / (gm.l2_thrash_ratio - 1.0),
        }
}

impl GlobalMemory {
    pub fn new(machine: &Ascend, is_scratch: Vec<bool>, warm: f64, crowd: f64) -> Self {
        let gm = &machine.costs.gm;
        let pace = |gb_per_s: f64| machine.cycles(1.0 / gb_per_s);
        let unit = |read: f64, write: f64| SharedUnit::new(LARGE_TRANSFER_BYTES * pace(read.min(write)), crowd);
        GlobalMemory {
            l2: unit(gm.l2_read_gb_per_s, gm.l2_write_gb_per_s),
            hbm: unit(gm.hbm_read_gb_per_s, gm.hbm_write_gb_per_s),
            warm,
            new_bytes: 0.0,
            recent: if warm < 1.0 { vec![(0, 0.0); RECENT] } else { Vec::new() },
            is_scratch,
            l2_bytes: gm.l2_mib * 1048576.0,
            line_bytes: (gm.least_piece_bytes as i64).max(1),
            l2_latency: machine.cycles(gm.l2_latency_ns),
            miss_latency: machine.cycles(gm.hbm_latency_ns - gm.l2_latency_ns).max(0.0),
            l2_pace: [gm.l2_read_gb_per_s, gm.l2_write_gb_per_s].map(pace),
            hbm_pace: [gm.hbm_read_gb_per_s, gm.hbm_write_gb_per_s].map(pace),
            hbm_core_pace: pace(gm.hbm_core_gb_per_s),
        }
    }

    /// `alone` is the time for which the transfer keeps its pipe when it hits L2 on an idle chip.
    pub fn transfer(&mut self, traffic: &Traffic, start: f64, alone: f64) -> Delay {
        let direction = usize::from(traffic.is_write);
        let served = |unit: &mut SharedUnit, service: f64| unit.wait(start, service) + service;
        let mut occupancy = alone.max(served(&mut self.l2, traffic.bytes * self.l2_pace[direction]));
        let mut latency = self.l2_latency;
        if self.warm < 1.0 && self.is_new(traffic) {
            let missed = 1.0 - self.warm;
            occupancy = occupancy.max(served(&mut self.hbm, missed * traffic.bytes * self.hbm_pace[direction]));
            // L2 acknowledges a write before HBM has it.
            if !traffic.is_write {
                occupancy = occupancy.max(missed * traffic.bytes * self.hbm_core_pace);
                latency += missed * self.miss_latency;
            }
        }
        Delay { occupancy: occupancy - alone, latency }
    }

    fn is_new(&mut self, traffic: &Traffic) -> bool {
        if self.is_scratch.get(traffic.buffer.index()) == Some(&true) {
            return false;
        }
        let hash = FxBuildHasher.hash_one((traffic.buffer, traffic.first_byte / self.line_bytes));
        let (entry, tag) = (&mut self.recent[hash as usize % RECENT], (hash >> 32) as u32 | 1);
        let is_new = entry.0 != tag || self.new_bytes - f64::from(entry.1) > self.l2_bytes;
        if is_new {
            *entry = (tag, self.new_bytes as f32);
            self.new_bytes += traffic.bytes;
        }
        is_new
    }
}
