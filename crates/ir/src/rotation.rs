//! Which loops a multi-buffer changes its address with.

use crate::{Module, OpId, OpKind, ValueId};

impl Module {
    /// For a `pointer_cast` or `alloc_workspace` with several addresses, the `scf.for` nest whose iterations, counted
    /// straight through, pick one. Innermost first. As in the vendor's compiler, a buffer that a loop yields changes
    /// only with the loops further out.
    pub fn rotating_loops(&self, op: OpId) -> Vec<OpId> {
        let is_loop = |&op: &OpId| matches!(self.kind(op), OpKind::For | OpKind::While);
        let (mut op, mut value) = (op, self.result(op));
        while let Some(owner) = self.parent_op(op)
            && let Some(result) = self.result_that_yields(owner, value)
        {
            (op, value) = (owner, result);
        }
        self.ancestors(op).filter(is_loop).take_while(|&op| self.kind(op) == OpKind::For).collect()
    }

    fn result_that_yields(&self, owner: OpId, value: ValueId) -> Option<ValueId> {
        let terminator = self.last_op(self.def_block(value)?)?;
        let position = self.operands(terminator).iter().position(|&yielded| yielded == value)?;
        matches!(self.kind(owner), OpKind::For | OpKind::If).then(|| self.results(owner).get(position).copied())?
    }
}
