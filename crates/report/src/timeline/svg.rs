//! A figure for a slide.

use std::fmt::Write;

use pipeloom_base::text::{counted, grouped};
use pipeloom_base::timeline::SliceKind;

use super::tracks::pack;
use super::{CAUSES, Panel, cause_index, escaped, time_range};

const WIDTH: f64 = 1100.0;
const LEFT: f64 = 150.0;
const RIGHT: f64 = WIDTH - 24.0;
const LANE_HEIGHT: f64 = 26.0;
const BAR_HEIGHT: f64 = 20.0;
/// About the width of a character of a label.
const CHARACTER: f64 = 6.3;

const MOST_CORES: usize = 4;
const MOST_TRACKS: usize = 3;
/// More arrows than this would hide the bars.
const MOST_ARROWS: usize = 48;

/// The Okabe-Ito colours, which people with any common colour blindness can tell apart.
const WORK: &str = "#0072b2";
const CRITICAL: &str = "#d55e00";
const STALLS: [(&str, i32); 5] = [("#e69f00", 45), ("#cc79a7", -45), ("#009e73", 90), ("#999999", 0), ("#56b4e9", 20)];

pub fn svg(title: &str, panels: &[Panel<'_>]) -> String {
    let (start, end) = time_range(panels);
    let mut figure =
        Figure { body: String::new(), y: 30.0, start, scale: (RIGHT - LEFT) / (end - start), causes: [false; 5] };
    figure.text(16.0, figure.y, "font-size=\"17\" font-weight=\"600\"", title);
    panels.iter().for_each(|panel| figure.panel(panel));
    let grid = figure.axis(end);
    figure.legend();
    let height = figure.y + 16.0;
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" width=\"{WIDTH}\" height=\"{height}\" \
         font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"#1f2328\" role=\"img\">\n\
         <title>{}</title>\n<defs>\n<marker id=\"head\" viewBox=\"0 0 8 8\" refX=\"7\" refY=\"4\" markerWidth=\"6\" \
         markerHeight=\"6\" orient=\"auto\"><path d=\"M0 0L8 4L0 8z\"/></marker>\n",
        escaped(title)
    );
    for (index, (color, angle)) in STALLS.iter().enumerate() {
        _ = writeln!(
            out,
            "<pattern id=\"stall{index}\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" \
             patternTransform=\"rotate({angle})\"><rect width=\"2\" height=\"5\" fill=\"{color}\" opacity=\".7\"/></pattern>"
        );
    }
    format!("{out}</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{grid}{}</svg>\n", figure.body)
}

struct Figure {
    body: String,
    y: f64,
    start: f64,
    /// Pixels in a cycle.
    scale: f64,
    /// The causes of stalls that have been drawn.
    causes: [bool; 5],
}

/// A rectangle. Those of one fill on one track that touch are merged, which keeps a long launch's file small.
struct Bar<'a> {
    top: f64,
    height: f64,
    left: f64,
    right: f64,
    fill: String,
    label: &'a str,
}

impl Figure {
    fn x(&self, cycles: f64) -> f64 {
        (LEFT + (cycles - self.start) * self.scale).clamp(LEFT, RIGHT)
    }

    fn text(&mut self, x: f64, y: f64, style: &str, text: &str) {
        _ = writeln!(self.body, "<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{}</text>", escaped(text));
    }

    fn panel(&mut self, panel: &Panel<'_>) {
        let timeline = panel.timeline;
        self.y += 28.0;
        self.text(16.0, self.y, "font-size=\"14\" font-weight=\"600\"", &panel.heading());
        self.y += 10.0;
        let tops = self.lanes(panel);

        let mut stalls = Vec::new();
        for stall in &timeline.stalls {
            let Some(top) = tops[stall.lane as usize] else { continue };
            let (left, right, cause) = (self.x(stall.start), self.x(stall.end), cause_index(stall.cause));
            self.causes[cause] = true;
            stalls.push(Bar {
                top: top + 7.0,
                height: BAR_HEIGHT - 14.0,
                left,
                right,
                fill: format!("url(#stall{cause})"),
                label: "",
            });
        }
        self.bars(stalls);

        let intervals: Vec<_> = panel.work().map(|slice| (slice.lane, slice.start, slice.end)).collect();
        let tracks = pack(&intervals, timeline.lanes.len(), MOST_TRACKS);
        let mut work = Vec::new();
        for (slice, (&track, &depth)) in panel.work().zip(tracks.of.iter().zip(&tracks.depth)) {
            let Some(top) = tops[slice.lane as usize] else { continue };
            let height = BAR_HEIGHT / f64::from(depth);
            let (left, right, fill) =
                (self.x(slice.start), self.x(slice.end), if slice.critical { CRITICAL } else { WORK });
            work.push(Bar {
                top: top + height * f64::from(track),
                height,
                left,
                right,
                fill: fill.into(),
                label: panel.name(slice),
            });
        }
        self.bars(work);
        self.arrows(panel, &tops);
    }

