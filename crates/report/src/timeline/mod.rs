//! Draws timelines: a page to explore, a figure, a trace for Perfetto, and a chart for the terminal.

mod chart;
mod html;
mod svg;
mod trace;
mod tracks;

pub use chart::chart;
pub use html::html;
use pipeloom_base::text::grouped;
use pipeloom_base::timeline::{Slice, SliceKind, StallCause, Timeline};
use pipeloom_base::{Finding, Source, Span};
pub use svg::svg;
pub use trace::trace;

/// One timeline of a picture. The panels of a picture share their time axis.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    /// Such as `before`. Empty when the panel is the only one.
    pub label: &'a str,
    pub timeline: &'a Timeline,
    /// What the timeline's and the findings' spans point into.
    pub source: &'a Source,
    pub findings: &'a [Finding],
}

const CAUSES: [(StallCause, &str); 5] = [
    (StallCause::Dependence, "waits for data or a flag"),
    (StallCause::Barrier, "waits at a barrier"),
    (StallCause::CrossCore, "waits for another core"),
    (StallCause::Issue, "waits to be issued"),
    (StallCause::Resource, "waits for a busy resource"),
];

fn cause_index(cause: StallCause) -> usize {
    CAUSES.iter().position(|&(known, _)| known == cause).unwrap_or(0)
}

impl Panel<'_> {
    /// For example `after: 1,204 cycles (0.65 µs), estimated for Ascend910B3`.
    fn heading(&self) -> String {
        let Timeline { machine, cycles, clock_mhz, .. } = self.timeline;
        let label = if self.label.is_empty() { String::new() } else { format!("{}: ", self.label) };
        let count = grouped(cycles.round() as u64);
        match clock_mhz {
            Some(mhz) => format!("{label}{count} cycles ({:.2} µs), estimated for {machine}", cycles / mhz),
            None => format!("{label}{count} cycles on {machine}"),
        }
    }

    /// 0 for code that has no place in the source.
    fn line(&self, span: Span) -> u32 {
        if span.is_known() { self.source.line(span) } else { 0 }
    }

    fn name(&self, slice: &Slice) -> &str {
        self.timeline.names.get(slice.name as usize).map_or("", String::as_str)
    }

    fn work(&self) -> impl Iterator<Item = &Slice> {
        self.timeline.slices.iter().filter(|slice| slice.kind == SliceKind::Work)
    }

    /// Whether each lane has work. One that only passes flags on would waste a row of a small picture.
    fn lanes_with_work(&self) -> Vec<bool> {
        let mut used = vec![false; self.timeline.lanes.len()];
        self.work().for_each(|slice| used[slice.lane as usize] = true);
        used
    }
}

/// From the start of the first slice to the end of the last. Never empty.
fn time_range(panels: &[Panel<'_>]) -> (f64, f64) {
    let slices = || panels.iter().flat_map(|panel| &panel.timeline.slices);
    let start = slices().map(|slice| slice.start).reduce(f64::min).unwrap_or(0.0);
    (start, slices().map(|slice| slice.end).fold(start + 1.0, f64::max))
}

/// Makes text safe inside an element or an attribute of HTML and XML.
fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in pipeloom_base::text::printable(text).chars() {
        match c {
            '<' | '>' | '&' | '"' | '\'' => out.push_str(&format!("&#{};", c as u32)),
            '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(c),
        }
    }
    out
}
