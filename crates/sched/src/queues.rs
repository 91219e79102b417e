//! List scheduling for a machine that issues one instruction stream into in-order queues, one for each class of task.
//!
//! The answer is an issue order. Three things make it differ from [`crate::list`]: a task of the issuer holds back
//! everything after it, a dependence inside a queue waits for that whole queue to drain, and values take up storage.

use std::cmp::Reverse;

use crate::Graph;

/// How far past the oldest unissued task the scheduler looks. It bounds the work for each task.
const WINDOW: usize = 768;
/// About how long an issuer that was held up takes to get the next task into a queue.
const RESTART_CYCLES: u64 = 24;

#[derive(Clone, Debug)]
pub struct Queues {
    /// For each class, the class whose tasks run on the unit that issues to it. Each such unit has its own stream.
    pub issuers: Vec<usize>,
    /// For each task, the cycles that issuing it takes.
    pub issue_cycles: Vec<u32>,
    /// The size of each pool of storage.
    pub capacity: Vec<u64>,
}

/// Storage that is held from the first of some tasks to the last.
#[derive(Clone, Debug)]
pub struct Held {
    pub pool: usize,
    pub size: u64,
    /// Ascending, with no repeats.
    pub tasks: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// For each task; the greater goes first, and ties go to the earlier task.
    pub priority: Vec<u64>,
    /// For how many cycles a queue may idle so that a more urgent task goes first.
    pub patience: u64,
    /// Whether a task that needs no drain of its queue goes before one that does, however urgent.
    pub shares_drains: bool,
    /// Tasks that block for an unknown time, and so go only when nothing else can.
    pub last_resort: Vec<u32>,
    /// Tasks that the issuer does not issue until their queue has drained.
    pub stalls: Vec<u32>,
    /// Whether the tasks are a loop's body, whose queues start as unevenly as they end.
    pub repeats: bool,
}

/// An order in which to issue the tasks. It needs more of a pool than its capacity only where the graph's own order does.
///
/// An edge of latency 0 orders two tasks and no more.
pub fn issue_order(graph: &Graph, queues: &Queues, held: &[Held], policy: &Policy) -> Vec<u32> {
    let (order, ends) = Issue::new(graph, queues, held, policy, vec![0; queues.issuers.len()]).run();
    if !policy.repeats {
        return order;
    }
    Issue::new(graph, queues, held, policy, ends).run().0
}

struct Issue<'a> {
    graph: &'a Graph,
    queues: &'a Queues,
    policy: &'a Policy,
    storage: Storage<'a>,
    last_resort: Vec<bool>,
    stalls: Vec<bool>,
    /// When each queue can start a task, and when all that it has started is complete.
    free: Vec<u64>,
    drained: Vec<u64>,
    /// How often each queue has been drained, plus one.
    round: Vec<u32>,
    release: Vec<u64>,
    /// For each task, the latest round of its own queue that it depends on.
    follows_round: Vec<u32>,
    /// Scratch space of [`Issue::choose`].
    options: Vec<(bool, u64, usize, usize)>,
}

impl<'a> Issue<'a> {
    fn new(graph: &'a Graph, queues: &'a Queues, held: &'a [Held], policy: &'a Policy, free: Vec<u64>) -> Self {
        let marks = |tasks: &[u32]| {
            let mut marks = vec![false; graph.len()];
            tasks.iter().for_each(|&task| marks[task as usize] = true);
            marks
        };
        Issue {
            graph,
            queues,
            policy,
            storage: Storage::new(graph.len(), &queues.capacity, held),
            last_resort: marks(&policy.last_resort),
            stalls: marks(&policy.stalls),
            drained: free.clone(),
            free,
            round: vec![1; queues.issuers.len()],
            release: vec![0; graph.len()],
            follows_round: vec![0; graph.len()],
            options: Vec::new(),
        }
    }

    /// The order, and when each queue is free after it.
    fn run(mut self) -> (Vec<u32>, Vec<u64>) {
        let count = self.graph.len();
        let mut blockers = self.graph.predecessor_counts();
        let mut order = Vec::with_capacity(count);
        let mut ready = Vec::new();
        let mut admitted = 0;
        while order.len() < count {
            let horizon = count.min(self.storage.oldest + WINDOW);
            ready.extend((admitted..horizon).filter(|&task| blockers[task] == 0));
            admitted = horizon;
            let task = ready.swap_remove(self.choose(&ready));
            self.start(task);
            order.push(task as u32);
            for edge in self.graph.successors(task) {
                let to = edge.to as usize;
                blockers[to] -= 1;
                if blockers[to] == 0 && to < admitted {
                    ready.push(to);
                }
            }
        }
        (order, self.free)
    }

    fn class(&self, task: usize) -> usize {
        self.graph.tasks()[task].class as usize
    }

    fn needs_drain(&self, task: usize) -> bool {
        self.stalls[task] || self.follows_round[task] == self.round[self.class(task)]
    }

