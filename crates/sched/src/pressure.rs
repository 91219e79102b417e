//! List scheduling with a limited number of registers.
//!
//! A greedy scheduler can fill every register with values whose consumers need one more. This one is given an order
//! that is known to fit, and lets a task jump ahead only if the rest of that order still fits afterwards.

use std::cmp::Reverse;

use crate::{Graph, Resources, Schedule};

/// The values that a task reads and writes. It holds them from its start to its completion, but may write its result
/// over an operand that nothing else needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operands {
    /// Two different values at most.
    pub reads: [Option<u32>; 2],
    pub writes: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Pressure {
    /// For each task.
    pub operands: Vec<Operands>,
    /// For each value, the tasks that read it, and one more if it outlives them all.
    pub readers: Vec<u32>,
    /// The registers that hold no value at the start.
    pub free: usize,
}

/// `order` respects the dependences and fits the registers. Only its next `window` tasks compete at any time: the one
/// that can start soonest goes first, then the one with the greater `priority`.
pub fn list_within(
    graph: &Graph,
    resources: &Resources,
    pressure: &Pressure,
    order: &[u32],
    window: usize,
    priority: &[i64],
) -> Schedule {
    let mut state = State {
        graph,
        operands: &pressure.operands,
        readers: pressure.readers.clone(),
        busy_until: vec![0; pressure.readers.len()],
        free_registers: vec![0; pressure.free],
        free_units: resources.units.iter().map(|&units| vec![0; units as usize]).collect(),
        blockers: graph.predecessor_counts(),
        times: vec![0; graph.len()],
    };
    let mut rest = order.iter().map(|&task| task as usize);
    let mut open: Vec<usize> = rest.by_ref().take(window).collect();
    let (mut now, mut issued) = (0, 0);
    while !open.is_empty() {
        let roomy = state.count_roomy(&open);
        let mut best = (u64::MAX, Reverse(i64::MIN), 0);
        for (at, &task) in open.iter().enumerate() {
            if state.blockers[task] == 0 && state.times[task] <= best.0 && (at < roomy || !state.takes_register(task)) {
                best = best.min((state.earliest(task).max(now), Reverse(priority[task]), at));
            }
        }
        let (start, _, at) = best;
        state.start(open.remove(at), start);
        open.extend(rest.next());
        (now, issued) = (start, if start == now { issued + 1 } else { 1 });
        if Some(issued) == resources.issue_width {
            (now, issued) = (now + 1, 0);
        }
    }
    Schedule::new(graph, state.times)
}

struct State<'a> {
    graph: &'a Graph,
    operands: &'a [Operands],
    /// For each value, the readers that have not started.
    readers: Vec<u32>,
    /// For each value, the last completion of the tasks that have touched it.
    busy_until: Vec<u64>,
    /// When each register without a live value can be written. Ascending, like each list of `free_units`.
    free_registers: Vec<u64>,
    free_units: Vec<Vec<u64>>,
    blockers: Vec<u32>,
    /// A task's release time until it starts, and its start from then on.
    times: Vec<u64>,
}

impl State<'_> {
    fn reads(&self, task: usize) -> impl Iterator<Item = usize> + use<> {
        self.operands[task].reads.into_iter().flatten().map(|value| value as usize)
    }

    fn dying(&self, task: usize) -> impl Iterator<Item = usize> {
        self.reads(task).filter(|&value| self.readers[value] == 1)
    }

    fn takes_register(&self, task: usize) -> bool {
        self.operands[task].writes.is_some() && self.dying(task).next().is_none()
    }

    /// How many open tasks, from the first, may take a register now and still leave one for each task that they pass.
    fn count_roomy(&mut self, open: &[usize]) -> usize {
        let (mut free, mut passed) = (self.free_registers.len(), 0);
        let mut has_room = free > 0;
        while has_room && passed < open.len() {
            for value in self.reads(open[passed]) {
                self.readers[value] -= 1;
                free += usize::from(self.readers[value] == 0);
            }
            if let Some(value) = self.operands[open[passed]].writes {
                has_room = free > 1;
                free -= usize::from(self.readers[value as usize] > 0);
            }
            passed += 1;
        }
        for &task in &open[..passed] {
            self.reads(task).for_each(|value| self.readers[value] += 1);
        }
        passed.max(1)
    }

    fn earliest(&self, task: usize) -> u64 {
        let unit = self.free_units[self.graph.tasks()[task].class as usize][0];
        let register = self.operands[task].writes.and_then(|_| {
            self.dying(task).map(|value| self.busy_until[value]).chain(self.free_registers.first().copied()).min()
        });
        self.times[task].max(unit).max(register.unwrap_or(0))
    }

    fn start(&mut self, index: usize, start: u64) {
        let task = self.graph.tasks()[index];
        let end = start + u64::from(task.latency);
        let writes = self.operands[index].writes.map(|value| value as usize);
        let overwritten = writes.and_then(|_| self.dying(index).find(|&value| self.busy_until[value] <= start));
        if writes.is_some() && overwritten.is_none() && !self.free_registers.is_empty() {
            self.free_registers.remove(0);
        }
        self.reads(index).for_each(|value| self.readers[value] -= 1);
        for value in self.reads(index).chain(writes) {
            self.busy_until[value] = self.busy_until[value].max(end);
            if self.readers[value] == 0 && Some(value) != overwritten {
                insert_sorted(&mut self.free_registers, self.busy_until[value]);
            }
        }
        let units = &mut self.free_units[task.class as usize];
        units.remove(0);
        insert_sorted(units, start + u64::from(task.occupancy));
        self.times[index] = start;
        for edge in self.graph.successors(index) {
            self.times[edge.to as usize] = self.times[edge.to as usize].max(start + u64::from(edge.latency));
            self.blockers[edge.to as usize] -= 1;
        }
    }
}

fn insert_sorted(times: &mut Vec<u64>, time: u64) {
    times.insert(times.partition_point(|&other| other <= time), time);
}
