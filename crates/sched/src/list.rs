//! List scheduling: at each cycle, start the most urgent ready tasks that have a free unit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{Graph, Resources, Schedule};

/// Schedules in O(n log n). The task with the greater `priority` goes first; ties go to the earlier task, so a constant
/// priority gives source order. `priority` is called once for each task, when it becomes ready.
pub fn list<P: Ord>(graph: &Graph, resources: &Resources, mut priority: impl FnMut(usize) -> P) -> Schedule {
    let mut blockers = graph.predecessor_counts();
    // A task's release time until it starts, and its start from then on.
    let mut times = vec![0u64; graph.len()];
    let mut pending: BinaryHeap<Reverse<(u64, u32)>> =
        (0..graph.len()).filter(|&task| blockers[task] == 0).map(|task| Reverse((0, task as u32))).collect();
    let mut classes: Vec<Class<P>> = resources.units.iter().map(|&units| Class::new(units)).collect();
    let (mut now, mut issued) = (0, 0);
    loop {
        while let Some(&Reverse((release, task))) = pending.peek()
            && release <= now
        {
            pending.pop();
            classes[graph.tasks()[task as usize].class as usize].ready.push((priority(task as usize), Reverse(task)));
        }
        let startable = classes.iter_mut().filter(|class| class.next_start().is_some_and(|time| time <= now));
        let Some(class) = startable.max_by(|a, b| a.ready.peek().cmp(&b.ready.peek())) else {
            let releases = pending.peek().map(|&Reverse((release, _))| release);
            match classes.iter().filter_map(Class::next_start).chain(releases).min() {
                Some(next) => (now, issued) = (next, 0),
                None => return Schedule::new(graph, times),
            }
            continue;
        };
        let task = class.start(graph, now);
        times[task] = now;
        for edge in graph.successors(task) {
            let to = edge.to as usize;
            times[to] = times[to].max(now + u64::from(edge.latency));
            blockers[to] -= 1;
            if blockers[to] == 0 {
                pending.push(Reverse((times[to], edge.to)));
            }
        }
        issued += 1;
        if Some(issued) == resources.issue_width {
            (now, issued) = (now + 1, 0);
        }
    }
}

/// List scheduling that prefers the task with the longest path to the end.
pub fn critical_path(graph: &Graph, resources: &Resources) -> Schedule {
    let heights = graph.heights();
    list(graph, resources, |task| heights[task])
}

struct Class<P> {
    ready: BinaryHeap<(P, Reverse<u32>)>,
    free_at: BinaryHeap<Reverse<u64>>,
}

impl<P: Ord> Class<P> {
    fn new(units: u32) -> Self {
        Class { ready: BinaryHeap::new(), free_at: vec![Reverse(0); units.max(1) as usize].into() }
    }

    /// When a unit is free for the best ready task, if there is such a task.
    fn next_start(&self) -> Option<u64> {
        self.ready.peek().and(self.free_at.peek()).map(|free| free.0)
    }

    fn start(&mut self, graph: &Graph, now: u64) -> usize {
        let (_, Reverse(task)) = self.ready.pop().expect("a startable class has a ready task");
        let mut unit = self.free_at.peek_mut().expect("a class has a unit");
        unit.0 = now + u64::from(graph.tasks()[task as usize].occupancy);
        task as usize
    }
}
