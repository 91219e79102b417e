//! Which pipe runs an op, and which operands it reads and writes there.

use pipeloom_base::{AccessKind, CoreKind, Pipe, Space};

use crate::ops::{Pipes, Use};
use crate::{Class, Module, OpId, OpKind, ValueId};

/// An op's access to one of its memref operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    /// The position among the op's operands.
    pub operand: usize,
    pub value: ValueId,
    pub kind: AccessKind,
    pub pipe: Pipe,
}

impl Module {
    /// The pipe on which an op reads its inputs, and the one on which it writes. They differ only for macro ops such
    /// as `mmadL1`. `None` for an op that touches no memory, and for a copy that no pipe can do.
    pub fn pipes(&self, op: OpId) -> Option<(Pipe, Pipe)> {
        let space = |position: usize| self.space(*self.operands(op).get(position)?);
        let pipe = match self.kind(op).spec().pipes {
            Pipes::None => return None,
            Pipes::Macro(input, output) => return Some((input, output)),
            Pipes::One(pipe) => pipe,
            Pipes::Broadcast if space(1) == Some(Space::L1) => Pipe::Mte2,
            Pipes::Broadcast => Pipe::V,
            Pipes::Copy => match (space(0)?, space(1)?) {
                (Space::Ub, Space::Ub) => Pipe::V,
                (Space::Gm, Space::Ub | Space::L1) => Pipe::Mte2,
                (Space::Ub, Space::Gm | Space::L1) | (Space::L1, Space::Gm) => Pipe::Mte3,
                (Space::L0C, Space::Gm) => Pipe::Fix,
                _ => return None,
            },
        };
        Some((pipe, pipe))
    }

    /// The pipe on which an op finishes. See [`Module::pipes`].
    pub fn pipe(&self, op: OpId) -> Option<Pipe> {
        self.pipes(op).map(|(_, output)| output)
    }

    /// What an op may do to the memory behind each memref operand. It does not look into regions or callees.
    pub fn effects(&self, op: OpId) -> Vec<Effect> {
        let Some((input, output)) = self.pipes(op) else { return Vec::new() };
        let atomic = self.enum_attr(op, "atomic_kind").is_some_and(|kind| kind != "none");
        let mut effects = Vec::new();
        for (group, range) in self.kind(op).spec().groups.iter().zip(self.group_ranges(op)) {
            let accesses: &[_] = match group.usage {
                Use::None => &[],
                Use::Read => &[(AccessKind::Read, input)],
                Use::Write if atomic => &[(AccessKind::Atomic, output)],
                Use::Write => &[(AccessKind::Write, output)],
                Use::Update => &[(AccessKind::Read, output), (AccessKind::Write, output)],
            };
            for (operand, value) in range.map(|position| (position, self.operands(op)[position])) {
                if self.memref(value).is_some() {
                    effects.extend(accesses.iter().map(|&(kind, pipe)| Effect { operand, value, kind, pipe }));
                }
            }
        }
        effects
    }

    /// Whether it is a vector op that a 910B cannot run, and that the vendor's compiler turns into a scalar loop.
    pub fn needs_scalar_loop(&self, op: OpId) -> bool {
        use OpKind::*;
        let first = self.operands(op).first().and_then(|&operand| self.memref(operand));
        let Some((shape, source)) = first.and_then(|memref| Some((&memref.shape, memref.dtype()?))) else {
            return false;
        };
        let is_last = |name| match *self.ints_attr(op, name) {
            [dim] if dim >= 0 => shape.iter().skip(dim as usize + 1).all(|&size| size == 1),
            _ => false,
        };
        let (is_integer, is_wide) = (!source.is_float(), !source.is_float() && source.bits() == 64);
        let arith = || self.enum_attr(op, "arith").unwrap_or_default();
        match self.kind(op) {
            VCmp if is_integer => {
                source.bits() != 32 || !matches!(self.enum_attr(op, "compare_mode"), None | Some("eq" | "ne"))
            }
            VReduce if self.group(op, "dst").len() > 1 => {
                is_integer && source.bits() >= 16 || arith().ends_with("_right") && is_last("reduce_dims")
            }
            VReduce => is_wide && matches!(arith(), "sum" | "prod" | "max" | "min" | "xori"),
            VCumsum | VCumprod => self.ints_attr(op, "cum_dims").len() == 1 && (is_wide || is_last("cum_dims")),
            VShL | VShR => is_wide || self.operands(op).get(1).is_some_and(|&shift| self.memref(shift).is_some()),
            VMod | VMulExt | VMulExtUi => is_integer && source.bits() >= 32,
            VAdd | VSub | VMul | VDiv | VMin | VMax | VAbs | VInterleave | VDeinterleave => is_wide,
            _ => false,
        }
    }

    /// The only kind of core that can run a DMA, vector or cube op, if just one can.
    pub fn required_core(&self, op: OpId) -> Option<CoreKind> {
        if self.kind(op).class() != Class::Tensor || self.kind(op) == OpKind::Debug {
            return None;
        }
        match self.pipe(op) {
            Some(Pipe::V) => Some(CoreKind::Vector),
            Some(Pipe::M | Pipe::Mte1 | Pipe::Fix) => Some(CoreKind::Cube),
            _ => self.operands(op).iter().find_map(|&operand| match self.space(operand)? {
                Space::Gm => None,
                Space::Ub => Some(CoreKind::Vector),
                _ => Some(CoreKind::Cube),
            }),
        }
    }
}
