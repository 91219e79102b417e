//! The machine's clock. A core issues in program order, as many instructions a cycle as can go.

use pipeloom_base::{Control, Error, Result, Span, text};
use rustc_hash::FxHashMap;

use super::steady::Watcher;
use super::walk::{Cursor, Visitor, walk};
use crate::limits;
use crate::model::Model;
use crate::program::{Instr, Loop, Node, Reg};

/// A time that an earlier instruction has set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark<'p> {
    pub time: u64,
    /// That instruction's [`Issue::id`], or 0.
    pub id: u64,
    pub instr: Option<&'p Instr>,
}

/// What decided the cycle in which an instruction issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It went as soon as the instruction before it had.
    InOrder,
    ReadAfterWrite(Reg),
    WriteAfterRead(Reg),
    WriteAfterWrite(Reg),
    /// An earlier load or store of its tile.
    Tile,
    Unit,
    IssueWidth,
    /// Another core.
    Signal,
}

/// One executed instruction.
#[derive(Clone, Copy, Debug)]
pub struct Issue<'p> {
    /// Counts from 1, in an order in which causes come first.
    pub id: u64,
    pub core: usize,
    pub instr: &'p Instr,
    pub tile: i64,
    /// Which unit of its kind it ran on.
    pub lane: usize,
    /// When the instruction before it issued.
    pub since: u64,
    pub start: u64,
    /// When its unit is free again.
    pub release: u64,
    pub end: u64,
    pub reason: Reason,
    pub blocker: Mark<'p>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The last completion.
    pub cycles: u64,
    /// The instructions that had to be timed one by one.
    pub steps: u64,
}

/// Times a program. `each` sees the first `exact` instructions of every core, and after those only the iterations
/// that are not repeats: every line at least once.
pub fn time<'p>(
    cores: &'p [Vec<Node>],
    model: &Model,
    exact: u64,
    control: &Control,
    each: &mut dyn FnMut(&Issue<'p>),
) -> Result<Timing> {
    let mut timer = Timer::new(cores.len(), model, limits::TIMED, each);
    (timer.exact, timer.control) = (exact, Some(control));
    match walk(cores, &mut timer)?.stuck.first() {
        Some(&(core, _, span)) => {
            Err(Error::bad_input("the program never ends").label(span, format!("core {core} waits here for ever")))
        }
        None => Ok(timer.timing()),
    }
}

/// Times one core as if it never had to wait for another. `None` if that takes more than `steps`.
pub fn time_alone(nodes: &[Node], model: &Model, steps: u64) -> Option<Timing> {
    let mut ignore = |_: &Issue| {};
    let (mut timer, mut cursor) = (Timer::new(1, model, steps, &mut ignore), Cursor::new(0, nodes));
    while cursor.advance(&mut timer).ok()?.is_some() {}
    Some(timer.timing())
}

/// Times straight-line code, with every loop variable at 0.
pub fn time_block<'p>(block: impl Iterator<Item = &'p Instr>, model: &Model) -> impl Iterator<Item = Issue<'p>> {
    let mut core = Core::new(model);
    block.map(move |instr| core.issue(instr, instr.address.offset, 0, model))
}

struct Timer<'a, 'p> {
    model: &'a Model,
    cores: Vec<Core<'p>>,
    /// For each core, one for each open loop.
    watchers: Vec<Vec<Watcher>>,
    steps: u64,
    max_steps: u64,
    exact: u64,
    control: Option<&'a Control>,
    each: &'a mut dyn FnMut(&Issue<'p>),
}

impl<'a, 'p> Timer<'a, 'p> {
    fn new(cores: usize, model: &'a Model, max_steps: u64, each: &'a mut dyn FnMut(&Issue<'p>)) -> Self {
        let (cores, watchers) = (0..cores).map(|_| (Core::new(model), Vec::new())).unzip();
        Timer { model, cores, watchers, steps: 0, max_steps, exact: 0, control: None, each }
    }

    fn timing(&self) -> Timing {
        Timing { cycles: self.cores.iter().map(|core| core.end).max().unwrap_or(0), steps: self.steps }
    }
}

impl<'p> Visitor<'p> for Timer<'_, 'p> {
    type Signal = Mark<'p>;

    fn block(&mut self, core: usize, block: &'p [Instr], iterations: &[u64]) -> Result<()> {
        for instr in block {
            self.steps += 1;
            let issue = self.cores[core].issue(instr, instr.address.tile(iterations), self.steps, self.model);
            (self.each)(&Issue { core, ..issue });
        }
        if self.steps > self.max_steps {
            let message = format!("timing this program takes more than {}", text::counted(self.max_steps, "step"));
            return Err(Error::unsupported(message).note("its loops are long and do not fall into a repeating pattern"));
        }
        self.control.map_or(Ok(()), Control::checkpoint)
    }

    fn signal(&mut self, core: usize, _: Span) -> Mark<'p> {
        let core = &self.cores[core];
        let sent = [core.gate, core.last, core.memory].into_iter().max_by_key(|mark| mark.time).unwrap_or_default();
        Mark { time: sent.time + u64::from(self.model.machine.latency.sync), ..sent }
    }

