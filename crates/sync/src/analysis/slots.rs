//! What can be told about an event id that is computed at run time.

use pipeloom_ir::{OpId, OpKind, ValueId};

use super::Analysis;
use super::poly::{Poly, Var};
use super::symbols::Meaning;

/// How many ops deep an id is followed.
const DEPTH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EventId {
    /// Bit `n` says that it may be `n`.
    pub choices: u8,
    /// Equal ones have the same value within a trip.
    formula: Poly,
    /// It keeps its value throughout any loop that is nested deeper than this.
    pub depth: u32,
    /// The loop and the number of slots, if it is the same whenever a multi-buffer of that loop is in the same slot.
    pub rotation: Option<(OpId, u32)>,
}

impl EventId {
    /// `None` unless it is below 8.
    pub fn fixed(id: i64) -> Option<EventId> {
        let choices = 1u8.checked_shl(id.try_into().ok()?)?;
        Some(EventId { choices, formula: id.into(), depth: 0, rotation: None })
    }

    pub fn is_fixed(&self) -> bool {
        self.choices.count_ones() == 1
    }
}

impl Analysis<'_> {
    /// For an operand of `user`. `None` unless it is certainly below 8.
    pub(crate) fn event_id(&self, value: ValueId, user: OpId) -> Option<EventId> {
        let formula = self.symbols.known(value)?;
        let choices = self.choices(formula, DEPTH)?;
        if choices.count_ones() == 1 {
            return EventId::fixed(choices.trailing_zeros().into());
        }
        let mut remainders = Vec::new();
        let rotation = self.find_remainders(formula, DEPTH, &mut remainders).and_then(|()| {
            let &[(dividend, modulus)] = &remainders[..] else { return None };
            let counts_trips = |&op: &OpId| {
                let ahead = self.iteration(op).and_then(|iteration| iteration.minus(dividend)?.split(&modulus.into()));
                ahead.is_some_and(|(_, rest)| rest.as_const().is_some())
            };
            Some((self.module.ancestors(user).find(counts_trips)?, u32::try_from(modulus).ok()?))
        });
        Some(EventId { choices, formula: formula.clone(), depth: self.symbols.depth_of(formula), rotation })
    }

    fn choices(&self, id: &Poly, depth: u32) -> Option<u8> {
        let var = id.vars().next().filter(|&var| *id == Poly::from(var) && depth > 0);
        if let Some(Meaning::Op(OpKind::Select, _, inputs)) = var.map(|var| &self.symbols.atom(var).meaning) {
            return Some(self.choices(&inputs[1], depth - 1)? | self.choices(&inputs[2], depth - 1)?);
        }
        let range = self.symbols.range(id);
        (range.low >= 0 && range.high < 8).then(|| (range.low..=range.high).fold(0, |choices, id| choices | 1 << id))
    }

    /// Collects the remainders that `poly` is computed from. `None` if it also depends on something else that a loop
    /// can change.
    fn find_remainders<'a>(&'a self, poly: &Poly, depth: u32, found: &mut Vec<(&'a Poly, i64)>) -> Option<()> {
        let varies = |&var: &Var| self.symbols.atom(var).depth > 0;
        for var in poly.vars().filter(varies) {
            match &self.symbols.atom(var).meaning {
                Meaning::Opaque(..) | Meaning::Trip(_) => return None,
                Meaning::Mod(dividend, modulus) if found.contains(&(dividend, *modulus)) => {}
                Meaning::Mod(dividend, modulus) => found.push((dividend, *modulus)),
                other => {
                    let depth = depth.checked_sub(1)?;
                    other.inputs().into_iter().try_for_each(|input| self.find_remainders(input, depth, found))?
                }
            }
        }
        Some(())
    }

    /// The number of a loop's trip, counted straight through the `scf.for` nest around it.
    fn iteration(&self, op: OpId) -> Option<Poly> {
        let (mut iteration, mut inner_trips) = (Poly::default(), Poly::from(1));
        for outer in crate::iteration::nest(self.module, op) {
            let (trip, trips) = self.loops.get(&outer)?.counted.as_ref()?;
            iteration = trip.times(&inner_trips)?.plus(&iteration)?;
            inner_trips = inner_trips.times(trips)?;
        }
        (self.module.kind(op) == OpKind::For).then_some(iteration)
    }
}
