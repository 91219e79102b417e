//! Aligned columns of text.

use std::fmt::Write;

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Right,
    /// To the left, one space after the cell before.
    Continued,
}

/// Appends the rows, indented, leaving out any column that is empty throughout.
pub(super) fn write_table<const N: usize>(out: &mut String, aligns: [Align; N], rows: &[[String; N]]) {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    for row in rows {
        let mut line = String::new();
        for ((cell, align), width) in row.iter().zip(aligns).zip(widths).filter(|&(_, width)| width > 0) {
            let _ = match align {
                Align::Left => write!(line, "  {cell:width$}"),
                Align::Right => write!(line, "  {cell:>width$}"),
                Align::Continued => write!(line, " {cell:width$}"),
            };
        }
        let _ = writeln!(out, "{}", line.trim_end());
    }
}
