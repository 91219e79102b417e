//! A program as a tree of blocks and loops.

use pipeloom_base::Span;

use crate::address::Address;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Mm = 1,
    Vadd,
    Vmul,
    Load,
    Store,
}

impl Op {
    pub const ALL: [Op; 5] = [Op::Mm, Op::Vadd, Op::Vmul, Op::Load, Op::Store];

    pub const fn name(self) -> &'static str {
        ["MM", "VADD", "VMUL", "LOAD", "STORE"][self as usize - 1]
    }

    pub fn from_name(name: &str) -> Option<Op> {
        Op::ALL.into_iter().find(|op| op.name().eq_ignore_ascii_case(name))
    }

    /// An index into [`UNITS`].
    pub const fn unit(self) -> usize {
        match self {
            Op::Mm => 0,
            Op::Vadd | Op::Vmul => 1,
            Op::Load | Op::Store => 2,
        }
    }
}

/// The kinds of unit, by id.
pub const UNITS: [&str; 3] = ["MXU", "VEC", "DMA"];

/// `R0` to `R15`, or from 16 on a value that has no register yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    pub const ZERO: Reg = Reg(0);
    pub const COUNT: usize = 16;

    pub const fn value(index: usize) -> Reg {
        Reg((Reg::COUNT + index) as u32)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn is_physical(self) -> bool {
        self.index() < Reg::COUNT
    }
}

/// Fields that an opcode does not use are `R0`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instr {
    pub op: Op,
    pub dest: Reg,
    pub sources: [Reg; 2],
    /// Means something only for `LOAD` and `STORE`.
    pub address: Address,
    pub span: Span,
}

impl Instr {
    pub fn load(dest: Reg, address: Address, span: Span) -> Instr {
        Instr { op: Op::Load, dest, sources: [Reg::ZERO; 2], address, span }
    }

    pub fn store(source: Reg, address: Address, span: Span) -> Instr {
        Instr { op: Op::Store, dest: Reg::ZERO, sources: [source, Reg::ZERO], address, span }
    }

    pub fn access(&self) -> Option<&Address> {
        matches!(self.op, Op::Load | Op::Store).then_some(&self.address)
    }

    pub fn is_store(&self) -> bool {
        self.op == Op::Store
    }

    /// The different registers that it reads, without `R0`.
    pub fn reads(&self) -> impl Iterator<Item = Reg> + use<> {
        let [first, second] = self.sources;
        [first, if second == first { Reg::ZERO } else { second }].into_iter().filter(|&reg| reg != Reg::ZERO)
    }

    pub fn writes(&self) -> Option<Reg> {
        Some(self.dest).filter(|&reg| reg != Reg::ZERO)
    }

    /// What it reads, then what it writes.
    pub fn registers(&self) -> impl Iterator<Item = Reg> + use<> {
        self.reads().chain(self.writes())
    }

