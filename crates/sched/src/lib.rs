//! Tasks, resources and dependences in; start times out. Nothing here knows any syntax.
//!
//! This crate is internal to pipeloom and has no stable API.

mod bounds;
mod branch;
mod graph;
mod interval;
mod list;
mod modulo;
mod pressure;
mod queues;
mod reservation;
mod search;

pub use bounds::{lower_bound, unit_bounds};
pub use graph::{Edge, Graph, Resources, Schedule, Task};
pub use interval::{least_interval, recurrence_interval, resource_interval};
pub use list::{critical_path, list};
pub use modulo::{Pipelining, modulo};
pub use pressure::{Operands, Pressure, list_within};
pub use queues::{Held, Policy, Queues, issue_order};
pub use reservation::gcd;
pub use search::{Solution, search};
