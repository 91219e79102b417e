//! Cross-core counters and locks: who must set, and whose counter goes up.

use pipeloom_base::CoreKind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::event::{CoreId, Counter, CrossMode, LockTurn};

const IDS: usize = 16;

/// The cores of one block, in the order of [`CoreId::index`].
pub(crate) type Cores = SmallVec<[CoreId; 3]>;

/// A completed round; see [`crate::Event::Round`].
pub(crate) struct Round {
    pub counter: Counter,
    pub senders: Cores,
    pub receivers: Cores,
}

/// The state that all blocks of a group share.
#[derive(Default)]
pub(crate) struct ChipSignals {
    /// By core kind and id: the completed all-core rounds, each of which added one to every such core's counter.
    rounds: [[i64; IDS]; 2],
    /// The cores that have made their set of each round still open.
    arrived: FxHashMap<(CoreKind, u8, u32), u64>,
    turns: FxHashMap<(u32, i64), u64>,
}

impl ChipSignals {
    /// Whose turn it is at a lock.
    pub(crate) fn turn(&self, lock: LockTurn) -> u64 {
        self.turns.get(&lock.word).copied().unwrap_or(0)
    }

    pub(crate) fn pass_turn(&mut self, lock: LockTurn) {
        self.turns.insert(lock.word, lock.turn + 1);
    }
}

#[derive(Clone)]
struct CoreSignals {
    /// Without the all-core rounds, and so possibly negative.
    counters: [i64; Counter::COUNT],
    /// By FFTS mode and id: all sets so far for mode 0, and sets in no round yet for the others.
    sent: [[u32; IDS]; 3],
}

pub(crate) struct BlockSignals {
    pub cores: Cores,
    blocks: u32,
    state: Vec<CoreSignals>,
}

impl BlockSignals {
    pub(crate) fn new(blocks: u32) -> Self {
        BlockSignals { cores: Cores::new(), blocks, state: Vec::new() }
    }

    pub(crate) fn restart(&mut self, cores: Cores) {
        self.state.clear();
        self.state.resize(cores.len(), CoreSignals { counters: [0; Counter::COUNT], sent: [[0; IDS]; 3] });
        self.cores = cores;
    }

    pub(crate) fn is_raised(&self, chip: &ChipSignals, core: CoreId, counter: Counter) -> bool {
        let shared = match counter {
            Counter::Ffts(id) => chip.rounds[core.kind as usize][usize::from(id)],
            Counter::Direct(_) => 0,
        };
        self.state[usize::from(core.index)].counters[counter.index()] + shared > 0
    }

    pub(crate) fn lower(&mut self, core: CoreId, counter: Counter) {
        self.state[usize::from(core.index)].counters[counter.index()] -= 1;
    }

    /// Makes a set, and gives the round that it completes.
    pub(crate) fn set(&mut self, chip: &mut ChipSignals, core: CoreId, mode: CrossMode, id: u8) -> Option<Round> {
        let other_kind = if core.kind == CoreKind::Cube { CoreKind::Vector } else { CoreKind::Cube };
        let round = match mode {
            CrossMode::AllCores => return self.set_for_all(chip, core, id),
            CrossMode::SubBlocks => self.gather(core, mode, id, core.kind)?,
            CrossMode::CubeVector => self.gather(core, mode, id, other_kind)?,
            CrossMode::Direct => {
                let (sub, id) = if core.kind == CoreKind::Cube { (id / 16, id % 16) } else { (0, id + 16 * core.sub) };
                let receivers = self.of_kind(other_kind).filter(|receiver| receiver.sub == sub).collect();
                Round { counter: Counter::Direct(id), senders: Cores::from_slice(&[core]), receivers }
            }
        };
        for receiver in &round.receivers {
            self.state[usize::from(receiver.index)].counters[round.counter.index()] += 1;
        }
        Some(round)
    }

    /// A round among one block's cores, which every core of the sender's kind must join.
    fn gather(&mut self, core: CoreId, mode: CrossMode, id: u8, to: CoreKind) -> Option<Round> {
        let (mode, slot) = (mode as usize, usize::from(id));
        self.state[usize::from(core.index)].sent[mode][slot] += 1;
        let senders: Cores = self.of_kind(core.kind).collect();
        if senders.iter().any(|sender| self.state[usize::from(sender.index)].sent[mode][slot] == 0) {
            return None;
        }
        for sender in &senders {
            self.state[usize::from(sender.index)].sent[mode][slot] -= 1;
        }
        Some(Round { counter: Counter::Ffts(id), senders, receivers: self.of_kind(to).collect() })
    }

    fn set_for_all(&mut self, chip: &mut ChipSignals, core: CoreId, id: u8) -> Option<Round> {
        let sent = &mut self.state[usize::from(core.index)].sent[CrossMode::AllCores as usize][usize::from(id)];
        *sent += 1;
        let key = (core.kind, id, *sent);
        let arrived = chip.arrived.entry(key).or_default();
        *arrived += 1;
        if *arrived < self.of_kind(core.kind).count() as u64 * u64::from(self.blocks) {
            return None;
        }
        chip.arrived.remove(&key);
        chip.rounds[core.kind as usize][usize::from(id)] += 1;
        let in_block = |block| self.of_kind(core.kind).map(move |core| CoreId { block, ..core });
        let everyone: Cores = (0..self.blocks).flat_map(in_block).collect();
        Some(Round { counter: Counter::Ffts(id), senders: everyone.clone(), receivers: everyone })
    }

    fn of_kind(&self, kind: CoreKind) -> impl Iterator<Item = CoreId> {
        self.cores.iter().copied().filter(move |core| core.kind == kind)
    }
}
