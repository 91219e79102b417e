//! The on-chip memories of one block.

use pipeloom_base::{BufferId, CoreKind, Space, View};

use super::bank::Bank;

/// The on-chip memories and `memref.alloc` buffers of a block's cores. They grow as they are used, and one `Local`
/// serves block after block.
pub struct Local {
    cores: Vec<Core>,
    pub(super) tracks: bool,
}

struct Core {
    kind: CoreKind,
    /// The physical memories by [`Space::index`], then the allocations by id.
    banks: Vec<Bank>,
}

impl Local {
    /// With `track_unwritten` off, values are the same but nothing is ever reported as unwritten.
    pub fn new(cores: &[CoreKind], track_unwritten: bool) -> Local {
        Local { cores: cores.iter().map(|&kind| Core { kind, banks: Vec::new() }).collect(), tracks: track_unwritten }
    }

    /// Makes everything unwritten, as at the start of a block.
    pub fn reset(&mut self) {
        self.cores.iter_mut().flat_map(|core| &mut core.banks).for_each(Bank::forget_all);
    }

    /// Makes an allocation unwritten, as when its `memref.alloc` runs.
    pub fn renew(&mut self, core: usize, buffer: BufferId) {
        if let Some(bank) = self.cores[core].banks.get_mut(Space::COUNT + buffer.index()) {
            bank.forget_all();
        }
    }

    /// The position of the `nth` core of a kind.
    pub(crate) fn find(&self, kind: CoreKind, nth: usize) -> Option<usize> {
        (0..self.cores.len()).filter(|&core| self.cores[core].kind == kind).nth(nth)
    }

    #[inline]
    pub(super) fn bank(&mut self, core: usize, view: &View) -> &mut Bank {
        let (core, index) = self.place(core, view);
        let banks = &mut self.cores[core].banks;
        if index >= banks.len() {
            banks.resize_with(index + 1, || Bank::unwritten(self.tracks));
        }
        &mut banks[index]
    }

    /// A bank that [`Local::bank`] has given.
    #[inline]
    pub(super) fn known_bank(&self, core: usize, view: &View) -> &Bank {
        let (core, index) = self.place(core, view);
        &self.cores[core].banks[index]
    }

    /// A core that lacks the view's memory reaches that of the block's first core that has it.
    #[inline]
    fn place(&self, core: usize, view: &View) -> (usize, usize) {
        let owner = if view.space == Space::Ub { CoreKind::Vector } else { CoreKind::Cube };
        let core = if self.cores[core].kind == owner { core } else { self.find(owner, 0).unwrap_or(core) };
        let is_physical = view.buffer == BufferId::PHYSICAL;
        (core, if is_physical { view.space.index() } else { Space::COUNT + view.buffer.index() })
    }
}
