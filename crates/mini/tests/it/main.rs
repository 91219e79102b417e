//! Seeded property tests. `MINI_SEEDS=5000` runs more cases of each.

mod brute_force;
mod generate;
mod judge;
mod schedules;
mod sets;
mod syntax;

fn seeds(default: u64) -> std::ops::Range<u64> {
    0..std::env::var("MINI_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(default)
}
