//! What a command found, for people and for scripts.

use std::fmt;
use std::sync::Arc;

use pipeloom_base::text::{counted, printable};
use pipeloom_base::timeline::Timeline;
use pipeloom_base::{self as base, Diagnostic, Source};
use pipeloom_report::timeline::{self, Panel};
use pipeloom_report::{diagnostic, json};
use serde::Serialize;
use serde_json::Value;

const CHART_COLUMNS: usize = 72;

/// A fault of a program, or a doubt about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `race` or `deadlock`.
    pub kind: &'static str,
    /// Otherwise it is a warning.
    pub is_error: bool,
    /// One sentence.
    pub message: String,
    /// The lines of the program that it points at, from 1, the main one first.
    pub lines: Vec<u32>,
    /// The whole rustc-style message.
    pub text: String,
}

/// The ways to draw a timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimelineFormat {
    /// An interactive page that works offline.
    Html,
    /// A figure.
    Svg,
    /// A Chrome trace, which Perfetto opens.
    Trace,
}

/// A remark on a launch or machine file.
#[derive(Clone, Debug)]
pub(crate) struct Warning {
    diagnostic: Diagnostic,
    source: Arc<Source>,
}

impl Warning {
    pub fn new(diagnostic: Diagnostic, source: &Arc<Source>) -> Self {
        Warning { diagnostic, source: Arc::clone(source) }
    }

    pub fn render(&self, color: bool) -> String {
        diagnostic::warning(&self.diagnostic, &self.source, color)
    }
}

/// Findings, figures and remarks. It displays as the command's output.
#[derive(Clone, Debug)]
pub struct Report {
    /// What the spans of findings and timelines point into.
    pub(crate) source: Arc<Source>,
    pub(crate) findings: Vec<base::Finding>,
    /// Findings to mark on the first timeline, which are not the command's own.
    pub(crate) marks: Vec<base::Finding>,
    pub(crate) warnings: Vec<Warning>,
    /// One, or before and after.
    pub(crate) timelines: Vec<Timeline>,
    /// A result differs from what was expected.
    pub(crate) differs: bool,
    notes: Vec<String>,
    body: String,
    /// Each key with its value as JSON text, which is far smaller than a tree of values.
    fields: Vec<(String, String)>,
}

impl Report {
    /// Whether there is no error among the findings, and every buffer is as expected.
    pub fn is_ok(&self) -> bool {
        !self.differs && !self.findings.iter().any(base::Finding::is_error)
    }

    /// The findings, errors first.
    pub fn findings(&self) -> Vec<Finding> {
        let public = |finding: &base::Finding| Finding {
            kind: finding.kind.name(),
            is_error: finding.is_error(),
            message: finding.diagnostic.message.clone(),
            lines: json::lines(&finding.diagnostic, &self.source),
            text: diagnostic::finding(finding, &self.source, false),
        };
        self.findings.iter().map(public).collect()
    }

    /// Remarks on the launch and machine files, such as a key that looks misspelt, as whole messages.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().map(|warning| warning.render(false)).collect()
    }

    /// Whether there is a timeline: [`crate::Options::timeline`] asked for one, and the program ends.
    pub fn has_timeline(&self) -> bool {
        !self.timelines.is_empty()
    }

    /// Draws the timeline, if there is one.
    pub fn timeline(&self, format: TimelineFormat) -> Option<String> {
        let (title, panels) = (self.source.name(), self.panels());
        self.has_timeline().then(|| match format {
            TimelineFormat::Html => timeline::html(title, &panels),
            TimelineFormat::Svg => timeline::svg(title, &panels),
            TimelineFormat::Trace => timeline::trace(&panels),
        })
    }

    /// The object that the command prints for `--json`.
    pub fn to_json(&self) -> String {
        let findings: Value = self.findings.iter().map(|finding| json::finding(finding, &self.source)).collect();
        let warnings: Value =
            self.warnings.iter().map(|warning| json::diagnostic(&warning.diagnostic, Some(&warning.source))).collect();
        let common = [
            ("ok", self.is_ok().to_string()),
            ("findings", findings.to_string()),
            ("warnings", warnings.to_string()),
            ("notes", Value::from(self.notes.as_slice()).to_string()),
        ];
        let common = common.iter().map(|(key, value)| (*key, value));
        let own = self.fields.iter().map(|(key, value)| (key.as_str(), value));
        let mut object = String::new();
        for (key, value) in common.chain(own) {
            object.extend([if object.is_empty() { "{\n  \"" } else { ",\n  \"" }, key, "\": ", value]);
        }
        object + "\n}"
    }

    pub(crate) fn new(source: &Arc<Source>) -> Self {
        Report {
            source: Arc::clone(source),
            findings: Vec::new(),
            marks: Vec::new(),
            warnings: Vec::new(),
            timelines: Vec::new(),
            differs: false,
            notes: Vec::new(),
            body: String::new(),
            fields: Vec::new(),
        }
    }

    /// Adds lines for people. They follow the notes and the findings.
    pub(crate) fn say(&mut self, lines: impl AsRef<str>) {
        self.body += &printable(lines.as_ref().trim_end_matches('\n'));
        self.body.push('\n');
    }

    /// Tells people and scripts of a choice that was made for them, or of a limit of the result.
    pub(crate) fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    /// Adds a key for scripts.
    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        let value = serde_json::to_string(&value).expect("reports hold plain data");
        self.fields.retain(|(known, _)| known != key);
        self.fields.push((key.to_owned(), value));
    }

    /// Adds a chart of the timelines for people.
    pub(crate) fn chart(&mut self) {
        self.say(timeline::chart(&self.panels(), CHART_COLUMNS));
    }

    fn panels(&self) -> Vec<Panel<'_>> {
        let panel = |label, timeline, findings| Panel { label, timeline, source: &self.source, findings };
        match &self.timelines[..] {
            [before, after] => vec![panel("before", before, &self.marks), panel("after", after, &self.findings)],
            [only] => vec![panel("", only, if self.marks.is_empty() { &self.findings } else { &self.marks })],
            _ => Vec::new(),
        }
    }

    /// The findings in a few words, such as `1 error and 2 warnings`.
    pub(crate) fn tally(&self) -> String {
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count() as u64;
        match (errors, self.findings.len() as u64 - errors) {
            (0, 0) => "no findings".into(),
            (0, warnings) => format!("no errors, {}", counted(warnings, "warning")),
            (errors, 0) => counted(errors, "error"),
            (errors, warnings) => format!("{} and {}", counted(errors, "error"), counted(warnings, "warning")),
        }
    }

    /// All but the warnings.
    pub(crate) fn render(&self, color: bool) -> String {
        let findings = self.findings.iter().map(|finding| diagnostic::finding(finding, &self.source, color) + "\n");
        let notes = self.notes.iter().map(|note| diagnostic::note(note, color));
        findings.chain(notes).collect::<String>() + &self.body
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.warnings().iter().try_for_each(|warning| writeln!(f, "{warning}"))?;
        f.write_str(self.render(false).trim_end())
    }
}
