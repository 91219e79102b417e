//! Faults of a kernel, as plain data.

use crate::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub const fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FindingKind {
    Race,
    Deadlock,
    FlagLeak,
    FlagOverflow,
    InvalidSync,
    OutOfBounds,
    Misaligned,
    UninitializedRead,
    AssertionFailed,
    RedundantSync,
    StaleCache,
}

impl FindingKind {
    /// The name in reports and JSON.
    pub const fn name(self) -> &'static str {
        match self {
            FindingKind::Race => "race",
            FindingKind::Deadlock => "deadlock",
            FindingKind::FlagLeak => "flag-leak",
            FindingKind::FlagOverflow => "flag-overflow",
            FindingKind::InvalidSync => "invalid-sync",
            FindingKind::OutOfBounds => "out-of-bounds",
            FindingKind::Misaligned => "misaligned",
            FindingKind::UninitializedRead => "uninitialized-read",
            FindingKind::AssertionFailed => "assertion-failed",
            FindingKind::RedundantSync => "redundant-sync",
            FindingKind::StaleCache => "stale-cache",
        }
    }

    /// The severity that a finding of this kind has unless there is reason to doubt it.
    pub const fn severity(self) -> Severity {
        match self {
            FindingKind::RedundantSync | FindingKind::StaleCache => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

/// One fault, however often the launch hit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    pub diagnostic: Diagnostic,
    pub count: u64,
}

impl Finding {
    pub fn new(kind: FindingKind, diagnostic: Diagnostic) -> Self {
        Finding { kind, severity: kind.severity(), diagnostic, count: 1 }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
