//! Tasks, resources and dependences in; start times out. Nothing here knows any syntax.
//!
//! This crate is internal to pipeloom and has no stable API.

mod graph;
mod list;
mod queues;

pub use graph::{Edge, Graph, Resources, Schedule, Task};
pub use list::{critical_path, list};
pub use queues::{Held, Policy, Queues, issue_order};
