//! Schedules that are better than one pass of list scheduling, and proofs that they are the best.

use std::cmp::Reverse;

use crate::branch::{Answer, Brancher, Failures};
use crate::{Edge, Graph, Resources, Schedule, critical_path, list, lower_bound};

/// Branch and bound takes quadratic memory, so larger graphs get only the heuristics.
const MAX_BRANCH_TASKS: usize = 2000;
/// The nodes in one turn of one search.
const TURN: u64 = 256;

/// The best schedule found. It is optimal if its length is the lower bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    pub schedule: Schedule,
    pub lower_bound: u64,
}

impl Solution {
    pub fn is_optimal(&self) -> bool {
        self.schedule.length <= self.lower_bound
    }

    fn offer(&mut self, schedule: Schedule) {
        if schedule.length < self.schedule.length {
            self.schedule = schedule;
        }
    }
}

/// Searches until it has a proven optimum or `go_on` returns false. `go_on` is told the effort so far, in visits of one
/// task (some tens of nanoseconds each); a limit on that gives the same result on every run.
pub fn search(graph: &Graph, resources: &Resources, mut go_on: impl FnMut(u64) -> bool) -> Solution {
    let mut best = Solution { schedule: critical_path(graph, resources), lower_bound: lower_bound(graph, resources) };
    let size = graph.len() as u64;
    if best.is_optimal() || !go_on(4 * size) {
        return best;
    }
    best.offer(list(graph, resources, |_| ()));
    let mirror = mirror(graph);
    let mut sampler = Sampler { graph, mirror: &mirror, resources, random: fastrand::Rng::with_seed(1) };
    let mut urgency: Vec<i64> = graph.heights().into_iter().map(|height| height as i64).collect();
    let mut effort = sampler.sample(&urgency, 1, &mut best);

    let mut provers = Vec::new();
    let branchable = graph.len() <= MAX_BRANCH_TASKS && best.schedule.length <= u32::MAX.into();
    if branchable && !best.is_optimal() && go_on(effort + 2 * size * size) {
        effort += 2 * size * size;
        provers.push(Prover::new(graph, resources, false));
        urgency = provers[0].brancher.tails().to_vec();
        if is_reversible(graph, resources) {
            provers.push(Prover::new(&mirror, resources, true));
        }
        for prover in &mut provers {
            best.lower_bound = best.lower_bound.max(prover.brancher.lower_bound());
        }
    }
    let mut round = 0;
    while !best.is_optimal() && go_on(effort) {
        effort += sampler.sample(&urgency, if round < 8 && !provers.is_empty() { 16 } else { 1 }, &mut best);
        for prover in &mut provers {
            effort += prover.take_turn(graph, &mut best);
        }
        round += 1;
    }
    best
}

/// List scheduling with noisy priorities, each result then packed to the right and to the left again.
struct Sampler<'a> {
    graph: &'a Graph,
    mirror: &'a Graph,
    resources: &'a Resources,
    random: fastrand::Rng,
}

impl Sampler<'_> {
    fn sample(&mut self, urgency: &[i64], count: u64, best: &mut Solution) -> u64 {
        let (tasks, last) = (self.graph.tasks(), self.graph.len() - 1);
        let typical = tasks.iter().map(|task| i64::from(task.latency)).sum::<i64>() / tasks.len() as i64 + 1;
        for _ in 0..count {
            let noise = self.random.i64(1..=24) * typical;
            let forward = if self.random.bool() {
                list(self.graph, self.resources, |task| 4 * urgency[task] + self.random.i64(0..=noise))
            } else {
                let starts = &best.schedule.starts;
                list(self.graph, self.resources, |task| self.random.i64(0..=noise) - 4 * starts[task] as i64)
            };
            let end = |task: usize| forward.starts[task] + u64::from(tasks[task].latency);
            let backward = list(self.mirror, self.resources, |task| end(last - task));
            let start = |task: usize| backward.length - backward.starts[last - task] - u64::from(tasks[task].latency);
            best.offer(list(self.graph, self.resources, |task| Reverse(start(task))));
            best.offer(forward);
        }
        count * 6 * tasks.len() as u64
    }
}

/// Branch and bound in one direction of time. A bottleneck near the end is found far sooner from the end.
struct Prover<'a> {
    brancher: Brancher<'a>,
    mirrored: bool,
    /// For a target just below the best length.
    improving: Failures,
    /// For the lower bound as the target, which cuts far more branches.
    tight: (u64, Failures),
}

impl<'a> Prover<'a> {
    fn new(graph: &'a Graph, resources: &Resources, mirrored: bool) -> Self {
        let brancher = Brancher::new(graph, resources);
        Prover { brancher, mirrored, improving: Failures::default(), tight: Default::default() }
    }

    fn take_turn(&mut self, graph: &Graph, best: &mut Solution) -> u64 {
        // Each turn first walks back down to where the last one stopped.
        let nodes = TURN + 2 * graph.len() as u64;
        let mut effort = 0;
        for tight in [false, true] {
            if best.schedule.length <= best.lower_bound + u64::from(tight) {
                break;
            }
            if self.tight.0 != best.lower_bound {
                self.tight = (best.lower_bound, Failures::default());
            }
            let (target, failures) = if tight {
                (best.lower_bound, &mut self.tight.1)
            } else {
                (best.schedule.length - 1, &mut self.improving)
            };
            match self.brancher.solve(target, nodes, failures) {
                Answer::Found(starts) if self.mirrored => best.offer(unmirror(graph, &starts)),
                Answer::Found(starts) => best.offer(Schedule::new(graph, starts)),
                Answer::Impossible => best.lower_bound = target + 1,
                Answer::OutOfNodes => {}
            }
            effort += nodes * graph.len() as u64 / 2;
        }
        effort
    }
}

/// The problem with time running backwards: exactly so if [`is_reversible`], and otherwise roughly.
fn mirror(graph: &Graph) -> Graph {
    let (tasks, last) = (graph.tasks(), graph.len() as u32 - 1);
    let reverse = |edge: &Edge| {
        let latency = edge.latency.saturating_add(tasks[edge.to as usize].latency);
        let latency = latency.saturating_sub(tasks[edge.from as usize].latency);
        Edge { from: last - edge.to, to: last - edge.from, latency, distance: 0 }
    };
    Graph::new(tasks.iter().rev().copied().collect(), graph.edges().iter().map(reverse).collect())
}

fn is_reversible(graph: &Graph, resources: &Resources) -> bool {
    let tasks = graph.tasks();
    resources.issue_width.is_none()
        && tasks.iter().all(|task| task.occupancy == task.latency)
        && graph.edges().iter().all(|edge| edge.latency >= tasks[edge.from as usize].latency)
}

fn unmirror(graph: &Graph, mirrored: &[u64]) -> Schedule {
    let ends = mirrored.iter().rev().zip(graph.tasks()).map(|(start, task)| start + u64::from(task.latency));
    let length = ends.clone().max().unwrap_or(0);
    Schedule::new(graph, ends.map(|end| length - end).collect())
}
