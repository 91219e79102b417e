//! Spreads the intervals of each lane over tracks on which none overlap.

/// A lane, a start and an end.
pub(super) type Interval = (u32, f64, f64);

pub(super) struct Tracks {
    /// The track of each interval, in the order given.
    pub of: Vec<u32>,
    /// For each interval, the tracks of the unbroken run of overlaps that it is in. 1 for one that stands alone.
    pub depth: Vec<u32>,
    /// How many tracks each lane has. At least one.
    pub count: Vec<u32>,
}

/// Once a lane has `most` tracks, an interval goes where it overlaps least.
pub(super) fn pack(intervals: &[Interval], lanes: usize, most: usize) -> Tracks {
    let mut order: Vec<usize> = (0..intervals.len()).collect();
    order.sort_by(|&a, &b| intervals[a].0.cmp(&intervals[b].0).then(intervals[a].1.total_cmp(&intervals[b].1)));
    let mut tracks = Tracks { of: vec![0; order.len()], depth: vec![1; order.len()], count: vec![1; lanes] };
    let mut rest = &order[..];
    while let Some(&first) = rest.first() {
        let (lane, mut ends, mut length) = (intervals[first].0, Vec::new(), 0);
        for &index in rest {
            let (its_lane, start, end) = intervals[index];
            if length > 0 && (its_lane != lane || ends.iter().all(|&taken| taken <= start)) {
                break;
            }
            tracks.of[index] = take_track(&mut ends, start, end, most) as u32;
            length += 1;
        }
        rest[..length].iter().for_each(|&index| tracks.depth[index] = ends.len() as u32);
        tracks.count[lane as usize] = tracks.count[lane as usize].max(ends.len() as u32);
        rest = &rest[length..];
    }
    tracks
}

fn take_track(ends: &mut Vec<f64>, start: f64, end: f64, most: usize) -> usize {
    let track = match ends.iter().position(|&taken| taken <= start) {
        Some(free) => free,
        None if ends.len() < most => {
            ends.push(end);
            ends.len() - 1
        }
        None => (0..ends.len()).min_by(|&a, &b| ends[a].total_cmp(&ends[b])).unwrap_or(0),
    };
    ends[track] = ends[track].max(end);
    track
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_overlaps_are_stacked() {
        let tracks = super::pack(&[(0, 3.0, 6.0), (0, 0.0, 4.0), (1, 0.0, 9.0), (0, 5.0, 7.0), (0, 7.0, 8.0)], 3, 4);
        assert_eq!((tracks.of, tracks.depth, tracks.count), (vec![1, 0, 0, 0, 0], vec![2, 2, 1, 2, 1], vec![2, 1, 1]));
    }
}
