//! Which scalars and views were computed from bytes that nothing wrote.

use pipeloom_base::Operand;
use pipeloom_ir::OpId;
use rustc_hash::FxHashMap;

use crate::code::{Instr, Pure};
use crate::scalar::Scalar;

/// For each such slot, the load that read the bytes. Nearly always empty.
#[derive(Default)]
pub(super) struct Taint(FxHashMap<Operand, OpId>);

impl Taint {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The origin of the first of these slots that is unwritten.
    #[inline]
    pub fn of<'a>(&self, slots: impl IntoIterator<Item = &'a Operand>) -> Option<OpId> {
        if self.is_empty() { None } else { slots.into_iter().find_map(|slot| self.0.get(slot).copied()) }
    }

    pub fn set(&mut self, slot: Option<Operand>, origin: Option<OpId>) {
        match (slot, origin) {
            (Some(slot), Some(origin)) => drop(self.0.insert(slot, origin)),
            (Some(slot), None) if !self.is_empty() => drop(self.0.remove(&slot)),
            _ => {}
        }
    }

    /// Follows a pure instruction. An input that cannot change the result does not spoil it.
    #[cold]
    pub fn follow(&mut self, instr: &Instr, pure: Pure, scalars: &[i64]) {
        let is_written_as = |value: i64| {
            let is_value = |&input: &Operand| matches!(input, Operand::Scalar(slot) if scalars[slot as usize] == value);
            instr.inputs.iter().any(|input| is_value(input) && !self.0.contains_key(input))
        };
        let origin = match pure {
            Pure::Select => {
                self.of([&instr.inputs[0], &instr.inputs[if scalars[instr.a as usize] != 0 { 1 } else { 2 }]])
            }
            Pure::Scalar(Scalar::And | Scalar::Mul, _) if is_written_as(0) => None,
            Pure::Scalar(Scalar::Or, ty) if is_written_as(crate::scalar::wrap(-1, ty)) => None,
            _ => self.of(&instr.inputs),
        };
        self.set(instr.output, origin);
    }
}
