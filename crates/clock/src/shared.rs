//! A unit that all cores share, and that serves one request at a time.
//!
//! Blocks are simulated in turns, so requests arrive only roughly in order of time. A queue would make an early
//! request wait for a later one. Instead, time is cut into buckets, and a request takes what is left of each from its
//! own on.

use std::ops::Range;

/// How many buckets are remembered. It is far more than blocks drift apart.
const BUCKETS: u64 = 1 << 13;
const LEAST_BUCKET_CYCLES: f64 = 256.0;

#[derive(Clone, Copy, Default)]
struct Bucket {
    number: u64,
    used: f64,
}

pub(crate) struct SharedUnit {
    bucket_cycles: f64,
    /// How many cores each simulated one stands for.
    crowd: f64,
    ring: Vec<Bucket>,
    /// Buckets that are known to be full, so that a long backlog is not walked again.
    full: Range<u64>,
    pub busy_cycles: f64,
}

impl SharedUnit {
    /// `typical` is the service time of a large request.
    pub fn new(typical: f64, crowd: f64) -> Self {
        let bucket_cycles = LEAST_BUCKET_CYCLES.max(typical * crowd);
        SharedUnit { bucket_cycles, crowd, ring: Vec::new(), full: 0..0, busy_cycles: 0.0 }
    }

    /// Books `service` cycles from `time` on, and gives the time for which the request waits for others.
    pub fn wait(&mut self, time: f64, service: f64) -> f64 {
        let (width, booked) = (self.bucket_cycles, service * self.crowd);
        self.busy_cycles += booked;
        let own = (time / width) as u64;
        let (first, mut number) = if self.full.contains(&own) { (self.full.start, self.full.end) } else { (own, own) };
        let mut left = booked;
        for _ in 0..BUCKETS {
            let bucket = self.bucket(number);
            left -= width - bucket.used;
            bucket.used = width + left.min(0.0);
            if left <= 0.0 {
                break;
            }
            number = number.saturating_add(1);
        }
        if number > first {
            self.full = first..number;
        }
        let end = (number as f64 + 1.0) * width + left;
        (end - booked - time).max(0.0)
    }

    fn bucket(&mut self, number: u64) -> &mut Bucket {
        let index = (number % BUCKETS) as usize;
        if index >= self.ring.len() {
            self.ring.resize(index + 1, Bucket::default());
        }
        let bucket = &mut self.ring[index];
        if bucket.number != number {
            *bucket = Bucket { number, used: 0.0 };
        }
        bucket
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_at_one_time_queue_up() {
        let mut unit = SharedUnit::new(100.0, 1.0);
        for earlier in 0..20_000 {
            assert_eq!(unit.wait(0.0, 100.0), f64::from(earlier) * 100.0);
        }
    }

    #[test]
    fn an_early_request_does_not_wait_for_a_later_one() {
        let mut unit = SharedUnit::new(100.0, 1.0);
        assert_eq!([unit.wait(5120.0, 1000.0), unit.wait(0.0, 1000.0)], [0.0, 0.0]);
        assert_eq!(unit.wait(5120.0, 10.0), 1000.0);
    }
}
