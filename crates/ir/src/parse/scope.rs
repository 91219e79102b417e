//! The names of values and blocks, and the regions that bound them.

use std::collections::hash_map::Entry;
use std::mem::take;

use pipeloom_base::Span;
use pipeloom_base::text::closest;
use rustc_hash::FxHashMap;

use super::cursor::error;
use super::{Parsed, Parser};
use crate::module::{LocId, ValueData};
use crate::{BlockId, Def, OpId, OpKind, RegionId, Type, TypeId, ValueId, limits, type_text};

/// A name with its `%`, and the position in its group of results.
pub(super) type Key<'a> = (&'a str, u32);

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub value: ValueId,
    pub span: Span,
}

/// A block argument that has been read and not yet defined.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ty: TypeId,
    pub loc: Option<LocId>,
}

struct Label {
    block: BlockId,
    /// The first mention, until the block is defined.
    awaited: Option<Span>,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    visible: FxHashMap<Key<'a>, ValueId>,
    /// The keys of `visible`, in order, to forget them when their region ends.
    defined: Vec<Key<'a>>,
    /// Values used before their definition, which a later block may bring.
    awaited: FxHashMap<Key<'a>, Operand>,
    labels: FxHashMap<&'a str, Label>,
    region: Option<RegionId>,
}

impl<'a> Parser<'a> {
    /// The `%name` or `%name#1` at `start`, and where it ends.
    #[inline]
    pub(super) fn key_at(&self, start: usize) -> (Key<'a>, usize) {
        let end = self.name_end(start);
        if self.byte(end) != b'#' {
            return ((&self.text[start..end], 0), end);
        }
        let last = self.run_end(end + 1, |byte| byte.is_ascii_digit());
        ((&self.text[start..end], self.text[end + 1..last].parse().unwrap_or(u32::MAX)), last)
    }

    pub(super) fn lookup(&self, key: Key<'a>) -> Option<ValueId> {
        self.scope.visible.get(&key).copied()
    }

    pub(super) fn operand(&mut self) -> Parsed<Operand> {
        if self.peek() != b'%' {
            return Err(self.expected("a value such as `%0`"));
        }
        let (key, end) = self.key_at(self.pos);
        let span = Span::new(self.pos, end);
        self.take_to(end);
        let value = self.lookup(key).unwrap_or_else(|| {
            let def = Def::Result(self.module.root, 0);
            let placeholder = ValueData { ty: TypeId::UNKNOWN, def, name: 0, span: Span::default(), loc: None.into() };
            let awaited = self.scope.awaited.entry(key);
            awaited.or_insert_with(|| Operand { value: self.module.values.push(placeholder), span }).value
        });
        Ok(Operand { value, span })
    }

    /// Holds a use to the type that its op states.
    #[inline]
    pub(super) fn constrain(&mut self, operand: Operand, stated: TypeId) -> Parsed<()> {
        let actual = self.module.type_of(operand.value);
        if actual == TypeId::UNKNOWN {
            self.module.set_type(operand.value, stated);
        } else if actual != stated && !self.may_be_equal(actual, stated) {
            return Err(self.mismatch(operand, actual, stated));
        }
        Ok(())
    }

    /// Types that are kept as text can be equal and spelled differently.
    fn may_be_equal(&self, one: TypeId, other: TypeId) -> bool {
        matches!((self.module.ty(one), self.module.ty(other)), (Type::Opaque(_), Type::Opaque(_)))
    }

    #[cold]
    fn mismatch(&self, operand: Operand, actual: TypeId, stated: TypeId) -> Box<pipeloom_base::Diagnostic> {
        let name = &self.text[operand.span.range()];
        let label = format!("used as `{}`", type_text(&self.module, stated));
        let diagnostic = error(format!("`{name}` is used with another type than it has"), operand.span, label);
        Box::new(diagnostic.note(format!("it has the type `{}`", type_text(&self.module, actual))))
    }

    /// Makes a result or an argument under a name. The caller lists it in its op or block.
    pub(super) fn define(&mut self, key: Key<'a>, span: Span, ty: TypeId, def: Def) -> ValueId {
        let data = ValueData { ty, def, name: self.module.value_names.intern_str(&key.0[1..]), span, loc: None.into() };
        let early = if self.scope.awaited.is_empty() { None } else { self.scope.awaited.remove(&key) };
        let value = match early {
            None => self.module.values.push(data),
            Some(early) => {
                let stated = std::mem::replace(&mut self.module.values[early.value], data).ty;
                if let Some(Err(diagnostic)) = (stated != TypeId::UNKNOWN).then(|| self.constrain(early, stated)) {
                    self.report(*diagnostic);
                }
                early.value
            }
        };
        match self.scope.visible.entry(key) {
            Entry::Vacant(entry) => {
                entry.insert(value);
                self.scope.defined.push(key);
            }
            Entry::Occupied(mut entry) => {
                entry.insert(value);
                self.report(*error(format!("`{}` is defined twice", key.0), span, "defined again here"));
            }
        }
        value
    }

