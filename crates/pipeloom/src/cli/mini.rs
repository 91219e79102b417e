//! The flags and commands that concern the mini ISA alone.

use std::path::Path;

use clap::Args;

use super::output::Outcome;
use crate::{Error, Program, mini};

/// For every command that reads a program.
#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Reading {}

impl Reading {
    pub fn apply(&self, _: &mut mini::Options) {}
}

#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Scheduling {}

impl Scheduling {
    pub fn apply(&self, _: &mut mini::Options) {}
}

#[derive(Args)]
#[command(next_help_heading = "Mini ISA")]
pub(super) struct Lowering {}

impl Lowering {
    pub fn apply(&self, _: &mut mini::Options) {}
}

pub(super) fn assemble(_: &Program, output: Option<&Path>) -> Result<Outcome, Error> {
    Ok(Outcome::default().with_product(output, Vec::new()))
}

pub(super) fn disassemble(_: &Program, output: Option<&Path>) -> Result<Outcome, Error> {
    Ok(Outcome::default().with_product(output, Vec::new()))
}
