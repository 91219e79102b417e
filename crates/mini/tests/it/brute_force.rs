//! `exact` against every order that the dependences allow.

use std::time::Duration;

use fastrand::Rng;
use pipeloom_machine::Mini;
use pipeloom_mini::schedule::{Options, Strategy};
use pipeloom_mini::{Instr, Program};

use crate::generate::{self, Shape};
use crate::schedules::{Replay, read, schedule};
use crate::{judge, seeds};

struct Search<'a> {
    machine: &'a Mini,
    code: Vec<&'a Instr>,
    costs: Vec<(u64, u64)>,
    /// Each instruction with its start, in issue order.
    issued: Vec<(usize, u64)>,
}

impl Search<'_> {
    fn conflict(&self, a: usize, b: usize) -> bool {
        judge::conflict((self.code[a], self.code[a].address.offset), (self.code[b], self.code[b].address.offset))
    }

    fn can_start(&self, next: usize, cycle: u64) -> bool {
        let unit = self.code[next].op.unit();
        let busy = self
            .issued
            .iter()
            .filter(|&&(other, start)| self.code[other].op.unit() == unit && start + self.costs[other].1 > cycle);
        let together = self.issued.iter().filter(|issue| issue.1 == cycle).count() as u32;
        busy.count() < self.machine.units[unit].count as usize
            && together < self.machine.issue_width.unwrap_or(u32::MAX)
            && self
                .issued
                .iter()
                .all(|&(other, start)| !self.conflict(other, next) || start + self.costs[other].0 <= cycle)
    }

    fn least_cycles(&mut self) -> u64 {
        let left: Vec<usize> =
            (0..self.code.len()).filter(|&at| self.issued.iter().all(|issue| issue.0 != at)).collect();
        let is_ready = |&next: &usize| left.iter().all(|&other| other >= next || !self.conflict(other, next));
        let ready: Vec<usize> = left.iter().copied().filter(is_ready).collect();
        let now = self.issued.last().map_or(0, |issue| issue.1);
        let so_far = self.issued.iter().map(|&(at, start)| start + self.costs[at].0).max().unwrap_or(0);
        let totals = ready.into_iter().map(|next| {
            self.issued.push((next, (now..u64::MAX).find(|&cycle| self.can_start(next, cycle)).unwrap()));
            let total = self.least_cycles();
            self.issued.pop();
            total
        });
        totals.min().unwrap_or(so_far)
    }
}

fn least_cycles(program: &Program, machine: &Mini) -> u64 {
    let mut code = Vec::new();
    program.visit(|instr, _| code.push(instr));
    let costs = code.iter().map(|instr| judge::cost(instr, program, machine)).collect();
    Search { machine, code, costs, issued: Vec::new() }.least_cycles()
}

#[test]
fn exact_equals_brute_force() {
    for seed in seeds(300) {
        let random = &mut Rng::with_seed(seed);
        let shape =
            Shape { lines: random.usize(3..=9), depth: 0, max_trips: 0, names: random.u32(3..=12), is_named: false };
        let machine = Mini { registers: 15, ..generate::machine(random) };
        let text = generate::program(random, &shape).lines().take(9).collect::<Vec<_>>().join("\n");
        let _replay = Replay(format!("seed {seed} on {machine:?}\n{text}"));
        let (program, strategy) = (read(&text), Strategy::Exact(Duration::from_secs(60)));
        let least = least_cycles(&program, &machine);

        let kept = schedule(&program, &machine, &Options { strategy, keep_registers: true, ..Options::default() });
        assert_eq!((kept.cycles, kept.lower_bound.cycles), (least, least as f64));
        let renamed = schedule(&program, &machine, &Options::default());
        assert!(renamed.lower_bound.cycles <= renamed.cycles as f64 && renamed.cycles <= least, "{}", renamed.program);
    }
}
