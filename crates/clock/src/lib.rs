//! Estimates how long a launch takes on an Ascend chip, and says where the time goes.
//!
//! The simulator delivers every instruction after all that it waits for, so one pass can give each its start time.
//! `cost` says what an instruction takes alone, `pipes` and `timer` order it within its core, `shared` and `memory`
//! add the waits for what all cores share, and `explain` keeps the books for a profile.
//!
//! This crate is internal to pipeloom and has no stable API.

mod bounds;
mod chip;
mod cost;
mod driver;
mod explain;
mod memory;
mod pipes;
mod shared;
mod timer;

use pipeloom_base::profile::Profile;
use pipeloom_base::timeline::Timeline;
use pipeloom_base::{Control, Result};
use pipeloom_sim::{DEFAULT_MAX_STEPS, Kernel, Launch};

pub use chip::is_hang;
pub use cost::{OpCost, bank_cycles, op_cost};
use driver::{Driver, Sample};
use explain::Detail;

#[derive(Clone, Debug)]
pub struct Options {
    /// The most instructions, scalar ones included, that one core may execute in one block.
    pub max_steps: u64,
    pub control: Control,
}

impl Default for Options {
    fn default() -> Self {
        Options { max_steps: DEFAULT_MAX_STEPS, control: Control::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub cycles: f64,
    /// What no order, placement or synchronisation of the same work can beat.
    pub lower_bound: f64,
    /// The part of both that passes before the first instruction.
    pub launch_cycles: f64,
    /// The pipe instructions that were timed, which is a measure of the effort.
    pub instructions: u64,
}

pub fn estimate(kernel: &Kernel<'_>, launch: &Launch, options: &Options) -> Result<Estimate> {
    Driver { kernel, launch, options }.estimate(Sample::whole(kernel, launch))
}

/// Times only as many blocks as take about `instructions`, and at least one, and scales the result to the launch.
pub fn estimate_sample(kernel: &Kernel<'_>, launch: &Launch, options: &Options, instructions: u64) -> Result<Estimate> {
    let driver = Driver { kernel, launch, options };
    if kernel.is_coupled() || launch.blocks <= Sample::ALWAYS_WHOLE {
        return estimate(kernel, launch, options);
    }
    let first = driver.estimate(Sample::of(kernel, launch, 1))?;
    match instructions / first.instructions.max(1) {
        0 | 1 => Ok(first),
        blocks => {
            let estimate = driver.estimate(Sample::of(kernel, launch, blocks))?;
            Ok(Estimate { instructions: estimate.instructions + first.instructions, ..estimate })
        }
    }
}

pub fn profile(kernel: &Kernel<'_>, launch: &Launch, options: &Options) -> Result<Profile> {
    let chip = Driver { kernel, launch, options }.time(Sample::whole(kernel, launch), Detail::Profile)?;
    Ok(explain::summarize(chip).0)
}

/// The instructions of a timeline that is enough for a chart in a terminal.
pub const SHORT_TIMELINE: usize = 20_000;
/// As many as a browser draws without delay.
pub const LONG_TIMELINE: usize = 250_000;

/// The timeline shows the first `instructions` of the cores on which the launch ends, where the critical path is.
pub fn profile_with_timeline(
    kernel: &Kernel<'_>,
    launch: &Launch,
    options: &Options,
    instructions: usize,
) -> Result<(Profile, Timeline)> {
    let (driver, whole) = (Driver { kernel, launch, options }, Sample::whole(kernel, launch));
    let slot = if whole.slots > 1 { driver.time(whole, Detail::None)?.last_slot() } else { 0 };
    Ok(explain::summarize(driver.time(whole, Detail::Timeline { slot, instructions })?))
}