    fn earliest(&self, task: usize) -> u64 {
        let queue = if self.needs_drain(task) { &self.drained } else { &self.free };
        queue[self.class(task)].max(self.release[task]).max(self.free[self.queues.issuers[self.class(task)]])
    }

    /// For how long after its start a task keeps its issuer from the queues, which are therefore fed for that long first.
    fn blocking(&self, task: usize) -> u64 {
        let class = self.class(task);
        let occupancy = if self.queues.issuers[class] == class { self.graph.tasks()[task].occupancy } else { 0 };
        if occupancy > 1 || self.release[task] > self.free[class] && occupancy > 0 {
            u64::from(occupancy) + RESTART_CYCLES
        } else {
            0
        }
    }

    /// The position in `ready` of the task to issue. The oldest unissued task is always ready, and always fits.
    fn choose(&mut self, ready: &[usize]) -> usize {
        let mut options = std::mem::take(&mut self.options);
        options.clear();
        for (position, &task) in ready.iter().enumerate() {
            if self.storage.admits(task) {
                options.push((self.last_resort[task], self.earliest(task) + self.blocking(task), task, position));
            }
        }
        let &(last_resort, soonest, first, position) = options.iter().min().expect("the oldest task is an option");
        let rivals = options.iter().filter(|&&(last, start, task, _)| {
            last == last_resort && self.class(task) == self.class(first) && start <= soonest + self.policy.patience
        });
        // Where the queue drains anyway, a task that always needs that goes first.
        let shares_drain =
            |task: usize| self.policy.shares_drains.then(|| (!self.needs_drain(task), self.stalls[task]));
        let best =
            rivals.max_by_key(|&&(_, _, task, _)| (shares_drain(task), self.policy.priority[task], Reverse(task)));
        let chosen = best.map_or(position, |option| option.3);
        self.options = options;
        chosen
    }

    fn start(&mut self, task: usize) {
        let (class, start) = (self.class(task), self.earliest(task));
        if self.needs_drain(task) {
            self.round[class] += 1;
        }
        let timing = self.graph.tasks()[task];
        self.free[class] = start + u64::from(timing.occupancy);
        self.drained[class] = self.drained[class].max(start + u64::from(timing.latency.max(timing.occupancy)));
        let issuer = &mut self.free[self.queues.issuers[class]];
        *issuer = if self.stalls[task] { start } else { *issuer } + u64::from(self.queues.issue_cycles[task]);
        for edge in self.graph.successors(task).iter().filter(|edge| edge.latency > 0) {
            let to = edge.to as usize;
            self.release[to] = self.release[to].max(start + u64::from(edge.latency));
            if self.class(to) == class {
                self.follows_round[to] = self.round[class];
            }
        }
        self.storage.issue(task);
    }
}

/// Lets a task go early only if the rest still fits in its own order, so that the scheduler never corners itself.
struct Storage<'a> {
    capacity: &'a [u64],
    held: &'a [Held],
    /// For each task, what it holds in the pools that could overflow.
    uses: Vec<Vec<u32>>,
    issued: Vec<bool>,
    oldest: usize,
    /// For each of `held`, how many of its tasks are unissued.
    remaining: Vec<usize>,
    in_use: Vec<u64>,
    /// By pool and task: the use at that task, if all unissued tasks go in the graph's order.
    forecast: Vec<Vec<u64>>,
    /// By pool: the highest forecast among the first so many tasks from `oldest` on. Extended on demand.
    peaks: Vec<Vec<u64>>,
}

impl<'a> Storage<'a> {
    fn new(tasks: usize, capacity: &'a [u64], held: &'a [Held]) -> Self {
        let mut totals = vec![0u64; capacity.len()];
        held.iter().for_each(|value| totals[value.pool] += value.size);
        let tight = |pool: usize| totals[pool] > capacity[pool];
        let mut forecast: Vec<Vec<u64>> =
            (0..capacity.len()).map(|pool| vec![0; if tight(pool) { tasks + 1 } else { 0 }]).collect();
        let mut uses = vec![Vec::new(); tasks];
        for (index, value) in held.iter().enumerate().filter(|(_, value)| tight(value.pool)) {
            let (Some(&first), Some(&last)) = (value.tasks.first(), value.tasks.last()) else { continue };
            value.tasks.iter().for_each(|&task| uses[task as usize].push(index as u32));
            let steps = &mut forecast[value.pool];
            steps[first as usize] = steps[first as usize].wrapping_add(value.size);
            steps[last as usize + 1] = steps[last as usize + 1].wrapping_sub(value.size);
        }
        for steps in &mut forecast {
            (1..steps.len()).for_each(|task| steps[task] = steps[task].wrapping_add(steps[task - 1]));
        }
        Storage {
            capacity,
            held,
            uses,
            issued: vec![false; tasks],
            oldest: 0,
            remaining: held.iter().map(|value| value.tasks.len()).collect(),
            in_use: vec![0; capacity.len()],
            forecast,
            peaks: vec![vec![0]; capacity.len()],
        }
    }

