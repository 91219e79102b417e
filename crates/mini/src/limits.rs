//! The sizes beyond which a program is refused. `docs/mini-isa.md` lists them.

pub const LINES: usize = 8_000_000;
pub const NAME_LENGTH: usize = 100;
pub const LOOP_DEPTH: usize = 16;
pub const CORES: usize = 64;
/// Tile numbers, trip counts and every other number stay below this.
pub const NUMBER: i64 = 1 << 40;
pub const EXECUTED: u64 = 1_000_000_000_000;
/// Executed signals and waits, where a barrier counts once for each core.
pub const SYNCS: u64 = 1 << 20;
pub const UNORDERED_LINES: usize = 20_000;
/// Instructions that are timed one by one, because their loops never fall into a repeating pattern.
pub const TIMED: u64 = 20_000_000;
/// Instructions that `run` executes.
pub const RUN: u64 = 100_000_000;
/// Instructions that are followed in search of races, or listed with their cycles.
pub const TRACED: u64 = 16_000_000;
/// The tiles of all tensors in a run: 1 GiB.
pub const TILES: u64 = 1 << 20;
