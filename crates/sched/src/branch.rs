//! Depth-first branch and bound for one question: is there a schedule no longer than a target?
//!
//! A schedule is the sequence of its tasks sorted by start and then by rank, and the search tries sequences in
//! lexicographic order. A branch is cut when a bound shows that it holds no schedule, or when every schedule in it
//! could be turned into an earlier sequence that is no longer. So the first schedule in that order is never cut,
//! which is why the rules are sound together:
//!
//! - **Left shift.** No task starts later than its predecessors and its unit demand, and none is passed over for so
//!   long that it would have fitted in the gap.
//! - **Exchange.** Of two alike ready tasks, the one that also holds up everything the other does goes first.
//! - **Memory.** A state fails if the same tasks were once placed no later, and that failed.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::bounds::{Pool, Windows};
use crate::{Graph, Resources};

/// How many words of failed states one [`Failures`] keeps.
const MEMORY_WORDS: usize = 4 << 20;
const UNPLACED: i64 = -1;

pub(crate) enum Answer {
    Found(Vec<u64>),
    Impossible,
    OutOfNodes,
}

/// States from which the target cannot be met. They stay valid when the target shrinks.
#[derive(Default)]
pub(crate) struct Failures {
    /// From the hash of the placed tasks to the newest record.
    newest: FxHashMap<u128, u32>,
    /// Records: the previous record plus one, the time, a count, and that many pairs of a running task and its start.
    words: Vec<u32>,
}

pub(crate) struct Brancher<'a> {
    graph: &'a Graph,
    issue_width: Option<u32>,
    pools: Vec<Pool>,
    windows: Windows,
    rank: Vec<u32>,
    /// For each task, for how long after its start it still affects others.
    reach: Vec<i64>,
    /// For each task, those that go before it by the exchange rule.
    betters: Vec<Vec<u32>>,
    hashes: Vec<u128>,

    target: i64,
    nodes_left: u64,
    starts: Vec<i64>,
    placed: Vec<u32>,
    hash: u128,
    blockers: Vec<u32>,
    releases: Vec<i64>,
    /// For each class, ascending.
    free_at: Vec<Vec<i64>>,
    heads: Vec<i64>,
}

/// The cycle of the last start, and what is left of the issue slots.
#[derive(Clone, Copy, Default)]
struct Clock {
    now: i64,
    issued: u32,
    /// The cycle after the last one whose slots were all taken.
    open_from: i64,
}

impl<'a> Brancher<'a> {
    pub fn new(graph: &'a Graph, resources: &Resources) -> Self {
        let (count, tasks) = (graph.len(), graph.tasks());
        let mut pools = Pool::all(graph, resources);
        let windows = Windows::new(graph, &mut pools);
        let mut by_rank: Vec<usize> = (0..count).collect();
        by_rank.sort_by_key(|&task| Reverse(windows.tails[task]));
        let mut rank = vec![0; count];
        let mut betters = vec![Vec::new(); count];
        for (position, &task) in by_rank.iter().enumerate() {
            rank[task] = position as u32;
            let is_better = |&&other: &&usize| {
                let paths = &windows.paths[other];
                tasks[other] == tasks[task]
                    && paths[task] < 0
                    && graph.successors(task).iter().all(|edge| paths[edge.to as usize] >= i64::from(edge.latency))
            };
            betters[task] = by_rank[..position].iter().filter(is_better).map(|&other| other as u32).collect();
        }
        let reach = |task: usize| {
            let latencies = graph.successors(task).iter().map(|edge| edge.latency);
            i64::from(latencies.fold(tasks[task].occupancy, u32::max))
        };
        let mut random = fastrand::Rng::with_seed(1);
        Brancher {
            graph,
            issue_width: resources.issue_width,
            pools,
            rank,
            reach: (0..count).map(reach).collect(),
            betters,
            hashes: (0..count).map(|_| random.u128(..)).collect(),
            target: 0,
            nodes_left: 0,
            starts: vec![UNPLACED; count],
            placed: Vec::new(),
            hash: 0,
            blockers: graph.predecessor_counts(),
            releases: vec![0; count],
            free_at: resources.units.iter().map(|&units| vec![0; units.max(1) as usize]).collect(),
            heads: vec![0; count],
            windows,
        }
    }

    pub fn lower_bound(&mut self) -> u64 {
        self.windows.bound(&mut self.pools) as u64
    }

    pub fn tails(&self) -> &[i64] {
        &self.windows.tails
    }

    /// `target` must fit in 32 bits. Asking again with the same `failures` goes on where the nodes ran out.
    pub fn solve(&mut self, target: u64, nodes: u64, failures: &mut Failures) -> Answer {
        (self.target, self.nodes_left) = (target as i64, nodes);
        self.explore(Clock::default(), failures)
    }

