//! A page that works offline: the data as JSON, and a script that draws it.

use pipeloom_base::timeline::{Occupancy, Slice, SliceKind};
use serde_json::{Value, json};

use super::tracks::pack;
use super::{CAUSES, Panel, cause_index, escaped, time_range};
use crate::diagnostic;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPTS: [&str; 4] = [
    include_str!("page/model.js"),
    include_str!("page/draw.js"),
    include_str!("page/source.js"),
    include_str!("page/main.js"),
];

const MOST_TRACKS: usize = 4;

/// Of a longer file, such as a pass log, the page holds only the lines around those that ran.
const MOST_LINES: u32 = 20_000;
const MOST_LINE_CHARACTERS: usize = 2000;

pub fn html(title: &str, panels: &[Panel<'_>]) -> String {
    let data = json!({
        "range": time_range(panels),
        "causes": CAUSES.map(|(_, meaning)| meaning),
        "panels": panels.iter().map(panel).collect::<Vec<_>>(),
    });
    // No `<` may stand in a script element, or the user's text could end it.
    let data = data.to_string().replace('<', "\\u003c");
    let (title, script) = (escaped(title), SCRIPTS.concat());
    // One pass, so that nothing in the user's text is taken for a placeholder.
    let fill = |part| match part {
        "TITLE" => title.as_str(),
        "STYLE" => STYLE,
        "DATA" => data.as_str(),
        "SCRIPT" => script.as_str(),
        text => text,
    };
    PAGE.split("@@").map(fill).collect()
}

/// To a hundredth of a cycle, and whole numbers without a fraction, which keeps the file small.
fn time(cycles: f64) -> Value {
    let rounded = (cycles * 100.0).round() / 100.0;
    if rounded.fract() == 0.0 { json!(rounded as i64) } else { json!(rounded) }
}

fn column<T, V: Into<Value>>(items: &[T], field: impl Fn(&T) -> V) -> Value {
    Value::Array(items.iter().map(|item| field(item).into()).collect())
}

fn panel(panel: &Panel<'_>) -> Value {
    let timeline = panel.timeline;
    let (slices, stalls) = (&timeline.slices, &timeline.stalls);
    let intervals: Vec<_> = panel.work().map(|slice| (slice.lane, slice.start, slice.end)).collect();
    let tracks = pack(&intervals, timeline.lanes.len(), MOST_TRACKS);
    // Sets, waits and barriers are ticks, on no track.
    let of_work = |values: &[u32]| {
        let mut values = values.iter().map(|&value| i64::from(value));
        let value = |slice: &Slice| if slice.kind == SliceKind::Work { values.next().unwrap_or(0) } else { -1 };
        slices.iter().map(value).collect::<Value>()
    };
    let finding = |finding| {
        let mut object = crate::json::finding(finding, panel.source);
        object["text"] = diagnostic::finding(finding, panel.source, false).into();
        object
    };
    json!({
        "label": panel.label,
        "heading": panel.heading(),
        "notes": timeline.notes,
        "names": timeline.names,
        "lanes": timeline.lanes.iter().zip(&tracks.count).map(|(lane, tracks)| json!([lane.core, lane.unit, tracks])).collect::<Value>(),
        "slices": {
            "lane": column(slices, |slice| slice.lane),
            "track": of_work(&tracks.of),
            "depth": of_work(&tracks.depth),
            "name": column(slices, |slice| slice.name),
            "start": column(slices, |slice| time(slice.start)),
            "end": column(slices, |slice| time(slice.end)),
            "line": column(slices, |slice| panel.line(slice.span)),
            "critical": column(slices, |slice| u8::from(slice.critical)),
        },
        "stalls": {
            "lane": column(stalls, |stall| stall.lane),
            "start": column(stalls, |stall| time(stall.start)),
            "end": column(stalls, |stall| time(stall.end)),
            "cause": column(stalls, |stall| cause_index(stall.cause)),
            "line": column(stalls, |stall| panel.line(stall.waits_for)),
        },
        "arrows": { "from": column(&timeline.arrows, |arrow| arrow.from), "to": column(&timeline.arrows, |arrow| arrow.to) },
        "memories": column(&timeline.memories, memory),
        "findings": panel.findings.iter().map(finding).collect::<Value>(),
        "source": source(panel),
    })
}

fn memory(memory: &Occupancy) -> Value {
    json!({
        "name": memory.name,
        "unit": memory.unit,
        "capacity": memory.capacity,
        "start": column(&memory.steps, |step| time(step.0)),
        "amount": column(&memory.steps, |step| step.1),
    })
}

fn source(panel: &Panel<'_>) -> Value {
    let count = panel.source.text().lines().count() as u32;
    let ran = || panel.timeline.slices.iter().map(|slice| panel.line(slice.span)).filter(|&line| line > 0);
    let (first, last) = match count {
        ..=MOST_LINES => (1, count),
        _ => (ran().min().unwrap_or(1).saturating_sub(200).max(1), count.min(ran().max().unwrap_or(1) + 200)),
    };
    let text = |line| panel.source.line_text(line).trim_end().chars().take(MOST_LINE_CHARACTERS).collect::<String>();
    json!({ "name": panel.source.name(), "first": first, "lines": (first..=last).map(text).collect::<Value>() })
}
