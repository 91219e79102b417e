//! Collects instructions, and does what the device's compiler would: folds constants, computes a repeated value once,
//! and moves what a loop does not change out of it.

use pipeloom_base::{DType, Operand, Operands, View};
use pipeloom_ir::OpId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::code::{Action, Cost, Instr, Pure, builtin, slot};
use crate::scalar::{Float, Scalar};
use crate::views::EMPTY;

type Key = (Pure, SmallVec<[Operand; 4]>);

/// A region that is being decoded.
#[derive(Default)]
struct Level {
    instrs: Vec<Instr>,
    /// What it has added to [`Emitter::known`].
    keys: Vec<Key>,
    is_loop: bool,
}

#[derive(Clone, Copy)]
struct Origin {
    /// The level that defines the slot.
    depth: u32,
    is_constant: bool,
}

const CONSTANT: Origin = Origin { depth: 0, is_constant: true };

pub(super) struct Emitter {
    pub scalars: Vec<i64>,
    pub views: Vec<View>,
    /// The op that new instructions belong to.
    pub op: OpId,
    pub emitted: usize,
    scalar_origins: Vec<Origin>,
    view_origins: Vec<Origin>,
    constants: FxHashMap<i64, Operand>,
    known: FxHashMap<Key, Operand>,
    levels: Vec<Level>,
    labels: u32,
}

impl Emitter {
    pub fn new(op: OpId) -> Self {
        Emitter {
            scalars: vec![0; builtin::COUNT as usize],
            views: Vec::new(),
            op,
            emitted: 0,
            scalar_origins: vec![Origin { depth: 0, is_constant: false }; builtin::COUNT as usize],
            view_origins: Vec::new(),
            constants: FxHashMap::default(),
            known: FxHashMap::default(),
            levels: vec![Level::default()],
            labels: 0,
        }
    }

    pub fn finish(&mut self) -> Vec<Instr> {
        std::mem::take(&mut self.levels[0].instrs)
    }

    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    /// A slot that instructions of the current level write.
    pub fn fresh(&mut self, is_view: bool) -> Operand {
        let origin = Origin { depth: self.depth() as u32, is_constant: false };
        if is_view { self.add_view(EMPTY, origin) } else { self.add_scalar(0, origin) }
    }

    fn add_scalar(&mut self, value: i64, origin: Origin) -> Operand {
        self.scalars.push(value);
        self.scalar_origins.push(origin);
        Operand::Scalar(self.scalars.len() as u32 - 1)
    }

    fn add_view(&mut self, view: View, origin: Origin) -> Operand {
        self.views.push(view);
        self.view_origins.push(origin);
        Operand::View(self.views.len() as u32 - 1)
    }

    fn origin(&mut self, operand: Operand) -> &mut Origin {
        match operand {
            Operand::Scalar(slot) => &mut self.scalar_origins[slot as usize],
            Operand::View(slot) => &mut self.view_origins[slot as usize],
        }
    }

    /// Says that the current level now defines a slot, as when a loop has ended and left its result there.
    pub fn adopt(&mut self, operand: Operand) {
        self.origin(operand).depth = self.depth() as u32;
    }

    pub fn int(&mut self, value: i64) -> Operand {
        if let Some(&known) = self.constants.get(&value) {
            return known;
        }
        let constant = self.add_scalar(value, CONSTANT);
        self.constants.insert(value, constant);
        constant
    }

    pub fn constant(&self, operand: Operand) -> Option<i64> {
        let Operand::Scalar(slot) = operand else { return None };
        self.scalar_origins[slot as usize].is_constant.then(|| self.scalars[slot as usize])
    }

    /// The values of these slots, if all are constants.
    pub fn constants<'a>(&'a self, slots: &'a [Operand]) -> Option<Operands<'a>> {
        let is_constant = |&operand: &Operand| match operand {
            Operand::Scalar(slot) => self.scalar_origins[slot as usize].is_constant,
            Operand::View(slot) => self.view_origins[slot as usize].is_constant,
        };
        slots.iter().all(is_constant).then_some(Operands { slots, scalars: &self.scalars, views: &self.views })
    }

    pub fn label(&mut self) -> u32 {
        self.labels += 1;
        self.labels - 1
    }

    pub fn push(&mut self, action: Action, inputs: &[Operand], output: Option<Operand>, cost: Cost) {
        self.push_at(self.depth(), Instr::new(action, self.op, inputs, output, cost));
    }

    fn push_at(&mut self, depth: usize, instr: Instr) {
        self.emitted += 1;
        self.levels[depth].instrs.push(instr);
    }

    pub fn place(&mut self, label: u32) {
        self.push(Action::Label(label), &[], None, Cost::Free);
    }

    pub fn open(&mut self, is_loop: bool) {
        self.levels.push(Level { is_loop, ..Level::default() });
    }

    /// Forgets the values of the current level, as the next instruction can be reached without them.
    pub fn forget(&mut self) {
        let depth = self.depth();
        for key in self.levels[depth].keys.drain(..) {
            self.known.remove(&key);
        }
    }

