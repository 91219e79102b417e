//! A loop gives a vector op the same operands again and again, and comparing them is quicker than working out a cost.

use pipeloom_base::Access;

use super::Cost;

/// The latest costs of one op.
#[derive(Clone, Default)]
pub(crate) struct Memo {
    /// By [`pipeloom_sim::Work::repeat`].
    repeated: Option<(u32, Cost)>,
    /// Two, as buffers often alternate.
    recent: Vec<(Vec<Access>, Cost)>,
}

impl Memo {
    const ENTRIES: usize = 2;

    #[inline]
    pub fn repeated_cost(&mut self, repeat: u32, work_out: impl FnOnce() -> Cost) -> Cost {
        match self.repeated {
            Some((known, cost)) if known == repeat => cost,
            _ => self.repeated.insert((repeat, work_out())).1,
        }
    }

    /// `accesses` must be all that the cost depends on.
    #[inline]
    pub fn cost(&mut self, accesses: &[Access], work_out: impl FnOnce() -> Cost) -> Cost {
        match self.recent.iter().find(|(known, _)| known == accesses) {
            Some((_, cost)) => *cost,
            None => self.remember(accesses, work_out()),
        }
    }

    fn remember(&mut self, accesses: &[Access], cost: Cost) -> Cost {
        let mut known = if self.recent.len() == Memo::ENTRIES { self.recent.remove(0).0 } else { Vec::new() };
        accesses.clone_into(&mut known);
        self.recent.push((known, cost));
        cost
    }
}
