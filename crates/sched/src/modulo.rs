//! Modulo scheduling: start times for one iteration such that a new iteration can start every `interval` cycles.
//!
//! Each task goes as near to its producers or its consumers as the reservation table allows, which keeps values
//! short-lived. The search then removes a few related tasks and places them again, many times, and keeps the changes
//! that place more tasks or shorten lifetimes.

use crate::reservation::{Place, Table};
use crate::{Edge, Graph, Resources};

/// Stands for "no path" and "no limit", far enough from overflow to be added to itself.
const FAR: i64 = i64::MAX / 8;

#[derive(Clone, Copy, Debug)]
pub struct Pipelining<'a> {
    pub graph: &'a Graph,
    pub resources: &'a Resources,
    /// The edges that carry a value, sorted by `from`. A value holds a register until its last reader is complete.
    pub flows: &'a [Edge],
    /// How many registers there are for those values.
    pub registers: u32,
}

/// The starts of one iteration, the first at 0, if `rounds` of search find any. Takes cubic time in the tasks.
pub fn modulo(problem: Pipelining, interval: u64, rounds: u64) -> Option<Vec<u64>> {
    let mut search = Search::new(problem, interval as i64)?;
    let count = problem.graph.len();
    search.place_all((0..count).collect());
    let mut cost = search.cost();
    let mut polish_left = 6 * count;
    for _ in 0..rounds {
        if cost.unplaced == 0 && cost.crowding == 0 {
            if polish_left == 0 {
                break;
            }
            polish_left -= 1;
        }
        cost = search.try_change(cost);
    }
    let starts: Vec<i64> = search.places.iter().map(|place| Some(place.as_ref()?.start)).collect::<Option<_>>()?;
    let first = starts.iter().copied().min().unwrap_or(0);
    Some(starts.iter().map(|start| (start - first) as u64).collect())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    unplaced: usize,
    /// The register cycles above what is easy to allocate.
    crowding: i64,
    /// The lifetimes plus the length of an iteration.
    spread: i64,
}

/// A task that is not placed, and the starts that the placed ones leave it.
struct Pending {
    task: usize,
    earliest: i64,
    latest: i64,
}

struct Search<'a> {
    problem: Pipelining<'a>,
    interval: i64,
    /// `lags[a][b]` is the least that `b` starts after `a` of the same iteration.
    lags: Vec<Vec<i64>>,
    producers: Vec<Vec<usize>>,
    consumers: Vec<Vec<usize>>,
    neighbours: Vec<Vec<usize>>,
    table: Table,
    places: Vec<Option<Place>>,
    random: fastrand::Rng,
}

impl<'a> Search<'a> {
    fn new(problem: Pipelining<'a>, interval: i64) -> Option<Self> {
        let (graph, count) = (problem.graph, problem.graph.len());
        let lags = lags(graph, interval);
        let fits = |task: usize| lags[task][task] <= 0 && i64::from(graph.tasks()[task].occupancy) <= interval;
        if !(0..count).all(fits) {
            return None;
        }
        let [mut producers, mut consumers, mut neighbours] = std::array::from_fn(|_| vec![Vec::new(); count]);
        for flow in problem.flows.iter().filter(|flow| flow.from != flow.to) {
            producers[flow.to as usize].push(flow.from as usize);
            consumers[flow.from as usize].push(flow.to as usize);
        }
        for edge in graph.edges().iter().chain(graph.carried()) {
            neighbours[edge.to as usize].push(edge.from as usize);
            neighbours[edge.from as usize].push(edge.to as usize);
        }
        let (table, places) = (Table::new(graph, problem.resources, interval), vec![None; count]);
        let random = fastrand::Rng::with_seed(1);
        Some(Search { problem, interval, lags, producers, consumers, neighbours, table, places, random })
    }

    /// Places some tasks anew, and undoes that if it is worse.
    fn try_change(&mut self, before: Cost) -> Cost {
        let chosen = self.choose_related();
        let old: Vec<Option<Place>> = chosen.iter().map(|&task| self.lift(task)).collect();
        self.place_all(chosen.clone());
        let after = self.cost();
        // While tasks are missing, any change that places as many is a way out of a dead end.
        if after <= before || (after.unplaced == before.unplaced && after.unplaced > 0) {
            return after;
        }
        for &task in &chosen {
            self.lift(task);
        }
        for (&task, place) in chosen.iter().zip(old) {
            self.put(task, place);
        }
        before
    }

    /// A connected group of tasks, around an unplaced one if there is any, and some that compete for their units.
    fn choose_related(&mut self) -> Vec<usize> {
        let (tasks, count) = (self.problem.graph.tasks(), self.places.len());
        let start = self.random.usize(..count);
        let mut chosen =
            vec![(start..count).chain(0..start).find(|&task| self.places[task].is_none()).unwrap_or(start)];
        let most = if self.random.usize(..16) == 0 { 3 * count } else { 14 };
        for _ in 0..self.random.usize(..most) {
            let member = chosen[self.random.usize(..chosen.len())];
            let next = if self.random.usize(..4) == 0 {
                let start = self.random.usize(..count);
                (start..count).chain(0..start).find(|&task| tasks[task].class == tasks[member].class)
            } else {
                self.random.choice(&self.neighbours[member]).copied()
            };
            chosen.extend(next.filter(|task| !chosen.contains(task)));
        }
        chosen
    }

