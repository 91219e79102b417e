//! Lower bounds. Each comes from one class of units alone, with the dependences reduced to a release time and a tail.

use crate::{Graph, Resources};

/// A length that no schedule beats, in O(n log n).
pub fn lower_bound(graph: &Graph, resources: &Resources) -> u64 {
    let (depths, heights) = (graph.depths(), graph.heights());
    by_pool(graph, resources, &depths, &heights).into_iter().chain(heights).max().unwrap_or(0)
}

/// The bound that each class of units gives, in order, then that of a limited issue width.
pub fn unit_bounds(graph: &Graph, resources: &Resources) -> Vec<u64> {
    by_pool(graph, resources, &graph.depths(), &graph.heights())
}

fn by_pool(graph: &Graph, resources: &Resources, depths: &[u64], heights: &[u64]) -> Vec<u64> {
    let bound = |mut pool: Pool| pool.bound(None, |task| Some((depths[task] as i64, heights[task] as i64))).max(0);
    Pool::all(graph, resources).into_iter().map(|pool| bound(pool) as u64).collect()
}

/// The tasks that compete for one kind of unit, or for the issue slots.
pub(crate) struct Pool {
    /// Each task with its occupancy.
    members: Vec<(u32, u32)>,
    units: usize,
    jobs: Vec<Job>,
    thresholds: Vec<i64>,
}

#[derive(Clone, Copy)]
struct Job {
    release: i64,
    tail: i64,
    occupancy: i64,
}

impl Pool {
    /// One pool for each class, in order, then one for a limited issue width.
    pub fn all(graph: &Graph, resources: &Resources) -> Vec<Pool> {
        let pool =
            |units: u32, members| Pool { members, units: units.max(1) as usize, jobs: vec![], thresholds: vec![] };
        let mut pools: Vec<Pool> = resources.units.iter().map(|&units| pool(units, Vec::new())).collect();
        for (index, task) in graph.tasks().iter().enumerate() {
            pools[task.class as usize].members.push((index as u32, task.occupancy));
        }
        pools.extend(resources.issue_width.map(|width| pool(width, (0..graph.len() as u32).map(|t| (t, 1)).collect())));
        pools
    }

    /// A bound on the latest `start + tail` among the tasks for which `window` gives a release time and a tail.
    /// `free_at` says, in ascending order, when the units become free.
    pub fn bound(&mut self, free_at: Option<&[i64]>, window: impl Fn(usize) -> Option<(i64, i64)>) -> i64 {
        self.jobs.clear();
        self.jobs.extend(self.members.iter().filter_map(|&(task, occupancy)| {
            window(task as usize).map(|(release, tail)| Job { release, tail, occupancy: occupancy.into() })
        }));
        self.jobs.sort_by_key(|job| job.release);
        self.thresholds.clear();
        self.thresholds.extend(self.jobs.iter().map(|job| job.tail));
        self.thresholds.sort_unstable();
        self.thresholds.dedup();
        // The cost is linear in the thresholds tried, and those at the two ends decide most often.
        let each_end = if self.jobs.len() > 10_000 { 2 } else { 16 };
        if self.thresholds.len() > 2 * each_end {
            self.thresholds.drain(each_end..self.thresholds.len() - each_end);
        }
        let Some(shortest) = self.jobs.iter().map(|job| job.occupancy).min() else { return 0 };
        let uniform = self.jobs.iter().all(|job| job.occupancy == shortest);
        let mut ring = vec![0; self.units];
        let bounds = self.thresholds.iter().map(|&tail| {
            let jobs = self.jobs.iter().filter(|job| job.tail >= tail);
            match free_at {
                Some(free_at) => ring.copy_from_slice(free_at),
                None => ring.fill(0),
            }
            let by_work = if uniform { 0 } else { bound_by_work(jobs.clone(), self.units as i64) };
            by_work.max(last_start(jobs, shortest, &mut ring) + tail)
        });
        bounds.max().unwrap_or(0)
    }
}

/// The earliest that the last of some jobs, sorted by release, can start if each takes `occupancy` cycles.
fn last_start<'a>(jobs: impl Iterator<Item = &'a Job>, occupancy: i64, free_at: &mut [i64]) -> i64 {
    // Taking the units in turn is optimal only while none is more than one job behind.
    let limit = free_at[0] + occupancy;
    free_at.iter_mut().for_each(|time| *time = limit.min(*time));
    let (mut unit, mut start) = (0, 0);
    for job in jobs {
        start = job.release.max(free_at[unit]);
        free_at[unit] = start + occupancy;
        unit = if unit + 1 == free_at.len() { 0 } else { unit + 1 };
    }
    start
}

/// The bound if work could be spread evenly over the units.
fn bound_by_work<'a>(jobs: impl Iterator<Item = &'a Job>, units: i64) -> i64 {
    let (mut work, mut after) = (0, i64::MAX);
    for job in jobs {
        work = work.max(job.release * units) + job.occupancy;
        after = after.min(job.tail - job.occupancy);
    }
    (work + units - 1) / units + after
}

/// Earliest starts and shortest tails that allow for the units which a task's ancestors and descendants need.
/// Takes quadratic time and memory.
pub(crate) struct Windows {
    pub heads: Vec<i64>,
    /// From the task's start to the last completion.
    pub tails: Vec<i64>,
    /// `paths[from][to]` is the longest path, or negative if there is none.
    pub paths: Vec<Vec<i64>>,
}

impl Windows {
    pub fn new(graph: &Graph, pools: &mut [Pool]) -> Windows {
        let count = graph.len();
        let mut paths = vec![vec![i64::MIN; count]; count];
        let mut tails = vec![0; count];
        for task in (0..count).rev() {
            let (upto, later) = paths.split_at_mut(task + 1);
            let row = &mut upto[task];
            row[task] = 0;
            let mut tail = i64::from(graph.tasks()[task].latency);
            for edge in graph.successors(task) {
                let (to, latency) = (edge.to as usize, i64::from(edge.latency));
                for (path, onward) in row[to..].iter_mut().zip(&later[to - task - 1][to..]) {
                    *path = (onward + latency).max(*path);
                }
                tail = tail.max(latency + tails[to]);
            }
            for pool in pools.iter_mut() {
                tail = tail.max(pool.bound(None, |to| (to > task && row[to] >= 0).then(|| (row[to], tails[to]))));
            }
            tails[task] = tail;
        }
        let mut heads = vec![0; count];
        for task in 0..count {
            for pool in pools.iter_mut() {
                let window =
                    |from: usize| (from < task && paths[from][task] >= 0).then(|| (heads[from], paths[from][task]));
                heads[task] = pool.bound(None, window).max(heads[task]);
            }
            for edge in graph.successors(task) {
                heads[edge.to as usize] = heads[edge.to as usize].max(heads[task] + i64::from(edge.latency));
            }
        }
        Windows { heads, tails, paths }
    }

    pub fn bound(&self, pools: &mut [Pool]) -> i64 {
        let by_path = self.heads.iter().zip(&self.tails).map(|(head, tail)| head + tail);
        let by_units = pools.iter_mut().map(|pool| pool.bound(None, |task| Some((self.heads[task], self.tails[task]))));
        by_path.chain(by_units).max().unwrap_or(0)
    }
}
