//! JSON values that know their place in the text.

use std::fmt;

use pipeloom_base::text::plain_char;
use pipeloom_base::{Error, Result, Source, Span};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    /// A slice of `document`.
    pub text: &'a str,
    document: &'a str,
}

impl<'a> Node<'a> {
    pub fn root(source: &'a Source) -> Result<Node<'a>> {
        let document = source.text();
        if document.trim().is_empty() {
            return Err(Error::bad_input("the launch file is empty"));
        }
        let root: &RawValue = serde_json::from_str(document).map_err(|error| syntax_error(source, &error))?;
        Ok(Node { text: root.get(), document })
    }

    pub fn span(self) -> Span {
        let start = self.text.as_ptr().addr() - self.document.as_ptr().addr();
        Span::new(start, start + self.text.len())
    }

    pub fn get<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(self.text).ok()
    }

    /// A number, with or without quotes.
    pub fn number(self) -> Option<f64> {
        self.get().or_else(|| self.get::<String>()?.trim().parse().ok())
    }

    pub fn items(self) -> Option<Vec<Node<'a>>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.text).ok()?;
        Some(items.into_iter().map(|item| self.child(item)).collect())
    }

    /// An object's keys and values, in order, repeated keys included.
    pub fn entries(self) -> Option<Vec<(Node<'a>, Node<'a>)>> {
        let Entries(entries) = serde_json::from_str(self.text).ok()?;
        Some(entries.into_iter().map(|(key, value)| (self.child(key), self.child(value))).collect())
    }

    fn child(self, raw: &'a RawValue) -> Node<'a> {
        Node { text: raw.get(), ..self }
    }
}

struct Entries<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

fn syntax_error(source: &Source, error: &serde_json::Error) -> Error {
    let reason = error.to_string();
    let reason = reason.rsplit_once(" at line ").map_or(reason.as_str(), |(reason, _)| reason);
    let start = source.line_span(error.line() as u32).start as usize + error.column().saturating_sub(1);
    let error = Error::bad_input("the launch file is not valid JSON").label(Span::new(start, start + 1), reason);
    if reason == "invalid escape" { error.help("write a path with `/`, or double each `\\`") } else { error }
}

/// Makes strict JSON of what people type, keeping every line in its place.
///
/// Full-width punctuation and typographic quotes become ASCII. Comments, Markdown fences and trailing commas go.
/// The `NaN` and `Infinity` that Python writes get quotes. Strings stay as they are, as a file name may hold anything.
pub(super) fn tidy(mut rest: &str) -> String {
    let mut tidied = String::with_capacity(rest.len());
    let mut last_comma = None;
    while let Some(typed) = rest.chars().next() {
        if ["//", "#", "```"].iter().any(|start| rest.starts_with(start)) {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            continue;
        }
        let plain = plain_char(typed).unwrap_or(typed);
        if let (']' | '}', Some(at)) = (plain, last_comma) {
            tidied.replace_range(at..=at, " ");
        }
        if !plain.is_whitespace() {
            last_comma = (plain == ',').then_some(tidied.len());
        }
        if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word)) {
            tidied.extend(["\"", word, "\""]);
            rest = &rest[word.len()..];
            continue;
        }
        tidied.push(plain);
        let mut chars = rest[typed.len_utf8()..].chars();
        if plain == '"' {
            copy_string(&mut chars, typed != '"', &mut tidied);
        }
        rest = chars.as_str();
    }
    tidied
}

/// Copies the rest of a string. One that a typographic quote opened can be closed by one.
fn copy_string(chars: &mut impl Iterator<Item = char>, typographic: bool, tidied: &mut String) {
    while let Some(typed) = chars.next() {
        if typed == '"' || (typographic && plain_char(typed) == Some('"')) {
            return tidied.push('"');
        }
        tidied.push(typed);
        if typed == '\\' {
            tidied.extend(chars.next());
        }
    }
}
