//! Static dependences of an HIVM function, and the placement of its flags and barriers.
//!
//! Everything here reasons about all launches at once, and shares no analysis with the checker.
//!
//! This crate is internal to pipeloom and has no stable API.
#![allow(dead_code, unused_imports)]

mod analysis;
mod calls;
mod iteration;
mod shared;
mod strip;

pub use analysis::{Access, Aliasing, Analysis};
pub use shared::Shared;
pub use strip::strip;
