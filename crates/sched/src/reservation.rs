//! The modulo reservation table: which phases of the interval each unit has given away.

use crate::{Graph, Resources, Task};

/// A task's start and its unit within its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub start: i64,
    pub unit: usize,
}

pub(crate) struct Table {
    interval: i64,
    classes: Vec<Class>,
    issue_width: Option<usize>,
    issue_phases: Vec<i64>,
}

struct Class {
    /// For each unit, the phase and occupancy of its tasks, ascending.
    units: Vec<Vec<(i64, i64)>>,
    /// The idle cycles that are not yet lost in gaps which no task can fill.
    spare: i64,
    shortest: i64,
    /// Every occupancy is a multiple of this.
    grain: i64,
}

/// The idle cycles on both sides of a task. A negative count is an overlap.
struct Gaps {
    before: i64,
    after: i64,
    /// The occupancies of the two neighbours.
    neighbours: (i64, i64),
}

impl Table {
    pub fn new(graph: &Graph, resources: &Resources, interval: i64) -> Table {
        let class = |&units: &u32| Class {
            units: vec![vec![]; units as usize],
            spare: interval * i64::from(units),
            shortest: i64::MAX,
            grain: 0,
        };
        let mut classes: Vec<Class> = resources.units.iter().map(class).collect();
        for task in graph.tasks() {
            let (class, occupancy) = (&mut classes[task.class as usize], i64::from(task.occupancy));
            class.spare -= occupancy;
            class.shortest = class.shortest.min(occupancy);
            class.grain = gcd(class.grain, occupancy);
        }
        Table {
            interval,
            classes,
            issue_width: resources.issue_width.map(|width| width as usize),
            issue_phases: vec![],
        }
    }

    /// The free place nearest to `from`, on the way to `to`, that leaves room for the rest of the class.
    pub fn find(&self, task: Task, from: i64, to: i64) -> Option<Place> {
        let class = &self.classes[task.class as usize];
        let first_idle = class.units.iter().position(Vec::is_empty);
        let mut reach = (to - from).abs().min(self.interval - 1);
        let direction = if to < from { -1 } else { 1 };
        let mut best = None;
        for unit in (0..class.units.len()).filter(|&unit| !class.units[unit].is_empty() || Some(unit) == first_idle) {
            let mut distance = 0;
            while distance <= reach {
                let place = Place { start: from + direction * distance, unit };
                match self.distance_to_retry(task, place, direction) {
                    Some(step) => distance += step,
                    None => (best, reach) = (Some(place), distance - 1),
                }
            }
        }
        best
    }

    pub fn insert(&mut self, task: Task, place: Place) {
        let phase = place.start.rem_euclid(self.interval);
        let lost = self.loss(task, self.gaps(task, place).as_ref());
        let class = &mut self.classes[task.class as usize];
        class.spare -= lost;
        let slots = &mut class.units[place.unit];
        slots.insert(slots.partition_point(|slot| slot.0 < phase), (phase, task.occupancy.into()));
        self.issue_phases.extend(self.issue_width.map(|_| phase));
    }

    pub fn remove(&mut self, task: Task, place: Place) {
        let phase = place.start.rem_euclid(self.interval);
        self.classes[task.class as usize].units[place.unit].retain(|slot| slot.0 != phase);
        self.classes[task.class as usize].spare += self.loss(task, self.gaps(task, place).as_ref());
        if let Some(at) = self.issue_phases.iter().position(|&other| other == phase) {
            self.issue_phases.swap_remove(at);
        }
    }

    /// How far to move on from a place, or `None` if the task fits there.
    fn distance_to_retry(&self, task: Task, place: Place, direction: i64) -> Option<i64> {
        let (class, occupancy) = (&self.classes[task.class as usize], i64::from(task.occupancy));
        if let Some(gaps) = self.gaps(task, place) {
            let (behind, ahead, obstacle) = match direction {
                1 => (gaps.before, gaps.after, gaps.neighbours.1),
                _ => (gaps.after, gaps.before, gaps.neighbours.0),
            };
            if ahead < 0 {
                return Some(ahead + occupancy + obstacle);
            }
            if behind < 0 {
                return Some(-behind);
            }
            if self.loss(task, Some(&gaps)) > class.spare {
                let clean = ((behind / class.grain + 1) * class.grain).max(class.shortest) - behind;
                let only_ahead = class.waste(behind) == 0 && ahead < class.shortest;
                return Some(if only_ahead { ahead } else { clean.min(ahead) }.max(1));
            }
        }
        let phase = place.start.rem_euclid(self.interval);
        let issued = self.issue_phases.iter().filter(|&&other| other == phase).count();
        (Some(issued) == self.issue_width).then_some(1)
    }

    /// `None` on an idle unit.
    fn gaps(&self, task: Task, place: Place) -> Option<Gaps> {
        let slots = &self.classes[task.class as usize].units[place.unit];
        let (&first, &last) = (slots.first()?, slots.last()?);
        let phase = place.start.rem_euclid(self.interval);
        let at = slots.partition_point(|slot| slot.0 <= phase);
        let previous = if at == 0 { (last.0 - self.interval, last.1) } else { slots[at - 1] };
        let next = slots.get(at).copied().unwrap_or((first.0 + self.interval, first.1));
        let (before, after) = (phase - previous.0 - previous.1, next.0 - phase - i64::from(task.occupancy));
        Some(Gaps { before, after, neighbours: (previous.1, next.1) })
    }

    /// The idle cycles that become useless when a task splits a gap.
    fn loss(&self, task: Task, gaps: Option<&Gaps>) -> i64 {
        let (class, occupancy) = (&self.classes[task.class as usize], i64::from(task.occupancy));
        match gaps {
            Some(&Gaps { before, after, .. }) => {
                class.waste(before) + class.waste(after) - class.waste(before + occupancy + after)
            }
            None => class.waste(self.interval - occupancy),
        }
    }
}

impl Class {
    fn waste(&self, gap: i64) -> i64 {
        if gap < self.shortest { gap } else { gap % self.grain }
    }
}

/// The greatest common divisor, never negative. That of 0 and 0 is 0.
pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
