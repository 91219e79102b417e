//! Failures of pipeloom or its input. A fault in a well-formed kernel is a [`crate::Finding`] instead.

use std::fmt;
use std::sync::Arc;

use crate::{Source, Span};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A remark on a place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// One rustc-style message. The first label is the primary one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub labels: Vec<Label>,
    pub notes: Vec<String>,
    pub helps: Vec<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), ..Diagnostic::default() }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.helps.push(text.into());
        self
    }
}

/// Why the work stopped, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Bad input or usage (exit 2).
    BadInput,
    /// Valid input that pipeloom cannot model (exit 3).
    Unsupported,
    /// Cancelled through a [`crate::Control`].
    Interrupted,
}

/// One or more diagnostics of one kind.
#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub diagnostics: Vec<Diagnostic>,
    /// The file that the spans point into, when that is not the program itself (a launch or machine file).
    pub source: Option<Arc<Source>>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Error::many(kind, vec![Diagnostic::new(message)])
    }

    pub fn many(kind: ErrorKind, diagnostics: Vec<Diagnostic>) -> Self {
        Error { kind, diagnostics, source: None }
    }

    pub fn bad_input(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::BadInput, message)
    }

    pub fn unsupported(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// Adds a label to the last diagnostic.
    pub fn label(self, span: Span, text: impl Into<String>) -> Self {
        self.amend(|last| last.label(span, text))
    }

    pub fn note(self, text: impl Into<String>) -> Self {
        self.amend(|last| last.note(text))
    }

    pub fn help(self, text: impl Into<String>) -> Self {
        self.amend(|last| last.help(text))
    }

    /// Names the file that the spans point into, unless one is named already.
    pub fn in_source(mut self, source: &Arc<Source>) -> Self {
        self.source.get_or_insert_with(|| Arc::clone(source));
        self
    }

    fn amend(mut self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        let last = self.diagnostics.pop().unwrap_or_default();
        self.diagnostics.push(change(last));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<&str> = self.diagnostics.iter().map(|diagnostic| diagnostic.message.as_str()).collect();
        f.write_str(&messages.join("\n"))
    }
}

impl std::error::Error for Error {}