    /// The name of a block argument. Its type is for the caller to fill in.
    pub(super) fn argument_name(&mut self) -> Parsed<Argument<'a>> {
        let (start, name) = (self.pos, self.name(b'%', "a name such as `%arg0`")?);
        Ok(Argument { name, span: self.span_from(start), ty: TypeId::UNKNOWN, loc: None })
    }

    fn block_argument(&mut self) -> Parsed<Argument<'a>> {
        let argument = self.argument_name()?;
        self.expect(":")?;
        Ok(Argument { ty: self.ty()?, loc: self.location()?, ..argument })
    }

    fn define_arguments(&mut self, block: BlockId, arguments: &[Argument<'a>]) {
        for argument in arguments {
            let def = Def::Argument(block, self.module.args(block).len() as u32);
            let value = self.define((argument.name, 0), argument.span, argument.ty, def);
            self.module.values[value].loc = argument.loc.into();
            self.module.blocks[block].args.push(value, &mut self.module.value_lists);
        }
    }

    /// The block that a `^name` in this region stands for.
    pub(super) fn successor(&mut self) -> Parsed<BlockId> {
        let (start, name) = (self.pos, self.name(b'^', "a block such as `^bb1`")?);
        let span = self.span_from(start);
        let region = self.scope.region.ok_or_else(|| error("a branch must be in a function", span, ""))?;
        let new = || Label { block: self.module.new_block(region), awaited: Some(span) };
        Ok(self.scope.labels.entry(name).or_insert_with(new).block)
    }

    /// Reads `{...}` as the op's next region. With `arguments`, the op has declared those of the entry block.
    pub(super) fn region(&mut self, op: OpId, arguments: Option<&[Argument<'a>]>) -> Parsed<()> {
        let open = Span::new(self.pos, self.pos + 1);
        self.expect("{")?;
        if self.region_depth == limits::REGION_DEPTH {
            return Err(self.over_limit("regions are nested too deeply", open, limits::REGION_DEPTH.into()));
        }
        if self.module.regions(op).is_empty() {
            self.module.ops[op].span.end = open.end;
        }
        let region = self.module.add_region(op);
        let (mark, labels, outer) = (self.scope.defined.len(), take(&mut self.scope.labels), self.scope.region);
        self.scope.region = Some(region);
        self.region_depth += 1;
        let result = self.blocks(region, open, arguments);
        self.region_depth -= 1;
        self.scope.region = outer;
        for (name, label) in std::mem::replace(&mut self.scope.labels, labels) {
            if let (Some(span), Ok(())) = (label.awaited, &result) {
                self.report(*error(format!("there is no block `{name}`"), span, "not defined in this region"));
            }
        }
        if self.module.kind(op) == OpKind::Func && result.is_ok() {
            self.report_undefined();
        }
        for key in self.scope.defined.drain(mark..) {
            self.scope.visible.remove(&key);
        }
        result
    }

    fn blocks(&mut self, region: RegionId, open: Span, arguments: Option<&[Argument<'a>]>) -> Parsed<()> {
        let mut block = None;
        if let Some(arguments) = arguments.filter(|arguments| !arguments.is_empty() || !self.sees("^")) {
            let entry = self.module.add_block(region, &[]);
            self.define_arguments(entry, arguments);
            block = Some(entry);
        }
        while !self.eat("}") {
            if self.at_end() || self.stopped {
                self.stopped = true;
                return Err(Box::new(self.expected("`}`").label(open, "this region is not closed")));
            } else if self.sees("^") {
                block = Some(self.block_header(region)?);
            } else {
                let current = *block.get_or_insert_with(|| self.module.add_block(region, &[]));
                self.op(current)?;
            }
        }
        Ok(())
    }

    fn block_header(&mut self, region: RegionId) -> Parsed<BlockId> {
        self.op_start = self.pos;
        let (start, block) = (self.pos, self.successor()?);
        let span = self.span_from(start);
        let name = &self.text[span.range()];
        if self.scope.labels.get_mut(name).and_then(|label| label.awaited.take()).is_none() {
            return Err(error(format!("the block `{name}` is defined twice"), span, "defined again here"));
        }
        if self.module.blocks(region).len() == limits::BLOCKS_IN_REGION {
            return Err(self.over_limit("this region has too many blocks", span, limits::BLOCKS_IN_REGION as u64));
        }
        self.module.regions[region].blocks.push(block, &mut self.module.block_lists);
        if self.sees("(") {
            let arguments = self.collect("(", ")", Self::block_argument)?;
            self.define_arguments(block, &arguments);
        }
        self.expect(":")?;
        Ok(block)
    }

    pub(super) fn leave_piece(&mut self) {
        self.report_undefined();
        self.scope = Scope::default();
    }

    fn report_undefined(&mut self) {
        let mut undefined: Vec<Span> = self.scope.awaited.drain().map(|(_, operand)| operand.span).collect();
        undefined.sort();
        for span in undefined {
            if self.stopped {
                return;
            }
            let name = &self.text[span.range()];
            let mut diagnostic =
                *error(format!("`{name}` is not defined"), span, "no value of this name is visible here");
            let names = self.scope.defined.iter().rev().take(2000).map(|key| key.0);
            if let Some(similar) = closest(name, names).filter(|_| name.len() > 4) {
                diagnostic = diagnostic.help(format!("did you mean `{similar}`?"));
            }
            self.report(diagnostic);
        }
    }
}
