//! An oracle that tries every order in which instructions can start and finish. It has no clocks and no notion of
//! happens-before: a race is two conflicting instructions that are under way at once.

use std::collections::{BTreeSet, HashSet};

use pipeloom_base::Pipe;

/// Bytes of UB (one for each core) or of global memory, as a bit for each block of 32.
#[derive(Clone, Copy, Debug, Default)]
pub struct Blocks {
    pub ub: u32,
    pub gm: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Work {
        pipe: Pipe,
        reads: Blocks,
        writes: Blocks,
    },
    Set(Pipe, Pipe, u8),
    Wait(Pipe, Pipe, u8),
    Barrier(Option<Pipe>),
    /// A flag that all cores must set. Each core sets an id at most once.
    Arrive(Pipe, u8),
    Meet(u8),
}

impl Action {
    fn pipe(self) -> Pipe {
        match self {
            Action::Work { pipe, .. } | Action::Set(pipe, ..) | Action::Wait(_, pipe, _) | Action::Arrive(pipe, _) => {
                pipe
            }
            Action::Barrier(pipe) => pipe.unwrap_or(Pipe::S),
            Action::Meet(_) => Pipe::S,
        }
    }

    /// Whether what follows on its pipe must wait until it has finished.
    fn blocks(self) -> bool {
        matches!(self, Action::Wait(..) | Action::Barrier(_) | Action::Meet(_))
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// Pairs of positions, the lower first.
    pub races: BTreeSet<(usize, usize)>,
    pub hangs: bool,
}

/// Each instruction with its core, in program order.
pub struct Machine<'a> {
    pub program: &'a [(usize, Action)],
    pub cores: usize,
}

impl Machine<'_> {
    pub fn explore(&self) -> Outcome {
        let mut outcome = Outcome::default();
        let (mut seen, mut pending) = (HashSet::from([(0u64, 0u64)]), vec![(0, 0)]);
        while let Some((started, finished)) = pending.pop() {
            let mut can_move = false;
            for index in (0..self.program.len()).filter(|index| finished >> index & 1 == 0) {
                let next = match started >> index & 1 {
                    0 if self.can_start(index, started, finished) => {
                        let rivals = (0..self.program.len()).filter(|other| (started & !finished) >> other & 1 == 1);
                        let rivals = rivals.filter(|&other| self.conflict(index, other));
                        outcome.races.extend(rivals.map(|other| (index.min(other), index.max(other))));
                        // An instruction that blocks does nothing until it finishes.
                        (started | 1 << index, finished | u64::from(self.program[index].1.blocks()) << index)
                    }
                    1 if self.can_finish(index, finished) => (started, finished | 1 << index),
                    _ => continue,
                };
                can_move = true;
                pending.extend(seen.insert(next).then_some(next));
            }
            outcome.hangs |= !can_move && finished.count_ones() as usize != self.program.len();
        }
        outcome
    }

    /// The instructions of the same core before `index`.
    fn before(&self, index: usize) -> impl Iterator<Item = (usize, Action)> {
        let earlier = self.program[..index].iter().enumerate();
        earlier
            .filter(move |(_, (core, _))| *core == self.program[index].0)
            .map(|(other, &(_, action))| (other, action))
    }

    fn can_start(&self, index: usize, started: u64, finished: u64) -> bool {
        let action = self.program[index].1;
        let holds_up =
            |earlier: Action| earlier.pipe() == action.pipe() || earlier.pipe() == Pipe::S && earlier.blocks();
        self.before(index).all(|(other, earlier)| !holds_up(earlier) || started >> other & 1 == 1)
            && (!action.blocks() || self.can_finish(index, finished))
    }

    fn can_finish(&self, index: usize, finished: u64) -> bool {
        let (core, action) = self.program[index];
        let done =
            || self.program.iter().enumerate().filter(|(other, _)| finished >> other & 1 == 1).map(|(_, &step)| step);
        let is_raised = |flag| {
            let on_core = done().filter(|&(other, _)| other == core);
            on_core.fold(false, |raised, (_, action)| match action {
                Action::Set(from, to, id) | Action::Wait(from, to, id) => raised ^ ((from, to, id) == flag),
                _ => raised,
            })
        };
        let is_drained = |pipe: Option<Pipe>| {
            let mut work =
                self.before(index).filter(|(_, earlier)| matches!(earlier, Action::Work { .. }) || pipe.is_none());
            work.all(|(other, earlier)| pipe.is_some_and(|pipe| pipe != earlier.pipe()) || finished >> other & 1 == 1)
        };
        match action {
            Action::Work { .. } => true,
            Action::Set(from, to, id) => is_drained(Some(from)) && !is_raised((from, to, id)),
            Action::Wait(from, to, id) => is_raised((from, to, id)),
            Action::Barrier(pipe) => is_drained(pipe),
            Action::Arrive(pipe, _) => is_drained(Some(pipe)),
            Action::Meet(id) => {
                done().filter(|(_, action)| matches!(action, Action::Arrive(_, other) if *other == id)).count()
                    == self.cores
            }
        }
    }

    fn conflict(&self, a: usize, b: usize) -> bool {
        let ((a_core, a), (b_core, b)) = (self.program[a], self.program[b]);
        let (
            Action::Work { pipe: p, reads: a_reads, writes: a_writes },
            Action::Work { pipe: q, reads: b_reads, writes: b_writes },
        ) = (a, b)
        else {
            return false;
        };
        let meet = |x: Blocks, y: Blocks| x.gm & y.gm != 0 || a_core == b_core && x.ub & y.ub != 0;
        // The scalar unit keeps its own accesses in order.
        (a_core, p, q) != (b_core, Pipe::S, Pipe::S)
            && (meet(a_writes, b_writes) || meet(a_writes, b_reads) || meet(a_reads, b_writes))
    }
}
