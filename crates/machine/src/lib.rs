//! Hardware as data: the built-in machine files, and the reader for a user's own.
//!
//! This crate is internal to pipeloom and has no stable API.

mod ascend;
mod catalog;
pub mod costs;
mod reader;
mod settings;

use std::sync::Arc;

use pipeloom_base::{Diagnostic, Error, Result, Source};

pub use ascend::{Ascend, Generation};
pub use catalog::builtin_names;
pub use costs::Costs;
use reader::Reader;
use settings::Settings;

/// The hardware that a program runs on.
#[derive(Clone, Debug, PartialEq)]
pub enum Machine {
    Ascend(Box<Ascend>),
}

impl Machine {
    pub fn name(&self) -> &str {
        match self {
            Machine::Ascend(ascend) => &ascend.name,
        }
    }

    /// The machine, provided that it runs HIVM.
    pub fn into_ascend(self) -> Result<Ascend> {
        match self {
            Machine::Ascend(ascend) => Ok(*ascend),
        }
    }
}

/// A machine file, read together with its base.
#[derive(Clone, Debug)]
pub struct Description {
    pub machine: Machine,
    /// One line for a list of machines.
    pub summary: String,
    /// About keys that mean nothing. Their spans point into the file.
    pub warnings: Vec<Diagnostic>,
    settings: Settings,
}

impl Description {
    /// A built-in machine, by its own name or by one of the vendor's names for the device.
    pub fn builtin(name: &str) -> Result<Description> {
        parse(&catalog::source(name)?)
    }

    /// A machine file with every value spelled out and no base.
    pub fn to_toml(&self) -> String {
        self.settings.to_toml()
    }
}

/// A built-in machine, by its own name or by one of the vendor's names for the device.
pub fn builtin(name: &str) -> Result<Machine> {
    Ok(Description::builtin(name)?.machine)
}

/// Reads a machine file.
pub fn parse(source: &Arc<Source>) -> Result<Description> {
    read(source).map_err(|error: Error| error.in_source(source))
}

fn read(source: &Source) -> Result<Description> {
    let mut settings = Settings::load(source)?;
    let mut reader = Reader::new(&settings);
    let summary = reader.text_or("summary", "");
    let machine = match reader.choice("isa", &["ascend"]) {
        Some("ascend") => Machine::Ascend(Box::new(Ascend::read(&mut reader))),
        _ => return Err(reader.into_error()),
    };
    let unknown = reader.finish()?;
    settings.retain(|key| unknown.iter().all(|(unknown, _)| unknown != key));
    Ok(Description { machine, summary, warnings: unknown.into_iter().map(|(_, warning)| warning).collect(), settings })
}