    pub fn close(&mut self) {
        self.forget();
        let depth = self.depth();
        let inner = self.levels.remove(depth).instrs;
        self.levels[depth - 1].instrs.extend(inner);
    }

    /// Gives each slot of `to` the value that its partner in `from` has now.
    pub fn assign(&mut self, to: &[Operand], from: &[Operand]) {
        let mut from = from.to_vec();
        for (position, source) in from.iter_mut().enumerate() {
            if to[..position.min(to.len())].contains(source) {
                let saved = self.fresh(matches!(source, Operand::View(_)));
                self.push(Action::Move, &[*source], Some(saved), Cost::Free);
                *source = saved;
            }
        }
        for (&to, &from) in to.iter().zip(&from).filter(|(to, from)| to != from) {
            self.push(Action::Move, &[from], Some(to), Cost::Free);
        }
    }

    /// An operation on two indices.
    pub fn index(&mut self, operation: Scalar, a: Operand, b: Operand) -> Operand {
        self.pure(Pure::Scalar(operation, DType::Index), &[a, b])
    }

    pub fn pure(&mut self, pure: Pure, inputs: &[Operand]) -> Operand {
        if let Some(simple) = self.simplify(pure, inputs) {
            return simple;
        }
        let key = (pure, SmallVec::from_slice(inputs));
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        if let Some(folded) = self.fold(pure, inputs) {
            self.known.insert(key, folded);
            return folded;
        }
        let depth = self.home(pure, inputs);
        let is_view =
            matches!(pure, Pure::View(_)) || matches!((pure, inputs), (Pure::Select, [_, Operand::View(_), _]));
        let output = self.fresh(is_view);
        self.origin(output).depth = depth as u32;
        self.push_at(depth, Instr::new(Action::Pure(pure), self.op, inputs, Some(output), self.cost(pure, inputs)));
        self.known.insert(key.clone(), output);
        self.levels[depth].keys.push(key);
        output
    }

    /// The level just outside the outermost loop that changes none of the inputs.
    fn home(&mut self, pure: Pure, inputs: &[Operand]) -> usize {
        let may_fail = match pure {
            Pure::Scalar(Scalar::Divide(_), _) => self.constant(inputs[1]).is_none_or(|divisor| divisor == 0),
            Pure::Scalar(operation, _) => operation == Scalar::Power,
            _ => false,
        };
        let deepest = inputs.iter().map(|&input| self.origin(input).depth as usize).max().unwrap_or(0);
        let invariant = (deepest + 1..self.levels.len()).find(|&depth| self.levels[depth].is_loop);
        invariant.filter(|_| !may_fail).map_or(self.depth(), |depth| depth - 1)
    }

    fn simplify(&mut self, pure: Pure, inputs: &[Operand]) -> Option<Operand> {
        let constant = |position: usize| self.constant(*inputs.get(position)?);
        match (pure, constant(0), constant(1)) {
            (Pure::Select, Some(condition), _) => Some(inputs[if condition != 0 { 1 } else { 2 }]),
            (Pure::Scalar(Scalar::Add | Scalar::Sub, _), _, Some(0)) | (Pure::Scalar(Scalar::Mul, _), _, Some(1)) => {
                Some(inputs[0])
            }
            (Pure::Scalar(Scalar::Add, _), Some(0), _) | (Pure::Scalar(Scalar::Mul, _), Some(1), _) => Some(inputs[1]),
            // Integers are held sign-extended.
            (Pure::Scalar(Scalar::Convert { to, signed: true }, from), ..)
                if !from.is_float() && !to.is_float() && from != DType::I1 && to.bits() >= from.bits() =>
            {
                Some(inputs[0])
            }
            _ => None,
        }
    }

    fn fold(&mut self, pure: Pure, inputs: &[Operand]) -> Option<Operand> {
        let operands = self.constants(inputs)?;
        let second = operands.int(1).unwrap_or(0);
        match pure {
            Pure::Scalar(operation, ty) => Some(self.int(operation.apply(ty, operands.int(0)?, second)?)),
            Pure::View(make) => Some(self.add_view(make.apply(operands), CONSTANT)),
            Pure::Field(field) => Some(self.int(field.of(&self.views[slot(inputs[0]) as usize], second))),
            Pure::FusedMultiplyAdd(_) | Pure::Select => None,
        }
    }

    fn cost(&self, pure: Pure, inputs: &[Operand]) -> Cost {
        let is_shift = || self.constant(inputs[1]).is_some_and(|divisor| divisor.count_ones() == 1);
        match pure {
            Pure::Scalar(Scalar::Divide(_), _) if !is_shift() => Cost::Slow,
            Pure::Scalar(Scalar::Power | Scalar::Float(Float::Div | Float::Function(_) | Float::PowerInt), _) => {
                Cost::Slow
            }
            Pure::Scalar(Scalar::Float(_), _) => Cost::Float,
            Pure::Field(_) => Cost::Free,
            _ => Cost::Simple,
        }
    }
}
