//! What ran when, as plain data. Both languages produce it, and every view is drawn from it. Times are in cycles.

use crate::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    pub machine: String,
    /// `None` for a machine that counts only cycles.
    pub clock_mhz: Option<f64>,
    /// The length of the whole launch, which may go on after the last recorded slice.
    pub cycles: f64,
    pub lanes: Vec<Lane>,
    /// The texts that [`Slice::name`] indexes.
    pub names: Vec<String>,
    pub slices: Vec<Slice>,
    pub stalls: Vec<Stall>,
    pub arrows: Vec<Arrow>,
    pub memories: Vec<Occupancy>,
    /// What the reader should know, such as which blocks were left out.
    pub notes: Vec<String>,
}

/// One pipe or unit of one core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    /// For example `vector 0`. Lanes of one core are adjacent.
    pub core: String,
    /// For example `MTE2` or `DMA 1`.
    pub unit: String,
}

/// One executed instruction. Slices on a lane may overlap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub lane: u32,
    pub name: u32,
    pub start: f64,
    pub end: f64,
    pub span: Span,
    pub kind: SliceKind,
    pub critical: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SliceKind {
    Work,
    /// A set, a wait or a barrier.
    Sync,
}

/// A time in which a lane had an instruction to run and could not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall {
    pub lane: u32,
    pub start: f64,
    pub end: f64,
    pub cause: StallCause,
    /// The instruction that it waited for.
    pub waits_for: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StallCause {
    /// A flag from another pipe, or a data dependence.
    Dependence,
    Barrier,
    /// A flag from another core.
    CrossCore,
    /// The scalar unit had not issued the instruction yet.
    Issue,
    /// A busy unit, shared bandwidth or a bank.
    Resource,
}

/// From a set to its wait, or from a producer to its consumer. Both ends index [`Timeline::slices`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrow {
    pub from: u32,
    pub to: u32,
}

/// How full one memory is over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Occupancy {
    /// For example `vector 0 UB`.
    pub name: String,
    /// `bytes` or `registers`.
    pub unit: &'static str,
    pub capacity: u64,
    /// From each time on, the amount that holds live data.
    pub steps: Vec<(f64, u64)>,
}
