//! Findings and errors as JSON. The keys are written out here so that renaming a field cannot change them.

use pipeloom_base::{Diagnostic, Error, ErrorKind, Finding, Source};
use serde_json::{Map, Value, json};

use crate::diagnostic::place;

/// The lines that a diagnostic points at, its primary one first.
pub fn lines(diagnostic: &Diagnostic, source: &Source) -> Vec<u32> {
    let mut lines = Vec::new();
    for (line, _) in diagnostic.labels.iter().filter_map(|label| place(label, source)) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

pub fn diagnostic(diagnostic: &Diagnostic, source: Option<&Source>) -> Map<String, Value> {
    let labels = diagnostic.labels.iter().filter_map(|label| {
        let (line, column) = place(label, source?)?;
        Some(json!({"line": line, "column": column, "text": label.text}))
    });
    object([
        ("message", json!(diagnostic.message)),
        ("lines", json!(source.map(|source| lines(diagnostic, source)).unwrap_or_default())),
        ("file", json!(source.map(Source::name))),
        ("labels", labels.collect()),
        ("notes", json!(diagnostic.notes)),
        ("helps", json!(diagnostic.helps)),
    ])
}

pub fn finding(finding: &Finding, source: &Source) -> Value {
    let mut fields = object([("kind", json!(finding.kind.name())), ("severity", json!(finding.severity.name()))]);
    fields.extend(diagnostic(&finding.diagnostic, Some(source)));
    fields.insert("count".into(), json!(finding.count));
    fields.into()
}

/// The object that stands in for a command's result when it fails.
pub fn error(error: &Error) -> Value {
    let source = error.source.as_deref();
    let kind = match error.kind {
        ErrorKind::BadInput => "bad-input",
        ErrorKind::Unsupported => "unsupported",
        ErrorKind::Interrupted => "interrupted",
    };
    let diagnostics: Vec<_> = error.diagnostics.iter().map(|each| diagnostic(each, source)).collect();
    json!({"ok": false, "error": {"kind": kind, "message": error.to_string(), "diagnostics": diagnostics}})
}

/// An object with these keys, in this order.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}
