//! Times that no schedule of the same work can beat.

use pipeloom_base::{CoreKind, Pipe};
use pipeloom_machine::Ascend;
use pipeloom_sim::CoreId;

use crate::chip::Chip;
use crate::pipes::Core;

/// What sets a bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Limit {
    Pipe(CoreKind, Pipe),
    Dispatch,
    Arguments,
    FlagUnit,
    L2,
    Hbm,
}

/// One pipe's work, over the blocks.
#[derive(Clone, Copy)]
struct Spread {
    total: f64,
    least: f64,
    most: f64,
}

/// The work of each pipe, by the core's position in its block.
#[derive(Default)]
pub(crate) struct Workload([Option<(CoreKind, [Spread; Pipe::COUNT])>; 3]);

impl Workload {
    pub fn add(&mut self, id: CoreId, core: &Core) {
        let none = Spread { total: 0.0, least: f64::INFINITY, most: 0.0 };
        let (_, pipes) = self.0[usize::from(id.index)].get_or_insert((id.kind, [none; Pipe::COUNT]));
        for (spread, work) in pipes.iter_mut().zip(core.pipes.iter().map(|pipe| pipe.work)) {
            *spread = Spread { total: spread.total + work, least: spread.least.min(work), most: spread.most.max(work) };
        }
    }
}

/// From the start of the launch to the dispatch of its first block.
pub(crate) fn kernel_cycles(machine: &Ascend) -> f64 {
    machine.cycles(machine.costs.launch.kernel_ns)
}

/// Every bound, counted from the dispatch of the first block.
pub(crate) fn bounds(chip: &Chip<'_>) -> impl Iterator<Item = (Limit, f64)> {
    let start = chip.kernel.machine().costs.launch.argument_latency_cycles;
    let (blocks, slots) = (f64::from(chip.sample.blocks), f64::from(chip.sample.slots));
    let waves = (blocks / slots).ceil();
    let pipes = chip.workload.0.iter().flatten().flat_map(move |(kind, spreads)| {
        Pipe::ALL.into_iter().zip(spreads).filter(|(_, spread)| spread.total > 0.0).map(move |(pipe, spread)| {
            let shared_evenly = (spread.total + blocks * start) / slots;
            (Limit::Pipe(*kind, pipe), shared_evenly.max(start + spread.most).max(waves * (start + spread.least)))
        })
    });
    let shared = [
        (Limit::Dispatch, &chip.dispatcher),
        (Limit::Arguments, &chip.arguments),
        (Limit::FlagUnit, &chip.flag_unit),
        (Limit::L2, &chip.memory.l2),
        (Limit::Hbm, &chip.memory.hbm),
    ];
    pipes.chain(shared.map(|(limit, unit)| (limit, unit.busy_cycles)))
}
