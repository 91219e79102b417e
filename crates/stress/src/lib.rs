//! Random kernels, and a harness that holds the scheduler to the checker on them. A seed decides everything.
//!
//! This crate is internal to pipeloom and has no stable API.

mod generate;
mod trial;

pub use generate::{Generated, generate};
pub use trial::{Failure, Outcome, Stage, trial};
