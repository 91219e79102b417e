//! What an op, with all that is inside it, costs the pipe that it keeps busiest.

use pipeloom_base::Pipe;
use pipeloom_ir::{Class, Module, OpId};
use pipeloom_machine::Ascend;
use pipeloom_sched::Task;

use crate::loops::constant_trips;
use crate::views::{is_loop, is_pure};

/// The trips that a loop is taken to make when they are not constant.
const USUAL_TRIPS: u32 = 4;

/// How often the ops in a region of `op` are taken to run.
pub fn trips(module: &Module, op: OpId) -> f64 {
    if is_loop(module, op) { constant_trips(module, op).unwrap_or(USUAL_TRIPS).into() } else { 1.0 }
}

/// Also whether the scalar unit waits for the pipe to drain before it issues the op.
pub fn task(module: &Module, op: OpId, machine: &Ascend) -> (Task, bool) {
    let mut load = Load::default();
    load.add(module, op, machine, 1.0);
    let busiest = Pipe::ALL.into_iter().max_by(|a, b| load.busy[a.index()].total_cmp(&load.busy[b.index()]));
    let pipe = busiest.filter(|_| !load.holds_issue).unwrap_or(Pipe::S);
    let occupancy = load.busy.into_iter().fold(1.0, f64::max);
    let latency = (occupancy + load.latency) as u32;
    (Task { class: pipe.index() as u32, occupancy: occupancy as u32, latency }, load.stalls_issue)
}

#[derive(Default)]
struct Load {
    busy: [f64; Pipe::COUNT],
    latency: f64,
    holds_issue: bool,
    stalls_issue: bool,
}

impl Load {
    fn add(&mut self, module: &Module, op: OpId, machine: &Ascend, times: f64) {
        let class = module.kind(op).class();
        if is_pure(module, op) || class == Class::Terminator {
            self.busy[Pipe::S.index()] += 0.5 * times;
        } else if module.regions(op).is_empty() {
            let cost = pipeloom_clock::op_cost(module, op, machine);
            self.busy[module.pipe(op).unwrap_or(Pipe::S).index()] += cost.occupancy * times;
            self.latency = self.latency.max(cost.latency);
            self.stalls_issue |= cost.stalls_issue;
            self.holds_issue |= class != Class::Tensor;
        }
        for inner in module.child_blocks(op).flat_map(|block| module.ops(block)) {
            self.add(module, inner, machine, times * trips(module, op));
        }
    }
}