    fn place_all(&mut self, tasks: Vec<usize>) {
        let mut pending: Vec<Pending> =
            tasks.iter().map(|&task| Pending { task, earliest: -FAR, latest: FAR }).collect();
        for placed in 0..self.places.len() {
            self.narrow(&mut pending, placed);
        }
        while let Some(next) = (0..pending.len()).min_by_key(|&index| self.freedom(&pending[index])) {
            let next = pending.swap_remove(next);
            let place = self.find_place(&next);
            self.put(next.task, place);
            self.narrow(&mut pending, next.task);
        }
    }

    fn narrow(&self, pending: &mut [Pending], placed: usize) {
        let Some(Place { start, .. }) = self.places[placed] else { return };
        for other in pending {
            other.earliest = other.earliest.max(start + self.lags[placed][other.task]);
            other.latest = other.latest.min(start - self.lags[other.task][placed]);
        }
    }

    /// The task with the least goes first: one that is boxed in, then one beside a placed task or on a tight cycle.
    fn freedom(&mut self, pending: &Pending) -> i64 {
        let (task, window) = (pending.task, pending.latest - pending.earliest);
        let noise = self.random.i64(0..=self.interval / 2);
        if window < self.interval {
            return window + noise;
        }
        let is_attached = self.placed_among(&self.producers[task]) + self.placed_among(&self.consumers[task]) > 0;
        self.interval * if is_attached { 1 } else { 3 } + self.interval.min(-self.lags[task][task]) + noise
    }

    fn placed_among(&self, tasks: &[usize]) -> usize {
        tasks.iter().filter(|&&task| self.places[task].is_some()).count()
    }

    fn find_place(&mut self, &Pending { task, earliest, latest }: &Pending) -> Option<Place> {
        if earliest > latest {
            return None;
        }
        let (inputs, outputs) = (self.placed_among(&self.producers[task]), self.placed_among(&self.consumers[task]));
        let slip = if self.random.usize(..4) == 0 { self.random.i64(0..self.interval) } else { 0 };
        let (wanted, onward, back) = if inputs + outputs == 0 {
            let middle = self.span().map_or(0, |(first, last)| self.random.i64(first..=last));
            (middle + slip, latest, earliest)
        } else if outputs == 0 || (inputs > 0 && self.random.usize(..=inputs) > 0) {
            (earliest + slip, latest, earliest)
        } else {
            (latest - slip, earliest, latest)
        };
        let (wanted, task) = (wanted.clamp(earliest, latest), self.problem.graph.tasks()[task]);
        self.table.find(task, wanted, onward).or_else(|| self.table.find(task, wanted, back))
    }

    fn put(&mut self, task: usize, place: Option<Place>) {
        self.places[task] = place.inspect(|&place| self.table.insert(self.problem.graph.tasks()[task], place));
    }

    fn lift(&mut self, task: usize) -> Option<Place> {
        self.places[task].take().inspect(|&place| self.table.remove(self.problem.graph.tasks()[task], place))
    }

    /// The first and the last start.
    fn span(&self) -> Option<(i64, i64)> {
        self.places.iter().flatten().map(|place| (place.start, place.start)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    fn cost(&self) -> Cost {
        let held_for = |flow: &Edge| {
            let (from, to) = (self.places[flow.from as usize]?, self.places[flow.to as usize]?);
            let reading = i64::from(self.problem.graph.tasks()[flow.to as usize].latency);
            Some(to.start + i64::from(flow.distance) * self.interval + reading - from.start)
        };
        let values = self.problem.flows.chunk_by(|a, b| a.from == b.from);
        let lifetimes: i64 = values.filter_map(|flows| flows.iter().filter_map(held_for).max()).sum();
        Cost {
            unplaced: self.places.iter().filter(|place| place.is_none()).count(),
            crowding: (lifetimes - self.interval * i64::from(self.problem.registers) * 3 / 4).max(0),
            spread: lifetimes + self.span().map_or(0, |(first, last)| last - first),
        }
    }
}

/// The longest paths between all tasks, where an edge is shorter by one interval for each iteration that it spans.
fn lags(graph: &Graph, interval: i64) -> Vec<Vec<i64>> {
    let mut lags = vec![vec![-FAR; graph.len()]; graph.len()];
    for edge in graph.edges().iter().chain(graph.carried()) {
        let lag = &mut lags[edge.from as usize][edge.to as usize];
        *lag = (i64::from(edge.latency) - i64::from(edge.distance) * interval).max(*lag);
    }
    for via in 0..graph.len() {
        let onward = lags[via].clone();
        if onward[via] > 0 {
            break;
        }
        for row in lags.iter_mut().filter(|row| row[via] > -FAR / 2) {
            let first = row[via];
            for (lag, second) in row.iter_mut().zip(&onward) {
                *lag = (first + second).max(*lag);
            }
        }
    }
    lags
}
