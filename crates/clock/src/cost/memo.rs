//! A loop gives a vector op the same operands again and again, and comparing them is quicker than working out a cost.

use pipeloom_base::Access;

use super::Cost;

/// The last two costs of one op, as buffers often alternate.
#[derive(Clone, Default)]
pub(crate) struct Memo(Vec<(Vec<Access>, Cost)>);

impl Memo {
    const ENTRIES: usize = 2;

    /// `accesses` must be all that the cost depends on.
    #[inline]
    pub fn cost(&mut self, accesses: &[Access], work_out: impl FnOnce() -> Cost) -> Cost {
        match self.0.iter().find(|(known, _)| known == accesses) {
            Some((_, cost)) => *cost,
            None => self.remember(accesses, work_out()),
        }
    }

    fn remember(&mut self, accesses: &[Access], cost: Cost) -> Cost {
        let mut known = if self.0.len() == Memo::ENTRIES { self.0.remove(0).0 } else { Vec::new() };
        accesses.clone_into(&mut known);
        self.0.push((known, cost));
        cost
    }
}