    fn wait(&mut self, core: usize, signal: &Mark<'p>) {
        raise(&mut self.cores[core].gate, *signal);
    }

    fn iterate(&mut self, core: usize, inner: &'p Loop, iterations: &[u64]) -> u64 {
        let (watchers, core, depth) = (&mut self.watchers[core], &mut self.cores[core], iterations.len() - 1);
        if iterations[depth] == 0 {
            watchers.truncate(depth);
            watchers.push(Watcher::new(inner));
        }
        if core.count < self.exact { 0 } else { watchers[depth].skip(core, inner, iterations, self.model) }
    }
}

/// A load (false) or a store (true) of a tile of a tensor.
type Access = (u32, i64, bool);

pub(super) struct Core<'p> {
    /// The latest issue.
    pub last: Mark<'p>,
    /// How many instructions issued in that cycle.
    pub issued: u32,
    /// When the latest signal arrives.
    pub gate: Mark<'p>,
    /// When all loads and stores are complete.
    pub memory: Mark<'p>,
    pub written: [Mark<'p>; Reg::COUNT],
    pub read: [Mark<'p>; Reg::COUNT],
    pub units: [Vec<Mark<'p>>; 3],
    /// Holds at least the accesses that are not complete.
    pub tiles: FxHashMap<Access, Mark<'p>>,
    pub end: u64,
    count: u64,
}

impl<'p> Core<'p> {
    fn new(model: &Model) -> Self {
        let none = Mark::default();
        Core {
            last: none,
            issued: 0,
            gate: none,
            memory: none,
            written: [none; Reg::COUNT],
            read: [none; Reg::COUNT],
            units: model.machine.units.map(|unit| vec![none; unit.count as usize]),
            tiles: FxHashMap::default(),
            end: 0,
            count: 0,
        }
    }

    fn issue(&mut self, instr: &'p Instr, tile: i64, id: u64, model: &Model) -> Issue<'p> {
        let (since, task) = (self.last.time, model.task(instr));
        let (reason, blocker) = self.latest_obstacle(instr, tile, model);
        let start = blocker.time;
        let (release, end) = (start + u64::from(task.occupancy), start + u64::from(task.latency));
        let mark = |time| Mark { time, id, instr: Some(instr) };

        let units = &mut self.units[instr.op.unit()];
        let lane = units.iter().position(|unit| unit.time <= start).unwrap_or(0);
        units[lane] = mark(release);
        instr.reads().for_each(|reg| raise(&mut self.read[reg.index()], mark(end)));
        instr.writes().into_iter().for_each(|reg| self.written[reg.index()] = mark(end));
        if let Some(address) = instr.access() {
            if self.tiles.len() == self.tiles.capacity() {
                self.tiles.retain(|_, access| access.time >= start);
                self.tiles.reserve(self.tiles.len() + 8);
            }
            self.tiles.insert((address.tensor, tile, instr.is_store()), mark(end));
            raise(&mut self.memory, mark(end));
        }
        self.issued = if start == since { self.issued + 1 } else { 1 };
        (self.last, self.end, self.count) = (mark(start), self.end.max(end), self.count + 1);
        Issue { id, core: 0, instr, tile, lane, since, start, release, end, reason, blocker }
    }

    /// Of obstacles that end together, the one that says most about the program wins.
    fn latest_obstacle(&self, instr: &Instr, tile: i64, model: &Model) -> (Reason, Mark<'p>) {
        let mut latest = (Reason::InOrder, self.last);
        let mut consider = |reason, mark: Mark<'p>| {
            if mark.time >= latest.1.time.max(1) {
                latest = (reason, mark);
            }
        };
        if Some(self.issued) == model.machine.issue_width {
            consider(Reason::IssueWidth, Mark { time: self.last.time + 1, ..self.last });
        }
        consider(
            Reason::Unit,
            self.units[instr.op.unit()].iter().copied().min_by_key(|unit| unit.time).unwrap_or_default(),
        );
        if let Some(reg) = instr.writes() {
            consider(Reason::WriteAfterWrite(reg), self.written[reg.index()]);
            consider(Reason::WriteAfterRead(reg), self.read[reg.index()]);
        }
        if let Some(address) = instr.access() {
            let conflicting = [true, false].into_iter().filter(|&is_store| is_store || instr.is_store());
            conflicting
                .filter_map(|is_store| self.tiles.get(&(address.tensor, tile, is_store)))
                .for_each(|&mark| consider(Reason::Tile, mark));
        }
        instr.reads().for_each(|reg| consider(Reason::ReadAfterWrite(reg), self.written[reg.index()]));
        if self.gate.time > self.last.time {
            consider(Reason::Signal, self.gate);
        }
        latest
    }
}

fn raise<'p>(mark: &mut Mark<'p>, other: Mark<'p>) {
    if other.time >= mark.time {
        *mark = other;
    }
}
