//! Names for values and blocks.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Printer, Style};
use crate::{BlockId, Module, OpId, OpKind, TypeId, ValueId};

#[derive(Default)]
pub(super) struct Names {
    /// With the position, for a member of a group of results.
    given: FxHashMap<ValueId, (Rc<str>, Option<usize>)>,
    visible: FxHashSet<Rc<str>>,
    /// The members of `visible`, in order, to free them when their region ends.
    order: Vec<Rc<str>>,
    /// The next number to try after each stem.
    counters: FxHashMap<String, u32>,
    labels: FxHashMap<BlockId, usize>,
}

/// A value's name in the source, or that of its group of results.
fn own_name(module: &Module, value: ValueId) -> Option<&str> {
    module.value_name(value)?.split('#').next()
}

/// The runs of results that share a name, or that have none.
fn result_groups(module: &Module, op: OpId) -> impl Iterator<Item = &[ValueId]> {
    module.results(op).chunk_by(move |&one, &next| own_name(module, one) == own_name(module, next))
}

impl Printer<'_> {
    pub(super) fn enter_scope(&self) -> usize {
        self.names.order.len()
    }

    pub(super) fn leave_scope(&mut self, mark: usize) {
        for name in self.names.order.drain(mark..) {
            self.names.visible.remove(&name);
        }
    }

    pub(super) fn value(&mut self, value: ValueId) {
        self.out.push('%');
        match (self.names.given.get(&value), self.module.value_name(value)) {
            (Some((name, None)), _) => self.out.push_str(name),
            (Some((name, Some(position))), _) => self.out.push_str(&format!("{name}#{position}")),
            (None, Some(name)) => self.out.push_str(name),
            (None, None) => match self.suggestion(value) {
                name if name.is_empty() => self.out.push_str(&format!("v{}", value.index())),
                name => self.out.push_str(&name),
            },
        }
    }

    pub(super) fn label(&mut self, block: BlockId) {
        self.text("^bb");
        self.number(self.names.labels.get(&block).copied().unwrap_or(0));
    }

    /// Names a block argument, and writes it.
    pub(super) fn define(&mut self, value: ValueId) {
        self.name_value(value);
        self.value(value);
    }

    /// Writes `%a, %b:2 = `.
    pub(super) fn result_names(&mut self, op: OpId) {
        self.name_results(op);
        self.each(result_groups(self.module, op), |printer, group| match printer.names.given.get(&group[0]) {
            Some((name, Some(_))) => printer.out.push_str(&format!("%{name}:{}", group.len())),
            _ => printer.values(group),
        });
        self.text(if self.module.results(op).is_empty() { "" } else { " = " });
    }

    /// A block may use what a later one defines, so a region of several has its names settled first.
    pub(super) fn name_ahead(&mut self, blocks: &[BlockId]) {
        if blocks.len() > 1 {
            for (index, &block) in blocks.iter().enumerate() {
                self.names.labels.insert(block, index);
                self.module.args(block).iter().for_each(|&arg| self.name_value(arg));
                self.module.ops(block).for_each(|op| self.name_results(op));
            }
        }
    }

    fn name_results(&mut self, op: OpId) {
        for group in result_groups(self.module, op) {
            if let [single] = *group {
                self.name_value(single);
            } else if self.style != Style::Excerpt && !self.names.given.contains_key(&group[0]) {
                let name = self.claim(group[0]);
                let members =
                    group.iter().zip(0..).map(|(&result, position)| (result, (Rc::clone(&name), Some(position))));
                self.names.given.extend(members);
            }
        }
    }

    fn name_value(&mut self, value: ValueId) {
        if self.style != Style::Excerpt && !self.names.given.contains_key(&value) {
            let name = self.claim(value);
            self.names.given.insert(value, (name, None));
        }
    }

    /// The value's name in the source if that is free, or else one that the source has nowhere.
    fn claim(&mut self, value: ValueId) -> Rc<str> {
        let own = own_name(self.module, value);
        let name: Rc<str> = match own {
            Some(name) if !self.names.visible.contains(name) => name.into(),
            Some(name) if !name.starts_with(|c: char| c.is_ascii_digit()) => self.fresh(name).into(),
            _ => self.fresh(&self.suggestion(value)).into(),
        };
        self.names.visible.insert(Rc::clone(&name));
        self.names.order.push(Rc::clone(&name));
        name
    }

    /// `c4_i32` for a constant, as MLIR would name it, and otherwise nothing.
    fn suggestion(&self, value: ValueId) -> String {
        let is_constant = self.module.def_op(value).is_some_and(|op| self.module.kind(op) == OpKind::Constant);
        match (self.module.const_int(value).filter(|_| is_constant), self.module.type_of(value)) {
            (None, _) => String::new(),
            (Some(number), TypeId::I1) => (number != 0).to_string(),
            (Some(number), TypeId::INDEX) => format!("c{number}"),
            (Some(number), ty) => format!("c{number}_{}", ty.scalar().map_or("", |dtype| dtype.name())),
        }
    }

    fn fresh(&mut self, stem: &str) -> String {
        let Names { counters, visible, .. } = &mut self.names;
        let counter = counters.entry(stem.to_owned()).or_default();
        loop {
            let name = match (stem, *counter) {
                ("", number) => number.to_string(),
                (_, 0) => stem.to_owned(),
                (_, number) => format!("{stem}_{number}"),
            };
            *counter += 1;
            if !visible.contains(name.as_str()) && self.module.value_names.find(name.as_str()).is_none() {
                return name;
            }
        }
    }
}
