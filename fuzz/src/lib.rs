//! What the fuzz targets share.

use pipeloom_base::{Diagnostic, Result, Source};

pub fn source(bytes: &[u8]) -> Source {
    Source::from_bytes("fuzz", bytes.to_vec())
}

/// The value of a success. An error must be one that can be shown.
pub fn accepted<T>(result: Result<T>, source: &Source) -> Option<T> {
    let error = match result {
        Ok(value) => return Some(value),
        Err(error) => error,
    };
    assert!(!error.diagnostics.is_empty(), "an error says nothing");
    error.diagnostics.iter().for_each(|diagnostic| assert_placed(diagnostic, source));
    None
}

pub fn assert_placed(diagnostic: &Diagnostic, source: &Source) {
    for label in &diagnostic.labels {
        assert!(source.text().get(label.span.range()).is_some(), "{diagnostic:?} points outside the text");
    }
}

/// A mini program must mean the same after printing, and after assembling if it has only registers.
pub fn assert_mini_survives(program: &pipeloom_mini::Program) {
    use pipeloom_mini::{decode, encode, parse};
    let text = program.to_string();
    let printed = parse(&text).expect("printed text parses");
    assert_eq!(printed.to_string(), text);
    if program.values.is_empty() {
        // Tensors are numbered by first mention, and printing moves directives first, so both sides are printed.
        let decoded = decode(&encode(program)).and_then(|text| parse(&text)).expect("an assembled program decodes");
        assert_eq!(encode(&decoded), encode(&printed), "{text}");
    }
}
