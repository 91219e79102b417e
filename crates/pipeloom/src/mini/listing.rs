//! A program with its issue cycles and the reason for each wait, and a chart of its units.
//!
//! ```text
//! cycle  unit   instruction        waited for
//!     0  DMA 0  LOAD  R1, [addr0]
//!     3  MXU    MM    R3, R1, R1   R1 from the LOAD at cycle 0 (read after write)
//!
//! cycle  0
//! MXU    ...M===
//! DMA 0  L==....
//! ```

use std::collections::{BTreeMap, HashMap};

use pipeloom_base::Result;
use pipeloom_base::text::{counted, grouped};
use pipeloom_mini::exec::{self, Issue, Reason};
use pipeloom_mini::{Instr, Model, Op, Program, UNITS};
use serde::{Serialize, Serializer};

use crate::Job;

const MAX_LINES: usize = 1000;
const CHART_COLUMNS: u64 = 100;
const MAX_CHART_ROWS: u64 = 4;
const MAX_CHART_LANES: usize = 48;
/// The most executed instructions that JSON lists.
const MAX_LISTED: u64 = 4_000_000;

/// A core, a kind of unit, and one of its kind.
type Lane = (usize, usize, usize);

pub(super) fn show(job: &mut Job, code: &Program, model: &Model) -> Result<()> {
    let mut lines: Vec<(String, Option<*const Instr>)> = Vec::new();
    code.lines(&mut |line| {
        lines.push((line.text.to_owned(), line.instr.map(std::ptr::from_ref)));
        lines.len() < MAX_LINES
    });
    let mut first_issues: HashMap<*const Instr, Option<Issue>> =
        lines.iter().filter_map(|line| Some((line.1?, None))).collect();
    let mut unseen = first_issues.len();
    let columns = CHART_COLUMNS * if code.has_loops() || code.cores.len() > 1 { 1 } else { MAX_CHART_ROWS };
    let mut chart = Chart { columns, lanes: BTreeMap::new() };
    let exact = columns * u64::from(model.resources.units.iter().sum::<u32>());
    let timing = exec::time(&code.cores, model, exact, &job.options.control, &mut |issue| {
        if let Some(first @ None) =
            (unseen > 0).then(|| first_issues.get_mut(&std::ptr::from_ref(issue.instr))).flatten()
        {
            (*first, unseen) = (Some(*issue), unseen - 1);
        }
        chart.add(issue);
    })?;

    let width = lines.iter().map(|line| line.0.chars().count()).fold("instruction".len(), usize::max);
    let digits = timing.cycles.to_string().len().max("cycle".len());
    job.report.say(format!("{:>digits$}  {:6} {:width$}  waited for", "cycle", "unit", "instruction"));
    for (text, instr) in &lines {
        let [cycle, unit, reason] =
            instr.and_then(|instr| first_issues[&instr]).map_or_else(Default::default, |issue| {
                [issue.start.to_string(), model.lane_name(issue.instr.op.unit(), issue.lane), reason(&issue, model)]
            });
        job.report.say(format!("{cycle:>digits$}  {unit:6} {text:width$}  {reason}").trim_end());
    }
    if let Some(more) = code.line_count().checked_sub(lines.len()).filter(|&more| more > 0) {
        job.report.say(format!(
            "... and {}; `-o` writes them all, and `--json` has their cycles",
            counted(more as u64, "more line")
        ));
    }
    if code.has_loops() {
        job.report.say("A line in a loop has the cycle of its first issue.");
    }
    job.report.say(chart.draw(code, model, timing.cycles));
    job.report.say("");
    Ok(())
}

fn reason(issue: &Issue, model: &Model) -> String {
    let Some(other) = issue.blocker.instr.filter(|_| issue.start > 0) else {
        return if issue.start > 0 { "another core".into() } else { String::new() };
    };
    let task = model.task(other);
    let started = |cycles: u32| format!("the {} at cycle {}", other.op.name(), issue.blocker.time - u64::from(cycles));
    let reason = match issue.reason {
        Reason::InOrder => "the line before it (issue is in order)".into(),
        Reason::ReadAfterWrite(reg) => format!("R{} from {} (read after write)", reg.0, started(task.latency)),
        Reason::WriteAfterRead(reg) => {
            format!("{} to finish reading R{} (write after read)", started(task.latency), reg.0)
        }
        Reason::WriteAfterWrite(reg) => {
            format!("{} to finish writing R{} (write after write)", started(task.latency), reg.0)
        }
        Reason::Tile => format!("{}, on the same tile", started(task.latency)),
        Reason::Unit => format!("a free {}, after {}", UNITS[other.op.unit()], started(task.occupancy)),
        Reason::IssueWidth => "an issue slot".into(),
        Reason::Signal => "another core".into(),
    };
    match model.penalty(issue.instr) {
        0 => reason,
        penalty => format!("{reason}; a bank conflict adds {}", counted(penalty.into(), "cycle")),
    }
}