    fn is_untouched(&self, value: usize) -> bool {
        self.remaining[value] == self.held[value].tasks.len()
    }

    fn admits(&mut self, task: usize) -> bool {
        task == self.oldest
            || (0..self.uses[task].len()).all(|position| {
                let value = self.uses[task][position] as usize;
                !self.is_untouched(value) || self.fits(task, self.held[value].pool)
            })
    }

    fn fits(&mut self, task: usize, pool: usize) -> bool {
        let (mut taken, mut released) = (0, 0);
        for value in self.uses[task].iter().map(|&value| value as usize).filter(|&value| self.held[value].pool == pool)
        {
            taken += if self.is_untouched(value) { self.held[value].size } else { 0 };
            released += if self.remaining[value] == 1 { self.held[value].size } else { 0 };
        }
        self.in_use[pool] + taken <= self.capacity[pool]
            && (taken <= released || self.peak_before(task, pool) + (taken - released) <= self.capacity[pool])
    }

    fn peak_before(&mut self, task: usize, pool: usize) -> u64 {
        let peaks = &mut self.peaks[pool];
        for earlier in self.oldest + peaks.len() - 1..task {
            let here = if self.issued[earlier] { 0 } else { self.forecast[pool][earlier] };
            peaks.push(here.max(peaks[peaks.len() - 1]));
        }
        peaks[task - self.oldest]
    }

    fn issue(&mut self, task: usize) {
        self.issued[task] = true;
        for &index in &self.uses[task] {
            let (index, value) = (index as usize, &self.held[index as usize]);
            let forecast = &mut self.forecast[value.pool];
            if self.remaining[index] == value.tasks.len() {
                self.in_use[value.pool] += value.size;
                forecast[self.oldest..value.tasks[0] as usize].iter_mut().for_each(|used| *used += value.size);
            }
            self.remaining[index] -= 1;
            if self.remaining[index] == 0 {
                self.in_use[value.pool] -= value.size;
            }
            let mut unissued =
                value.tasks.iter().rev().filter(|&&other| other as usize == task || !self.issued[other as usize]);
            if unissued.next() == Some(&(task as u32)) {
                let end = unissued.next().map_or(self.oldest, |&last| last as usize + 1);
                forecast[end..task].iter_mut().for_each(|used| *used -= value.size);
            }
        }
        while self.issued.get(self.oldest) == Some(&true) {
            self.oldest += 1;
        }
        self.peaks.iter_mut().for_each(|peaks| peaks.truncate(1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Edge, Task};

    const ISSUER: u32 = 0;
    const VECTOR: u32 = 1;

    /// `count` chains, one after another, whose tasks have the given classes.
    fn chains(count: u32, classes: &[u32]) -> Graph {
        let length = classes.len() as u32;
        let task = |&class| Task { class, occupancy: 10, latency: 40 };
        let tasks = (0..count).flat_map(|_| classes.iter().map(task)).collect();
        let links = (0..count * length).filter(|task| task % length > 0);
        Graph::new(tasks, links.map(|to| Edge { from: to - 1, to, latency: 40, distance: 0 }).collect())
    }

    fn order(graph: &Graph, capacity: u64, held: &[Held]) -> Vec<u32> {
        let queues =
            Queues { issuers: vec![ISSUER as usize; 2], issue_cycles: vec![1; graph.len()], capacity: vec![capacity] };
        issue_order(
            graph,
            &queues,
            held,
            &Policy { priority: graph.heights(), shares_drains: true, ..Policy::default() },
        )
    }

    #[test]
    fn independent_chains_share_their_drains() {
        assert_eq!(order(&chains(3, &[VECTOR; 3]), 0, &[]), [0, 3, 6, 1, 4, 7, 2, 5, 8]);
    }

    #[test]
    fn queued_work_goes_before_a_task_that_stalls_the_issuer() {
        assert_eq!(order(&chains(2, &[VECTOR, ISSUER, VECTOR]), 0, &[])[..3], [0, 3, 1]);
    }

    #[test]
    fn no_more_chains_overlap_than_fit() {
        let graph = chains(4, &[VECTOR; 2]);
        let held: Vec<Held> =
            (0..4).map(|chain| Held { pool: 0, size: 5, tasks: vec![2 * chain, 2 * chain + 1] }).collect();
        for (capacity, most) in [(3, 1), (5, 1), (12, 2), (20, 4)] {
            let open = order(&graph, capacity, &held).into_iter().scan(0, |open, task| {
                *open += if task % 2 == 0 { 1 } else { -1 };
                Some(*open)
            });
            assert_eq!(open.max(), Some(most), "capacity {capacity}");
        }
    }
}
