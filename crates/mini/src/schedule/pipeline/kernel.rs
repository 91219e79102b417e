//! A modulo schedule written out as prologue, loop and epilogue.
//!
//! Time is cut into rows of one interval. Row `r` runs stage `s` of iteration `r - s`, for each stage. The rows in which
//! every stage has an iteration are alike, and become the loop.

use super::flow::{Flow, Operand, Origin};
use super::registers::Registers;
use crate::program::{Instr, Loop, Node};
use crate::tree;

pub struct Kernel<'a> {
    pub flow: &'a Flow,
    pub starts: Vec<u64>,
    pub interval: i64,
}

impl Kernel<'_> {
    pub fn start(&self, at: usize, iteration: i64) -> i64 {
        self.starts[at] as i64 + iteration * self.interval
    }

    pub fn stages(&self) -> u64 {
        self.starts.iter().max().map_or(1, |last| last / self.interval as u64 + 1)
    }

    /// About how many lines [`Kernel::emit`] gives.
    pub fn lines(&self, copies: u64) -> u64 {
        let looped = self.steady_rows(copies).1.saturating_sub(1) * copies;
        (self.flow.iterations() - 1 - looped) * self.flow.code.len() as u64 + self.flow.last_length as u64
    }

    pub fn emit(&self, inner: &Loop, registers: &Registers) -> Vec<Node> {
        let (depth, copies) = (self.flow.depth(), registers.copies);
        let (first, trips) = self.steady_rows(copies);
        let flat = |rows: std::ops::Range<u64>| {
            let bind = |(mut instr, iteration): (Instr, i64)| {
                instr.address.bind(depth, iteration);
                instr
            };
            Node::Block(rows.flat_map(|row| self.row(row, registers)).map(bind).collect())
        };
        let repeat = |(mut instr, iteration): (Instr, i64)| {
            instr.address.substitute(depth, copies as i64, iteration);
            instr
        };
        let steady =
            Node::Block((first..first + copies).flat_map(|row| self.row(row, registers)).map(repeat).collect());
        let parts = vec![
            Node::Block(self.preloads(registers)),
            flat(0..first),
            Node::Loop(Loop { is_kernel: true, ..inner.with(trips, vec![steady]) }),
            flat(first + trips * copies..self.flow.iterations() + first),
        ];
        let mut nodes = Vec::new();
        tree::extend(&mut nodes, parts, depth);
        nodes
    }

    /// The first row of the loop, and its trip count.
    fn steady_rows(&self, copies: u64) -> (u64, u64) {
        let whole = self.flow.iterations() - u64::from(self.flow.last_length < self.flow.code.len());
        (self.stages() - 1, whole.saturating_sub(self.stages() - 1) / copies)
    }

    fn preloads(&self, registers: &Registers) -> Vec<Instr> {
        let hoisted = self.flow.hoisted.iter().enumerate().map(|(index, load)| {
            let mut load = Instr { dest: registers.get(Operand::Hoisted(index), 0), ..load.clone() };
            load.address.bind(self.flow.depth(), 0);
            load
        });
        let earlier = self.flow.entries.iter().filter_map(|entry| {
            let Origin::Memory(address) = &entry.origin else { return None };
            let dest = registers.get(Operand::Result { of: entry.of, distance: entry.distance }, 0);
            Some(Instr::load(dest, address.clone(), self.flow.code[entry.of].span))
        });
        hoisted.chain(earlier).collect()
    }

    /// The instructions of a row in order, each with its iteration.
    fn row(&self, row: u64, registers: &Registers) -> Vec<(Instr, i64)> {
        let (flow, interval) = (self.flow, self.interval as u64);
        let mut order: Vec<usize> = (0..flow.code.len()).collect();
        order.sort_by_key(|&at| self.starts[at] % interval);
        let instance = |at: usize| {
            let iteration = row.checked_sub(self.starts[at] / interval)?;
            (iteration + u64::from(at >= flow.last_length) < flow.iterations()).then_some(())?;
            let register = |operand| registers.get(operand, iteration as i64);
            let (dest, sources) = (register(Operand::Result { of: at, distance: 0 }), flow.operands[at].map(register));
            Some((Instr { dest, sources, ..flow.code[at].clone() }, iteration as i64))
        };
        order.into_iter().filter_map(instance).collect()
    }
}