    fn explore(&mut self, clock: Clock, failures: &mut Failures) -> Answer {
        if self.placed.len() == self.graph.len() {
            return Answer::Found(self.starts.iter().map(|&start| start as u64).collect());
        }
        if self.failed_before(clock.now, failures) {
            return Answer::Impossible;
        }
        if self.nodes_left == 0 {
            return Answer::OutOfNodes;
        }
        self.nodes_left -= 1;
        let choices = self.choices(clock);
        if choices.first().is_some_and(|&(start, _)| self.may_meet_target(start)) {
            for (start, task) in choices {
                match self.try_start(task, start, clock, failures) {
                    Answer::Impossible => {}
                    answer => return answer,
                }
            }
        }
        self.remember(clock.now, failures);
        Answer::Impossible
    }

    /// The tasks that may be next, with their starts, in the order to try them.
    fn choices(&self, clock: Clock) -> Vec<(i64, usize)> {
        let last = self.placed.last().map(|&task| (clock.now, self.rank[task as usize]));
        let is_ready = |task: usize| self.starts[task] == UNPLACED && self.blockers[task] == 0;
        let mut latest = i64::MAX;
        let mut choices = Vec::new();
        for (index, task) in self.graph.tasks().iter().enumerate().filter(|&(index, _)| is_ready(index)) {
            let start = self.releases[index].max(self.free_at[task.class as usize][0]).max(clock.open_from);
            latest = latest.min(start + i64::from(task.occupancy) - 1).min(self.target - self.windows.tails[index]);
            let goes_first = |&other: &u32| is_ready(other as usize) && self.releases[other as usize] <= start;
            if Some((start, self.rank[index])) > last && !self.betters[index].iter().any(goes_first) {
                choices.push((start, index));
            }
        }
        choices.retain(|&(start, _)| start <= latest);
        choices.sort_unstable_by_key(|&(start, task)| (start, self.rank[task]));
        choices
    }

    fn may_meet_target(&mut self, next_start: i64) -> bool {
        let Brancher { graph, heads, windows, starts, .. } = self;
        heads.copy_from_slice(&self.releases);
        for task in (0..graph.len()).filter(|&task| starts[task] == UNPLACED) {
            let free = self.free_at[graph.tasks()[task].class as usize][0];
            let head = heads[task].max(windows.heads[task]).max(next_start).max(free);
            if head + windows.tails[task] > self.target {
                return false;
            }
            heads[task] = head;
            for edge in graph.successors(task) {
                heads[edge.to as usize] = heads[edge.to as usize].max(head + i64::from(edge.latency));
            }
        }
        let window = |task: usize| (starts[task] == UNPLACED).then(|| (heads[task], windows.tails[task]));
        let mut pools = self.pools.iter_mut().enumerate();
        pools.all(|(class, pool)| pool.bound(self.free_at.get(class).map(Vec::as_slice), window) <= self.target)
    }

    fn try_start(&mut self, task: usize, start: i64, clock: Clock, failures: &mut Failures) -> Answer {
        let (graph, class) = (self.graph, self.graph.tasks()[task].class as usize);
        let free_before = self.free_at[class].clone();
        let releases_before: Vec<i64> = graph.successors(task).iter().map(|e| self.releases[e.to as usize]).collect();
        self.free_at[class][0] = start + i64::from(graph.tasks()[task].occupancy);
        self.free_at[class].sort_unstable();
        for edge in graph.successors(task) {
            self.releases[edge.to as usize] = self.releases[edge.to as usize].max(start + i64::from(edge.latency));
            self.blockers[edge.to as usize] -= 1;
        }
        self.starts[task] = start;
        self.placed.push(task as u32);
        self.hash ^= self.hashes[task];

        let issued = if start == clock.now { clock.issued + 1 } else { 1 };
        let open_from = if Some(issued) == self.issue_width { start + 1 } else { clock.open_from };
        let answer = self.explore(Clock { now: start, issued, open_from }, failures);

        self.hash ^= self.hashes[task];
        self.placed.pop();
        self.starts[task] = UNPLACED;
        for (edge, release) in graph.successors(task).iter().zip(releases_before) {
            self.releases[edge.to as usize] = release;
            self.blockers[edge.to as usize] += 1;
        }
        self.free_at[class] = free_before;
        answer
    }

    fn failed_before(&self, now: i64, failures: &Failures) -> bool {
        let mut next = failures.newest.get(&self.hash).copied();
        while let Some(at) = next {
            let record = &failures.words[at as usize..];
            let no_later = |pair: &[u32]| {
                let (task, start) = (pair[0] as usize, i64::from(pair[1]));
                start <= self.starts[task] || start + self.reach[task] <= now
            };
            if i64::from(record[1]) <= now && record[3..][..2 * record[2] as usize].chunks(2).all(no_later) {
                return true;
            }
            next = record[0].checked_sub(1);
        }
        false
    }

    fn remember(&self, now: i64, failures: &mut Failures) {
        let at = failures.words.len();
        if at > MEMORY_WORDS {
            return;
        }
        let previous = failures.newest.insert(self.hash, at as u32);
        failures.words.extend([previous.map_or(0, |previous| previous + 1), now as u32, 0]);
        for &task in &self.placed {
            if self.starts[task as usize] + self.reach[task as usize] > now {
                failures.words.extend([task, self.starts[task as usize] as u32]);
                failures.words[at + 2] += 1;
            }
        }
    }
}