struct Chart {
    columns: u64,
    /// A character for each of the first cycles.
    lanes: BTreeMap<Lane, Vec<u8>>,
}

impl Chart {
    fn add(&mut self, issue: &Issue) {
        if issue.start < self.columns {
            let cells = self
                .lanes
                .entry((issue.core, issue.instr.op.unit(), issue.lane))
                .or_insert_with(|| vec![b'.'; self.columns as usize]);
            cells[issue.start as usize..issue.release.min(self.columns) as usize].fill(b'=');
            cells[issue.start as usize] = match issue.instr.op {
                Op::Mm => b'M',
                Op::Vadd => b'+',
                Op::Vmul => b'*',
                Op::Load => b'L',
                Op::Store => b'S',
            };
        }
    }

    fn draw(&self, code: &Program, model: &Model, cycles: u64) -> String {
        let name = |&(core, class, lane): &Lane| match code.cores.len() {
            1 => model.lane_name(class, lane),
            _ => format!("core {core} {}", model.lane_name(class, lane)),
        };
        let lanes: Vec<(String, &[u8])> =
            self.lanes.iter().take(MAX_CHART_LANES).map(|(lane, cells)| (name(lane), &cells[..])).collect();
        let (width, shown) = (lanes.iter().map(|lane| lane.0.len()).fold(5, usize::max), cycles.min(self.columns));
        let mut text = String::new();
        for from in (0..shown).step_by(CHART_COLUMNS as usize) {
            let to = shown.min(from + CHART_COLUMNS);
            let ruler: String = (from..to).step_by(10).map(|cycle| format!("{cycle:<10}")).collect();
            text += &format!("\n{:width$}  {}\n", "cycle", ruler.trim_end());
            text.extend(lanes.iter().map(|(name, cells)| {
                format!("{name:width$}  {}\n", String::from_utf8_lossy(&cells[from as usize..to as usize]))
            }));
        }
        if shown < cycles || lanes.len() < self.lanes.len() {
            text += &format!("The chart shows the first {} of {}", grouped(shown), counted(cycles, "cycle"));
            text += if lanes.len() < self.lanes.len() { ", and not every unit" } else { "" };
            text += "; `--timeline FILE.html` shows more.\n";
        }
        let share = |(unit, busy): (&str, f64)| format!("{unit} {:.0}%", 100.0 * busy / cycles.max(1) as f64);
        let shares: Vec<String> = UNITS.into_iter().zip(model.busy_cycles(code)).map(share).collect();
        text + &format!("M is MM, + VADD, * VMUL, L LOAD, S STORE, = still busy. In use: {}.", shares.join(", "))
    }
}

/// Lists every executed instruction for scripts, in issue order.
pub(super) fn set_instructions(job: &mut Job, code: &Program, model: &Model) -> Result<()> {
    if code.executed() > MAX_LISTED {
        job.report
            .note(format!("`instructions` is left out for a program that executes more than {}", grouped(MAX_LISTED)));
        job.report.set("instructions", ());
        return Ok(());
    }
    let mut issues = Vec::with_capacity(code.executed() as usize);
    exec::time(&code.cores, model, u64::MAX, &job.options.control, &mut |issue| {
        issues.push((issue.start, issue.core, issue.instr, issue.tile))
    })?;
    issues.sort_by_key(|issue| issue.0);
    job.report.set("instructions", Instructions { code, issues });
    Ok(())
}

struct Instructions<'p> {
    code: &'p Program,
    /// The cycle, the core, the instruction and its tile.
    issues: Vec<(u64, usize, &'p Instr, i64)>,
}

#[derive(Serialize)]
struct Instruction {
    text: String,
    cycle: u64,
    unit: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    core: Option<usize>,
}

impl Serialize for Instructions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.issues.iter().map(|&(cycle, core, instr, tile)| Instruction {
            text: self.code.concrete(instr, tile).to_string(),
            cycle,
            unit: UNITS[instr.op.unit()],
            core: (self.code.cores.len() > 1).then_some(core),
        }))
    }
}
