//! The settings for mini programs.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use pipeloom_mini::schedule::{self, Ready};

use crate::{Error, Program};

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// How [`crate::schedule`] orders a mini program.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Strategy {
    /// List scheduling in source order. Like the next two, it unrolls loops and keeps the registers and the loads.
    Fifo,
    /// List scheduling by the longest chain to the end.
    CriticalPath,
    /// List scheduling by a function of your own; see [`Strategy::priority`].
    Priority(Priority),
    /// Unrolls each innermost loop a few times, and schedules its body.
    Unroll,
    /// Software-pipelines each innermost loop.
    Modulo,
    /// All heuristics and a bounded search. The result is the same on every run.
    #[default]
    Best,
    /// As `Best`, and searches on until it has a proof or [`Options::time_limit`] is over.
    Exact,
}

/// A priority function.
#[derive(Clone)]
pub struct Priority(schedule::Priority);

impl Strategy {
    pub(crate) const BUILT_IN: [Strategy; 6] =
        [Strategy::Fifo, Strategy::CriticalPath, Strategy::Unroll, Strategy::Modulo, Strategy::Best, Strategy::Exact];

    /// Of the instructions that can issue, the one with the greatest value goes first. Ties go by source order. The
    /// function is called once for each instruction.
    pub fn priority(function: impl Fn(&Ready) -> i64 + Send + Sync + 'static) -> Strategy {
        Strategy::Priority(Priority(Arc::new(function)))
    }

    pub(crate) const fn name(&self) -> &'static str {
        match self {
            Strategy::Fifo => "fifo",
            Strategy::CriticalPath => "critical-path",
            Strategy::Priority(_) => "priority",
            Strategy::Unroll => "unroll",
            Strategy::Modulo => "modulo",
            Strategy::Best => "best",
            Strategy::Exact => "exact",
        }
    }
}

/// Reads a name as `--strategy` does.
impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Strategy, Error> {
        Strategy::BUILT_IN.into_iter().find(|strategy| strategy.name() == name).ok_or_else(|| {
            let known = Strategy::BUILT_IN.map(|strategy| strategy.name()).join("`, `");
            pipeloom_base::Error::bad_input(format!("there is no strategy `{name}`"))
                .help(format!("they are `{known}`"))
                .into()
        })
    }
}

impl fmt::Debug for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Priority")
    }
}

/// The settings for mini programs. Start from the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The lines are a set: each register is written once, and its readers wait for that wherever it stands.
    pub unordered: bool,
    /// For [`crate::schedule`].
    pub strategy: Strategy,
    /// Also reports what every built-in strategy reaches.
    pub compare: bool,
    /// For [`Strategy::Exact`], in place of 10 seconds.
    pub time_limit: Option<Duration>,
    /// Forbids renaming, and so also the reuse of tiles.
    pub keep_registers: bool,
    /// Executes every load, even of a tile that could have stayed in a register.
    pub keep_loads: bool,
    /// Divides the program among this many cores at most. 0 counts as 1.
    pub cores: usize,
    /// [`crate::run`] also runs this program on the same data, and compares the memory that the two leave.
    pub against: Option<Program>,
    /// [`crate::lower`] stops before the intrinsics.
    pub to_hivm: bool,
}

impl Options {
    /// The flag of some setting that is not at its default.
    pub(crate) fn first_set(&self) -> Option<&'static str> {
        let settings = [
            (self.unordered, "--unordered"),
            (!matches!(self.strategy, Strategy::Best), "--strategy"),
            (self.compare, "--compare"),
            (self.time_limit.is_some(), "--time-limit"),
            (self.keep_registers, "--keep-registers"),
            (self.keep_loads, "--keep-loads"),
            (self.cores > 0, "--cores"),
            (self.against.is_some(), "--against"),
            (self.to_hivm, "--to hivm"),
        ];
        settings.into_iter().find(|setting| setting.0).map(|setting| setting.1)
    }

    pub(super) fn for_strategy(&self, strategy: &Strategy) -> schedule::Options {
        let strategy = match strategy {
            Strategy::Fifo => schedule::Strategy::Fifo,
            Strategy::CriticalPath => schedule::Strategy::CriticalPath,
            Strategy::Priority(priority) => schedule::Strategy::Priority(priority.0.clone()),
            Strategy::Unroll => schedule::Strategy::Unroll,
            Strategy::Modulo => schedule::Strategy::Modulo,
            Strategy::Best => schedule::Strategy::Best,
            Strategy::Exact => schedule::Strategy::Exact(self.time_limit.unwrap_or(TIME_LIMIT)),
        };
        schedule::Options {
            strategy,
            keep_registers: self.keep_registers,
            keep_loads: self.keep_loads,
            cores: self.cores,
        }
    }
}
