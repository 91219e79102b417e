//! Spreads the intervals of each lane over tracks on which none overlap.

/// A lane, a start and an end.
pub(super) type Interval = (u32, f64, f64);

pub(super) struct Tracks {
    /// The track of each interval, in the order given.
    pub of: Vec<u32>,
    /// How many tracks each lane has. At least one.
    pub count: Vec<u32>,
}

/// Once a lane has `most` tracks, an interval goes where it overlaps least.
pub(super) fn pack(intervals: &[Interval], lanes: usize, most: usize) -> Tracks {
    let mut order: Vec<usize> = (0..intervals.len()).collect();
    order.sort_by(|&a, &b| intervals[a].1.total_cmp(&intervals[b].1));
    let (mut of, mut ends) = (vec![0; intervals.len()], vec![Vec::<f64>::new(); lanes]);
    for index in order {
        let (lane, start, end) = intervals[index];
        let ends = &mut ends[lane as usize];
        let track = match ends.iter().position(|&taken| taken <= start) {
            Some(free) => free,
            None if ends.len() < most => {
                ends.push(end);
                ends.len() - 1
            }
            None => (0..ends.len()).min_by(|&a, &b| ends[a].total_cmp(&ends[b])).unwrap_or(0),
        };
        ends[track] = ends[track].max(end);
        of[index] = track as u32;
    }
    Tracks { of, count: ends.iter().map(|ends| ends.len().max(1) as u32).collect() }
}
