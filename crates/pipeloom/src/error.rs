//! Why a request could not be carried out.

use std::fmt;

use pipeloom_base as base;
use pipeloom_report::{diagnostic, json};

use crate::report::Warning;

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program, the launch, the machine or a tensor is wrong.
    BadInput,
    /// The input is valid, but pipeloom cannot model it.
    Unsupported,
    /// The work was stopped through its [`crate::Control`].
    Interrupted,
}

/// Input that is bad or cannot be modelled. It displays as rustc-style messages with their places.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) cause: base::Error,
    /// They came first, and may explain it: a misspelt key leaves the right one missing.
    pub(crate) warnings: Vec<Warning>,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self.cause.kind {
            base::ErrorKind::BadInput => ErrorKind::BadInput,
            base::ErrorKind::Unsupported => ErrorKind::Unsupported,
            base::ErrorKind::Interrupted => ErrorKind::Interrupted,
        }
    }

    /// The object that the command prints for `--json` when it fails.
    pub fn to_json(&self) -> String {
        json::error(&self.cause).to_string()
    }

    pub(crate) fn render(&self, color: bool) -> String {
        let warnings = self.warnings.iter().map(|warning| warning.render(color));
        warnings.chain([diagnostic::error(&self.cause, color)]).collect::<Vec<_>>().join("\n")
    }
}

#[doc(hidden)]
impl From<base::Error> for Error {
    fn from(cause: base::Error) -> Self {
        Error { cause, warnings: Vec::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(false).trim_end())
    }
}

impl std::error::Error for Error {}
