//! How busy each lane is over time, for the terminal. A taller bar is a busier stretch.
//!
//! ```text
//! before: 17 cycles on mini-1dma
//!   DMA  ██████████▄     █████  53%
//!   MXU            ▄██████      24%
//! ```

use std::fmt::Write;

use pipeloom_base::text::printable;

use super::{Panel, time_range};

const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A launch's cores do much the same, so the first few stand for the rest.
const MOST_CORES: usize = 3;

/// `columns` is the width of the bars.
pub fn chart(panels: &[Panel<'_>], columns: usize) -> String {
    let (start, end) = time_range(panels);
    let step = (end - start) / columns.max(1) as f64;
    let rows: Vec<Vec<(String, usize)>> = panels.iter().map(rows).collect();
    let width = rows.iter().flatten().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let mut out = String::new();
    for (panel, rows) in panels.iter().zip(rows) {
        _ = writeln!(out, "{}", printable(&panel.heading()));
        let length = time_range(std::slice::from_ref(panel)).1 - start;
        for (name, lane) in rows {
            let mut busy = vec![0.0; ((length / step).ceil() as usize).clamp(1, columns.max(1))];
            for (from, to) in busy_spans(panel, lane) {
                let (from, to) = ((from - start) / step, (to - start) / step);
                for (column, share) in busy.iter_mut().enumerate().take(to.ceil() as usize).skip(from as usize) {
                    *share += to.min(column as f64 + 1.0) - from.max(column as f64);
                }
            }
            let bars: String = busy.iter().map(|share| BARS[((share * 8.0 - 1e-6).ceil() as usize).min(8)]).collect();
            let percent = 100.0 * busy.iter().sum::<f64>() * step / length;
            _ = writeln!(out, "  {name:width$}  {bars:columns$} {percent:3.0}%");
        }
    }
    out
}

fn rows(panel: &Panel<'_>) -> Vec<(String, usize)> {
    let lanes = &panel.timeline.lanes;
    let cores = lanes.chunk_by(|a, b| a.core == b.core);
    let (is_alone, shown) = (cores.clone().count() == 1, cores.take(MOST_CORES).map(<[_]>::len).sum());
    let name = |lane: usize| match &lanes[lane] {
        lane if is_alone => printable(&lane.unit).into_owned(),
        lane => printable(&format!("{} {}", lane.core, lane.unit)).into_owned(),
    };
    let used = panel.lanes_with_work();
    (0..shown).filter(|&lane| used[lane]).map(|lane| (name(lane), lane)).collect()
}

/// The times at which a lane has work, without overlaps.
fn busy_spans(panel: &Panel<'_>, lane: usize) -> Vec<(f64, f64)> {
    let mut spans: Vec<_> =
        panel.work().filter(|slice| slice.lane as usize == lane).map(|slice| (slice.start, slice.end)).collect();
    spans.sort_by(|a, b| a.0.total_cmp(&b.0));
    spans.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
        overlaps
    });
    spans
}
