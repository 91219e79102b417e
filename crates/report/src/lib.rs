//! Renders plain data for people and scripts: diagnostics, findings, profiles and timelines.
//!
//! This crate is internal to pipeloom and has no stable API.

pub mod diagnostic;
pub mod json;
pub mod profile;
mod snippet;
pub mod timeline;
