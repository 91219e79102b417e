//! The Chrome trace format, which Perfetto and `chrome://tracing` open.
//!
//! A core is a process and a pipe is a thread. Slices on a thread must nest, so instructions that overlap go on
//! further threads. A flow's ends lie inside the slices that they belong to.

use serde_json::{Value, json};

use super::tracks::{Interval, pack};
use super::{CAUSES, Panel, cause_index};

/// Threads are numbered from the lane, with room for its tracks and, last, its stalls.
const THREADS_PER_LANE: u32 = 1000;

/// A process and a thread.
type Thread = (u32, u32);

pub fn trace(panels: &[Panel<'_>]) -> String {
    let mut writer =
        Writer { out: String::from("{\"displayTimeUnit\":\"ns\",\"traceEvents\":["), processes: 0, flows: 0 };
    panels.iter().for_each(|panel| writer.panel(panel));
    let notes = panels.iter().flat_map(|panel| [vec![panel.heading()], panel.timeline.notes.clone()].concat());
    let about = json!({ "about": notes.collect::<Vec<_>>() });
    format!("{}\n],\"otherData\":{about}}}\n", writer.out.trim_end_matches(','))
}

/// The name that the vendor's profiler gives a pipe.
fn vendor_name(unit: &str) -> &str {
    match unit {
        "S" => "SCALAR",
        "V" => "VECTOR",
        "M" => "CUBE",
        "FIX" => "FIXP",
        other => other,
    }
}

/// Whole nanoseconds, as viewers hold them, so that their rounding makes no overlap. A machine with no clock rate gets
/// a microsecond for each cycle.
fn nanoseconds(panel: &Panel<'_>, cycles: f64) -> f64 {
    (cycles * 1000.0 / panel.timeline.clock_mhz.unwrap_or(1.0)).round()
}

fn interval(panel: &Panel<'_>, lane: u32, start: f64, end: f64) -> Interval {
    let start = nanoseconds(panel, start);
    (lane, start, nanoseconds(panel, end).max(start + 1.0))
}

struct Writer {
    out: String,
    processes: u32,
    flows: u64,
}

impl Writer {
    fn push(&mut self, event: Value) {
        self.out.push_str(&format!("\n{event},"));
    }

    fn process(&mut self, panel: &Panel<'_>, name: &str) -> u32 {
        self.processes += 1;
        let (pid, name) = (self.processes, format!("{} {name}", panel.label));
        self.push(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name.trim() } }));
        self.push(json!({ "ph": "M", "name": "process_sort_index", "pid": pid, "args": { "sort_index": pid } }));
        pid
    }

    fn thread(&mut self, (pid, tid): Thread, name: &str) {
        self.push(json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": name } }));
        self.push(
            json!({ "ph": "M", "name": "thread_sort_index", "pid": pid, "tid": tid, "args": { "sort_index": tid } }),
        );
    }

    fn slice(&mut self, (pid, tid): Thread, (_, start, end): Interval, name: &str, args: Value) {
        let (ts, dur) = (start / 1000.0, (end - start) / 1000.0);
        self.push(json!({ "ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args }));
    }

    fn panel(&mut self, panel: &Panel<'_>) {
        let timeline = panel.timeline;
        let lanes = timeline.lanes.len();
        let mut intervals: Vec<_> = timeline.slices.iter().map(|s| interval(panel, s.lane, s.start, s.end)).collect();
        // Each lane's stalls get a lane of their own.
        intervals.extend(timeline.stalls.iter().map(|s| interval(panel, s.lane + lanes as u32, s.start, s.end)));
        let tracks = pack(&intervals, 2 * lanes, THREADS_PER_LANE as usize / 2);

        let mut pids = Vec::new();
        for core in timeline.lanes.chunk_by(|a, b| a.core == b.core) {
            pids.extend(std::iter::repeat_n(self.process(panel, &core[0].core), core.len()));
        }
        let thread = |lane: u32, track: u32| {
            let (own, is_stall) = (lane % lanes as u32, lane / lanes as u32);
            (
                pids[own as usize],
                pids[own as usize] * 100_000 + own % 100 * THREADS_PER_LANE + is_stall * THREADS_PER_LANE / 2 + track,
            )
        };
        for (lane, &count) in tracks.count.iter().enumerate() {
            let name = vendor_name(&timeline.lanes[lane % lanes].unit);
            let name = if lane < lanes { name.to_owned() } else { format!("{name} stalls") };
            (0..count).for_each(|track| self.thread(thread(lane as u32, track), &name));
        }
        let thread_of = |index: usize| thread(intervals[index].0, tracks.of[index]);
        for (index, slice) in timeline.slices.iter().enumerate() {
            let cycles = (slice.end - slice.start).round();
            let args = json!({ "line": panel.line(slice.span), "cycles": cycles, "critical": slice.critical });
            self.slice(thread_of(index), intervals[index], panel.name(slice), args);
        }
        for (index, stall) in (timeline.slices.len()..).zip(&timeline.stalls) {
            let args = json!({ "waits for line": panel.line(stall.waits_for) });
            self.slice(thread_of(index), intervals[index], CAUSES[cause_index(stall.cause)].1, args);
        }
        for arrow in &timeline.arrows {
            let (from, to) = (arrow.from as usize, arrow.to as usize);
            self.flow([(thread_of(from), intervals[from]), (thread_of(to), intervals[to])]);
        }
        self.memories(panel);
    }

    fn flow(&mut self, ends: [(Thread, Interval); 2]) {
        let [(from, (_, sent, _)), (to, (_, start, end))] = ends;
        let received = start.max(sent);
        if received >= end {
            return;
        }
        self.flows += 1;
        for (phase, (pid, tid), at) in [("s", from, sent), ("f", to, received)] {
            let (id, ts) = (self.flows, at / 1000.0);
            self.push(json!({ "ph": phase, "bp": "e", "cat": "sync", "name": "flag", "id": id, "pid": pid, "tid": tid, "ts": ts }));
        }
    }

    fn memories(&mut self, panel: &Panel<'_>) {
        if panel.timeline.memories.is_empty() {
            return;
        }
        let pid = self.process(panel, "memory");
        for memory in &panel.timeline.memories {
            for &(at, amount) in &memory.steps {
                let ts = nanoseconds(panel, at) / 1000.0;
                self.push(
                    json!({ "ph": "C", "name": memory.name, "pid": pid, "ts": ts, "args": { memory.unit: amount } }),
                );
            }
        }
    }
}
