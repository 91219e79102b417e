//! Where and when something happened.

use pipeloom_base::{AccessKind, Pipe};
use pipeloom_ir::OpId;
use pipeloom_sim::{Context, CoreId, Trip};
use smallvec::SmallVec;

/// One execution of an op.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub op: OpId,
    pub core: CoreId,
    pub trips: SmallVec<[Trip; 2]>,
}

impl Site {
    pub fn of(at: &Context<'_>) -> Site {
        Site { op: at.op, core: at.core, trips: SmallVec::from_slice(at.trips) }
    }
}

/// An instruction's place in its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Epoch {
    /// The core's number within the group.
    pub slot: u32,
    pub pipe: Pipe,
    /// Counts the core's instructions in program order, from 1.
    pub position: u32,
}

/// One executed access, as the shadow memory remembers it.
#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    pub site: Site,
    pub epoch: Epoch,
    pub kind: AccessKind,
    pub operand: u8,
}

/// Whether the order of two accesses to the same byte matters.
pub(crate) fn conflicts(a: AccessKind, b: AccessKind) -> bool {
    a != b || a == AccessKind::Write
}
