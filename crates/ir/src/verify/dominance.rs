//! Every value is defined on all paths to its uses.

use pipeloom_base::Diagnostic;
use rustc_hash::FxHashMap;

use crate::{BlockId, Module, OpId, OpKind, ValueId, limits};

pub(super) fn misplaced_uses(module: &Module) -> Vec<Diagnostic> {
    let mut walk =
        Walk { module, visible_in: vec![None; module.value_count()], function: module.root(), errors: Vec::new() };
    walk.op(module.root());
    walk.errors
}

struct Walk<'m> {
    module: &'m Module,
    /// For each value that is defined at this point, the function that it belongs to.
    visible_in: Vec<Option<OpId>>,
    function: OpId,
    errors: Vec<Diagnostic>,
}

impl Walk<'_> {
    fn op(&mut self, op: OpId) {
        let module = self.module;
        let misplaced = module.operands(op).iter().find(|value| self.visible_in[value.index()] != Some(self.function));
        if let Some(&value) = misplaced.filter(|_| self.errors.len() < limits::ERRORS) {
            let name = module.value_name(value).map_or("a value".into(), |name| format!("`%{name}`"));
            let diagnostic = Diagnostic::new(format!("{name} is used where it may not be defined yet"))
                .label(module.span(op), "used here");
            self.errors.push(match module.def_op(value) {
                Some(def) => diagnostic.label(module.span(def), "defined here"),
                None => diagnostic,
            });
        }
        let outer = self.function;
        if module.kind(op) == OpKind::Func {
            self.function = op;
        }
        for &region in module.regions(op) {
            match *module.blocks(region) {
                [] => {}
                [block] => {
                    self.enter(block);
                    self.leave(block);
                }
                ref blocks => self.graph(blocks),
            }
        }
        self.function = outer;
    }

    fn show(&mut self, values: &[ValueId], function: Option<OpId>) {
        values.iter().for_each(|value| self.visible_in[value.index()] = function);
    }

    fn enter(&mut self, block: BlockId) {
        self.show(self.module.args(block), Some(self.function));
        for op in self.module.ops(block) {
            self.op(op);
            self.show(self.module.results(op), Some(self.function));
        }
    }

    fn leave(&mut self, block: BlockId) {
        self.show(self.module.args(block), None);
        self.module.ops(block).for_each(|op| self.show(self.module.results(op), None));
    }

    /// Walks the dominator tree. Blocks that cannot be reached never run, and are left out.
    fn graph(&mut self, blocks: &[BlockId]) {
        let order = reverse_postorder(self.module, blocks[0]);
        let mut children = vec![Vec::new(); order.len()];
        for (block, dominator) in dominators(self.module, &order).into_iter().enumerate().skip(1) {
            children[dominator].push(block);
        }
        let mut pending = vec![(0, false)];
        while let Some((index, entered)) = pending.pop() {
            if entered {
                self.leave(order[index]);
            } else {
                self.enter(order[index]);
                pending.push((index, true));
                pending.extend(children[index].iter().map(|&child| (child, false)));
            }
        }
    }
}

fn successors(module: &Module, block: BlockId) -> &[BlockId] {
    module.last_op(block).map_or(&[], |last| module.successors(last))
}

fn reverse_postorder(module: &Module, entry: BlockId) -> Vec<BlockId> {
    let mut seen = rustc_hash::FxHashSet::from_iter([entry]);
    let mut path = vec![(entry, successors(module, entry).iter())];
    let mut order = Vec::new();
    while let Some((block, rest)) = path.last_mut() {
        match rest.find(|&&next| seen.insert(next)) {
            Some(&next) => path.push((next, successors(module, next).iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// The immediate dominator of each block, as positions in `order`, by Cooper, Harvey and Kennedy's iteration.
fn dominators(module: &Module, order: &[BlockId]) -> Vec<usize> {
    const UNSET: usize = usize::MAX;
    let position: FxHashMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
    let mut dominator = vec![UNSET; order.len()];
    dominator[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (from, &block) in order.iter().enumerate() {
            for to in successors(module, block).iter().map(|next| position[next]) {
                let (mut one, mut other) = (from, if dominator[to] == UNSET { from } else { dominator[to] });
                while one != other {
                    if one > other { one = dominator[one] } else { other = dominator[other] }
                }
                changed |= std::mem::replace(&mut dominator[to], one) != one;
            }
        }
    }
    dominator
}
