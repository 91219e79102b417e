//! Static dependences of an HIVM function, and the placement of its flags and barriers.
//!
//! Everything here reasons about all launches at once, and shares no analysis with the checker.
//!
//! This crate is internal to pipeloom and has no stable API.

mod analysis;
mod calls;
mod cross;
mod iteration;
mod place;
mod shared;
mod strip;

pub use analysis::{Access, Aliasing, Analysis};
pub use cross::repair_cross_core;
pub use place::{Options, Placed, place};
pub use shared::Shared;
pub use strip::strip;