    /// Names the lanes that are shown, and gives the top of each one's bars.
    fn lanes(&mut self, panel: &Panel<'_>) -> Vec<Option<f64>> {
        let (lanes, used) = (&panel.timeline.lanes, panel.lanes_with_work());
        let cores = lanes.chunk_by(|a, b| a.core == b.core);
        let (mut tops, hidden) = (Vec::new(), cores.clone().count().saturating_sub(MOST_CORES));
        for core in cores.take(MOST_CORES) {
            self.text(16.0, self.y + 17.0, "fill=\"#59636e\"", &core[0].core);
            for lane in core {
                let is_shown = used[tops.len()];
                tops.push(is_shown.then_some(self.y + 3.0));
                if is_shown {
                    self.text(LEFT - 8.0, self.y + 17.0, "text-anchor=\"end\"", &lane.unit);
                    self.y += LANE_HEIGHT;
                }
            }
            self.y += 4.0;
        }
        if hidden > 0 {
            self.y += 12.0;
            self.text(16.0, self.y, "fill=\"#59636e\"", &format!("and {}", counted(hidden as u64, "more core")));
        }
        tops.resize(lanes.len(), None);
        tops
    }

    fn bars(&mut self, mut bars: Vec<Bar<'_>>) {
        bars.sort_by(|a, b| a.top.total_cmp(&b.top).then(a.fill.cmp(&b.fill)).then(a.left.total_cmp(&b.left)));
        bars.dedup_by(|next, kept| {
            let merges = (next.top, &next.fill) == (kept.top, &kept.fill)
                && next.right - next.left < 2.0
                && next.left < kept.right + 0.3;
            kept.right = if merges { kept.right.max(next.right) } else { kept.right };
            merges
        });
        for Bar { top, height, left, right, fill, label } in bars {
            let width = (right - left - if right - left > 3.0 { 0.8 } else { 0.0 }).max(0.3);
            let height = height - if height < BAR_HEIGHT { 0.5 } else { 0.0 };
            _ = writeln!(
                self.body,
                "<rect x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{fill}\"/>"
            );
            let fits = |text: &&str| !text.is_empty() && text.chars().count() as f64 * CHARACTER + 4.0 < width;
            if let Some(text) =
                [label, label.split(' ').next().unwrap_or("")].into_iter().find(fits).filter(|_| height > 9.0)
            {
                let style = format!(
                    "fill=\"#fff\" font-size=\"{}\" text-anchor=\"middle\"",
                    if height > 12.0 { 11 } else { 9 }
                );
                self.text(left + width / 2.0, top + height / 2.0 + 3.5, &style, text);
            }
        }
    }

    fn arrows(&mut self, panel: &Panel<'_>, tops: &[Option<f64>]) {
        let slices = &panel.timeline.slices;
        let ends = panel.timeline.arrows.iter().filter_map(|arrow| {
            let (from, to) = (&slices[arrow.from as usize], &slices[arrow.to as usize]);
            let arrives = if to.kind == SliceKind::Sync { to.end } else { to.start };
            Some([self.x(from.end), tops[from.lane as usize]?, self.x(arrives), tops[to.lane as usize]?])
        });
        let ends: Vec<_> = ends.take(MOST_ARROWS + 1).collect();
        for &[x1, from, x2, to] in ends.iter().filter(|_| ends.len() <= MOST_ARROWS) {
            // From edge to edge, so that an arrow crosses no label of the bars that it joins.
            let (y1, y2) =
                if to > from { (from + BAR_HEIGHT, to) } else { (from, to + if to < from { BAR_HEIGHT } else { 0.0 }) };
            let (x1, x2, middle) = (x1 - 3.0, x2 + 3.0, if to == from { from - 7.0 } else { (y1 + y2) / 2.0 });
            _ = writeln!(
                self.body,
                "<path d=\"M{x1:.1} {y1:.1}Q{:.1} {middle:.1} {x2:.1} {y2:.1}\" fill=\"none\" stroke=\"#1f2328\" \
                 stroke-opacity=\".7\" marker-end=\"url(#head)\"/>",
                (x1 + x2) / 2.0
            );
        }
    }

    /// Labels the time axis, and gives the lines that go behind everything.
    fn axis(&mut self, end: f64) -> String {
        let rough = ((end - self.start) / 10.0).max(1.0);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * power);
        let mut grid = String::new();
        self.y += 18.0;
        for tick in (self.start / step).ceil() as u64..=(end / step) as u64 {
            let x = self.x(tick as f64 * step);
            _ = writeln!(grid, "<path d=\"M{x:.1} 66V{:.1}\" stroke=\"#e6e9ec\"/>", self.y - 14.0);
            self.text(x, self.y, "text-anchor=\"middle\" fill=\"#59636e\"", &grouped((tick as f64 * step) as u64));
        }
        self.text(16.0, self.y, "fill=\"#59636e\"", "cycle");
        grid
    }

    fn legend(&mut self) {
        self.y += 26.0;
        let stalls = (0..CAUSES.len()).filter(|&cause| self.causes[cause]);
        let stalls: Vec<_> = stalls.map(|cause| (format!("url(#stall{cause})"), CAUSES[cause].1)).collect();
        let mut x = 16.0;
        for (fill, meaning) in
            [(WORK.to_owned(), "work"), (CRITICAL.to_owned(), "critical path")].into_iter().chain(stalls)
        {
            _ = writeln!(
                self.body,
                "<rect x=\"{x:.1}\" y=\"{:.1}\" width=\"18\" height=\"11\" fill=\"{fill}\"/>",
                self.y - 10.0
            );
            self.text(x + 23.0, self.y, "", meaning);
            x += 34.0 + meaning.len() as f64 * 5.6;
        }
    }
}
