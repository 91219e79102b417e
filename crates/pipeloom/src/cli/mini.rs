//! The flags and commands that concern the mini ISA alone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};

use super::output::Outcome;
use crate::mini::{self, Strategy};
use crate::{Error, Program};

/// For every command that reads a program.
#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Reading {
    /// The lines are a set: each register is written once, and its readers wait for it wherever it stands
    #[arg(long)]
    unordered: bool,
}

impl Reading {
    pub fn apply(&self, options: &mut mini::Options) {
        options.unordered = self.unordered;
    }
}

#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Scheduling {
    /// How to order the instructions [default: best]
    #[arg(long, value_name = "NAME", value_parser = strategy())]
    strategy: Option<Strategy>,
    /// Also show what every other strategy reaches
    #[arg(long)]
    compare: bool,
    /// After this long, `exact` gives the best that it has found, and the gap [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Do not rename registers
    #[arg(long)]
    keep_registers: bool,
    /// Execute every load, even of a tile that could stay in a register
    #[arg(long)]
    keep_loads: bool,
    /// Divide the program among up to N cores
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=pipeloom_mini::limits::CORES as i64))]
    cores: Option<u8>,
}

impl Scheduling {
    pub fn apply(&self, options: &mut mini::Options) {
        (options.strategy, options.time_limit) = (self.strategy.clone().unwrap_or_default(), self.time_limit);
        (options.compare, options.keep_registers, options.keep_loads) =
            (self.compare, self.keep_registers, self.keep_loads);
        options.cores = self.cores.map_or(0, usize::from);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Running {
    /// Also run this program on the same data, and compare the memory that the two leave
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
}

impl Running {
    pub fn apply(&self, options: &mut mini::Options) -> Result<(), Error> {
        options.against = self.against.as_ref().map(Program::read).transpose()?;
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Lowering {
    /// How far to take a mini program
    #[arg(long, value_name = "FORM", default_value = "intrinsics")]
    to: Form,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Form {
    Hivm,
    Intrinsics,
}

impl Lowering {
    pub fn apply(&self, options: &mut mini::Options) {
        options.to_hivm = self.to == Form::Hivm;
    }
}

pub(super) fn assemble(program: &Program, output: Option<&Path>) -> Result<Outcome, Error> {
    let assembled = mini::assemble(program)?;
    let listed = || assembled.words.iter().map(|word| format!("{word:#010x}\n")).collect::<String>().into_bytes();
    Ok(Outcome::default().with_product(output, if output.is_some() { assembled.file } else { listed() }))
}

pub(super) fn disassemble(program: &Program, output: Option<&Path>) -> Result<Outcome, Error> {
    Ok(Outcome::default().with_product(output, mini::disassemble(program)?.into_bytes()))
}

fn strategy() -> impl TypedValueParser<Value = Strategy> {
    PossibleValuesParser::new(Strategy::BUILT_IN.map(|strategy| strategy.name()))
        .try_map(|name| name.parse::<Strategy>())
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, such as `2` or `0.5`")
}
