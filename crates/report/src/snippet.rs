//! Fits a source line into a terminal. MLIR lines run to hundreds of columns, most of them types:
//!
//! ```text
//! hivm.hir.load ins(%src : memref<...>) outs(%tile : memref<...>)
//! ```

use std::ops::Range;

use pipeloom_base::text::printable;

const WIDTH: usize = 110;
/// How much of a line stays in front of its first mark.
const LEAD: usize = 30;
const CUT: &str = "...";

/// Shortens `line` around `marks`, which are byte ranges in it, and moves them to match.
pub(crate) fn fit(line: &str, marks: &mut [Range<usize>]) -> String {
    let mut text = line.to_owned();
    let first = |marks: &[Range<usize>]| marks.iter().map(|mark| mark.start).min().unwrap_or(0);
    // A line can be megabytes long: drop what cannot be shown before looking at it closely.
    let start = first(marks);
    keep(&mut text, marks, start.saturating_sub(20 * WIDTH)..start + 20 * WIDTH);
    if text.len() > WIDTH {
        for body in type_bodies(&text, marks).into_iter().rev() {
            replace(&mut text, marks, body, CUT);
        }
    }
    if text.len() > WIDTH {
        let start = first(marks);
        let end = marks.iter().filter(|mark| mark.start == start).map(|mark| mark.end).max().unwrap_or(start);
        let from = if end.min(start + WIDTH / 2) <= WIDTH { 0 } else { start.saturating_sub(LEAD) };
        let last = marks.iter().map(|mark| mark.start).max().unwrap_or(0);
        keep(&mut text, marks, from..(from + WIDTH).max(last + LEAD));
    }
    for mark in marks.iter_mut() {
        *mark = printable(&text[..mark.start]).len()..printable(&text[..mark.end]).len();
    }
    printable(&text).into_owned()
}

/// The insides of the memref types and locations that no mark points at.
fn type_bodies(text: &str, marks: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut bodies = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        let found = [("memref<", b'<', b'>'), (" loc(", b'(', b')')].into_iter().find_map(|(head, open, close)| {
            let mut depth = 1;
            let length = rest.strip_prefix(head.as_bytes())?.iter().position(|&byte| {
                depth += i32::from(byte == open) - i32::from(byte == close);
                depth == 0
            })?;
            Some(at + head.len()..at + head.len() + length)
        });
        let Some(body) = found else {
            at += 1;
            continue;
        };
        let pointed_at = marks.iter().any(|mark| (at..=body.end).contains(&mark.start));
        at = body.end;
        if !pointed_at && body.len() > CUT.len() {
            bodies.push(body);
        }
    }
    bodies
}

fn keep(text: &mut String, marks: &mut [Range<usize>], window: Range<usize>) {
    let (start, end) = (text.floor_char_boundary(window.start), text.floor_char_boundary(window.end));
    if end + CUT.len() < text.len() {
        replace(text, marks, end..text.len(), CUT);
    }
    if start > CUT.len() {
        replace(text, marks, 0..start, CUT);
    }
}

fn replace(text: &mut String, marks: &mut [Range<usize>], cut: Range<usize>, with: &str) {
    let moved = |at: usize, inside: usize| match at {
        _ if at <= cut.start => at,
        _ if at < cut.end => cut.start + inside,
        _ => at - cut.len() + with.len(),
    };
    for mark in marks {
        *mark = moved(mark.start, 0)..moved(mark.end, with.len());
    }
    text.replace_range(cut, with);
}
