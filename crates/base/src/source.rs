//! Source text and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

/// A range of bytes in a [`Source`]. The default, empty at 0, stands for code that has no place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        let clamp = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Span { start: clamp(start), end: clamp(end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether this span stands for a place in the source.
    pub fn is_known(self) -> bool {
        self != Span::default()
    }
}

/// A user's file as text, with the user's line numbers.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Source { name: name.into(), text: text.into(), line_starts: OnceLock::new() }
    }

    /// Reads a file's bytes however they were saved; see [`crate::text::decode`].
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Source::new(name, crate::text::decode(bytes))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, from 1, on which a span starts.
    pub fn line(&self, span: Span) -> u32 {
        self.line_starts().partition_point(|&start| start <= span.start) as u32
    }

    /// A line (from 1) without its line break. Empty for a line that does not exist.
    pub fn line_span(&self, line: u32) -> Span {
        let starts = self.line_starts();
        let Some(&start) = starts.get((line as usize).wrapping_sub(1)) else { return Span::default() };
        let end = starts.get(line as usize).map_or(self.text.len(), |&next| next as usize - 1);
        Span::new(start as usize, end)
    }

    pub fn line_text(&self, line: u32) -> &str {
        &self.text[self.line_span(line).range()]
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(breaks.map(|at| at as u32 + 1)).collect()
        })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({:?}, {} bytes)", self.name, self.text.len())
    }
}
