//! Bounds on the initiation interval of a loop: the cycles from the start of one iteration to the start of the next.

use crate::{Graph, Resources};

/// Recurrence bounds are found in steps of one part in this many, which is exact for distances up to 8.
const PARTS: i64 = 840;

/// The cycles of an iteration's work on the busiest class of unit, or on the issue slots.
pub fn resource_interval(graph: &Graph, resources: &Resources) -> f64 {
    let by_issue = resources.issue_width.map_or(0.0, |width| graph.len() as f64 / f64::from(width));
    let by_class = occupancies(graph, resources).map(|(work, units)| work.iter().sum::<u64>() as f64 / units as f64);
    by_class.fold(by_issue, f64::max)
}

/// The greatest latency per iteration of any cycle of dependences, rounded down by less than 1/840.
pub fn recurrence_interval(graph: &Graph) -> f64 {
    let total: i64 = graph.edges().iter().chain(graph.carried()).map(|edge| i64::from(edge.latency)).sum();
    let (mut low, mut high) = (0, total * PARTS + 1);
    while high - low > 1 {
        let middle = (low + high) / 2;
        if has_cycle_reaching(graph, middle) { low = middle } else { high = middle }
    }
    low as f64 / PARTS as f64
}

/// The shortest interval that [`crate::modulo`] may meet, given that a task keeps to one unit in every iteration.
pub fn least_interval(graph: &Graph, resources: &Resources) -> u64 {
    let packed = occupancies(graph, resources).map(|(mut work, units)| {
        work.sort_unstable_by(|a, b| b.cmp(a));
        // Some unit gets its share of the longest tasks.
        work.iter().zip(1u64..).map(|(shortest, count)| shortest * count.div_ceil(units)).max().unwrap_or(0)
    });
    let even = resource_interval(graph, resources).max(recurrence_interval(graph)).ceil() as u64;
    packed.fold(even.max(1), u64::max)
}

fn occupancies(graph: &Graph, resources: &Resources) -> impl Iterator<Item = (Vec<u64>, u64)> {
    resources.units.iter().zip(0..).map(|(&units, class)| {
        let members = graph.tasks().iter().filter(|task| task.class == class);
        (members.map(|task| task.occupancy.into()).collect(), units.into())
    })
}

/// Whether some cycle's latency per iteration is at least `interval / PARTS`.
fn has_cycle_reaching(graph: &Graph, interval: i64) -> bool {
    let mut starts = vec![0i128; graph.len()];
    // A path without a cycle settles one carried edge in each pass.
    (0..graph.carried().len().min(graph.len()) + 2).all(|_| {
        let mut changed = false;
        for edge in graph.edges().iter().chain(graph.carried()) {
            let weight =
                i128::from(edge.latency) * i128::from(PARTS) - i128::from(edge.distance) * i128::from(interval);
            // The low bits make a cycle of weight zero count as positive.
            let start = starts[edge.from as usize] + (weight << 32) + 1;
            if start > starts[edge.to as usize] {
                (starts[edge.to as usize], changed) = (start, true);
            }
        }
        changed
    })
}
