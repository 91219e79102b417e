//! What concerns the mini ISA alone.

use pipeloom_base::{Error, Result};

use crate::{Job, Lowered, Profiled, Ran, Report, Scheduled};

/// The settings for mini programs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {}

impl Options {
    /// The flag of some setting that is not at its default.
    pub(crate) fn first_set(&self) -> Option<&'static str> {
        None
    }
}

pub(crate) fn is_binary(_: &[u8]) -> bool {
    false
}

pub(crate) fn looks_like(_: &str) -> bool {
    false
}

pub(crate) fn schedule(_: &mut Job) -> Result<Scheduled> {
    Err(Error::unsupported("the mini ISA"))
}

pub(crate) fn run(_: &mut Job) -> Result<Ran> {
    Err(Error::unsupported("the mini ISA"))
}

pub(crate) fn check(_: &mut Job) -> Result<Report> {
    Err(Error::unsupported("the mini ISA"))
}

pub(crate) fn profile(_: &mut Job) -> Result<Profiled> {
    Err(Error::unsupported("the mini ISA"))
}

pub(crate) fn lower(_: &mut Job) -> Result<Lowered> {
    Err(Error::unsupported("the mini ISA"))
}