    pub fn rename(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        for reg in self.sources.iter_mut().chain([&mut self.dest]).filter(|reg| **reg != Reg::ZERO) {
            *reg = rename(*reg);
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Block(Vec<Instr>),
    Loop(Loop),
    Sync(Sync, Span),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub variable: String,
    pub trips: u64,
    pub body: Vec<Node>,
    pub span: Span,
    /// Whether the body is the steady state of a software pipeline, whose order must stay.
    pub is_kernel: bool,
}

impl Loop {
    pub fn with(&self, trips: u64, body: Vec<Node>) -> Loop {
        Loop { variable: self.variable.clone(), trips, body, span: self.span, is_kernel: self.is_kernel }
    }

    /// The body, if it is one block.
    pub fn block(&self) -> Option<&[Instr]> {
        match &self.body[..] {
            [Node::Block(block)] => Some(block),
            _ => None,
        }
    }
}

/// Synchronisation between cores, which are named by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sync {
    Signal(usize),
    Wait(usize),
    Barrier,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tensor {
    pub name: String,
    /// The memory level that it lives in, and where the program says so.
    pub level: Option<(String, Span)>,
    /// Whether it only holds intermediate values, and so is neither input nor output.
    pub is_scratch: bool,
    /// Whether its first tile is written `[name+0]`, not `[name]`.
    pub is_indexed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub tensors: Vec<Tensor>,
    /// The names of the values from [`Reg::value`] 0 on.
    pub values: Vec<String>,
    /// At least one.
    pub cores: Vec<Vec<Node>>,
}

impl Program {
    /// A program with the same tensors and other code.
    pub(crate) fn with(&self, cores: Vec<Vec<Node>>) -> Program {
        Program { tensors: self.tensors.clone(), values: Vec::new(), cores }
    }

    /// Visits each instruction once, with the trip counts of the loops around it.
    pub fn visit<'a>(&'a self, mut visit: impl FnMut(&'a Instr, &[u64])) {
        self.cores.iter().for_each(|nodes| crate::tree::visit(nodes, &[], &mut visit));
    }

    /// How many instructions a run executes.
    pub fn executed(&self) -> u64 {
        self.cores.iter().map(|nodes| crate::tree::executed(nodes)).fold(0, u64::saturating_add)
    }

    /// How many instructions the busiest core executes.
    pub fn most_executed(&self) -> u64 {
        self.cores.iter().map(|nodes| crate::tree::executed(nodes)).max().unwrap_or(0)
    }

    /// How many instructions of one kind a run executes.
    pub fn count(&self, op: Op) -> u64 {
        let mut count = 0;
        self.visit(|instr, trips| count += u64::from(instr.op == op) * crate::tree::repeats(trips));
        count
    }

    /// The lines of its code, as [`Program::lines`] gives them.
    pub fn line_count(&self) -> usize {
        self.cores.iter().map(|nodes| crate::tree::lines(nodes) + usize::from(self.cores.len() > 1)).sum()
    }

    pub fn has_loops(&self) -> bool {
        self.cores.iter().flatten().any(|node| matches!(node, Node::Loop(_)))
    }

    /// For each tensor, the tiles up to the last one that is used.
    pub fn extents(&self) -> Vec<u64> {
        let mut extents = vec![0; self.tensors.len()];
        self.visit(|instr, trips| {
            if let Some(address) = instr.access().filter(|_| !trips.contains(&0)) {
                let extent = &mut extents[address.tensor as usize];
                *extent = (address.range(trips).1 as u64 + 1).max(*extent);
            }
        });
        extents
    }

    /// For each tensor, whether anything is stored to it.
    pub(crate) fn stored(&self) -> Vec<bool> {
        let mut stored = vec![false; self.tensors.len()];
        self.visit(|instr, _| {
            if instr.is_store() {
                stored[instr.address.tensor as usize] = true;
            }
        });
        stored
    }

    /// Adds a scratch tensor whose name starts with `stem`.
    pub(crate) fn add_scratch(&mut self, stem: &str) -> u32 {
        let taken: rustc_hash::FxHashSet<&str> = self.tensors.iter().map(|tensor| tensor.name.as_str()).collect();
        let mut names = std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}{number}")));
        let name = names.find(|name| !taken.contains(name.as_str())).unwrap_or_default();
        self.tensors.push(Tensor { name, level: None, is_scratch: true, is_indexed: true });
        self.tensors.len() as u32 - 1
    }

    /// Takes back the last [`Program::add_scratch`] if nothing uses that tensor.
    pub(crate) fn drop_unused_scratch(&mut self) {
        if self.extents().last() == Some(&0) {
            self.tensors.pop();
        }
    }

    /// The same program in the form that everything but the assembler works on: with no empty block, no two blocks in
    /// a row, and no loop that runs less than twice.
    pub fn normalize(mut self) -> Program {
        self.cores = self.cores.into_iter().map(crate::tree::normalize).collect();
        self
    }
}
