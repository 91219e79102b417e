//! Custom syntax that needs code: ops with regions, calls, constants and affine ops.

use pipeloom_base::Span;
use pipeloom_base::text::counted;

use super::cursor::error;
use super::ops::Draft;
use super::scope::{Argument, Operand};
use super::{Parsed, Parser};
use crate::{Attr, AttrId, Class, OpId, OpKind, Type, TypeId};

impl<'a> Parser<'a> {
    pub(super) fn special_op(&mut self, draft: &mut Draft, kind: OpKind) -> Parsed<()> {
        match kind {
            OpKind::Module => self.module_op(draft),
            OpKind::Func => self.function(draft),
            OpKind::Call => self.call(draft),
            OpKind::For => self.for_loop(draft),
            OpKind::If => self.conditional(draft),
            OpKind::While => self.while_loop(draft),
            OpKind::IndexSwitch => self.index_switch(draft),
            OpKind::ExecuteRegion | OpKind::Scope => self.plain_region(draft),
            OpKind::Constant => self.constant(draft),
            OpKind::Select => self.select(draft),
            OpKind::AffineLoad | OpKind::AffineStore => self.affine_access(draft, kind),
            _ => self.affine_apply(draft),
        }
    }

    fn keyword_dictionary(&mut self, draft: &mut Draft) -> Parsed<()> {
        if self.eat_word("attributes") { self.dictionary(&mut draft.attrs) } else { Ok(()) }
    }

    fn arrow_results(&mut self, draft: &mut Draft) -> Parsed<()> {
        if self.eat("->") {
            draft.results = self.result_types()?.into();
        }
        Ok(())
    }

    fn module_op(&mut self, draft: &mut Draft) -> Parsed<()> {
        if self.sees("@") {
            let name = self.symbol()?;
            self.put(draft, "sym_name", Attr::Str(name.into()));
        }
        self.keyword_dictionary(draft)?;
        self.region(draft.op, Some(&[]))
    }

    fn function(&mut self, draft: &mut Draft) -> Parsed<()> {
        if let Some(visibility) = ["private", "public", "nested"].into_iter().find(|word| self.eat_word(word)) {
            self.put(draft, "sym_visibility", Attr::Str(visibility.into()));
        }
        let name = self.symbol()?;
        self.put(draft, "sym_name", Attr::Str(name.into()));
        let parameters = self.collect("(", ")", Self::parameter)?;
        let returns = match self.eat("->") {
            true if self.sees("(") => self.collect("(", ")", Self::parameter)?,
            true => vec![(Argument { name: "", span: Span::default(), ty: self.ty()?, loc: None }, AttrId::EMPTY_DICT)],
            false => Vec::new(),
        };
        let types = |list: &[(Argument<'_>, AttrId)]| list.iter().map(|entry| entry.0.ty).collect();
        let ty = self.module.intern_type(Type::Function { inputs: types(&parameters), results: types(&returns) });
        self.put(draft, "function_type", Attr::Type(ty));
        for (name, list) in [("arg_attrs", &parameters), ("res_attrs", &returns)] {
            if list.iter().any(|entry| entry.1 != AttrId::EMPTY_DICT) {
                self.put(draft, name, Attr::Array(list.iter().map(|entry| entry.1).collect()));
            }
        }
        self.keyword_dictionary(draft)?;
        if !self.sees("{") || self.sees("{-#") {
            self.module.add_region(draft.op);
            return Ok(());
        }
        let named: Vec<_> =
            parameters.iter().map(|entry| entry.0).filter(|argument| !argument.name.is_empty()).collect();
        self.region(draft.op, Some(&named))
    }

    /// An entry of a function's signature, which may have no name, with its attributes.
    fn parameter(&mut self) -> Parsed<(Argument<'a>, AttrId)> {
        let mut argument = Argument { name: "", span: Span::default(), ty: TypeId::UNKNOWN, loc: None };
        if self.sees("%") {
            argument = self.argument_name()?;
            self.expect(":")?;
        }
        argument.ty = self.ty()?;
        let attrs = if self.sees("{") { self.attribute()? } else { AttrId::EMPTY_DICT };
        argument.loc = self.location()?;
        Ok((argument, attrs))
    }

    fn call(&mut self, draft: &mut Draft) -> Parsed<()> {
        let callee = self.symbol()?;
        self.put(draft, "callee", Attr::Symbol(callee.into()));
        self.operand_list(draft, 0, "(", ")")?;
        self.optional_dictionary(&mut draft.attrs)?;
        self.expect(":")?;
        self.op_signature(draft)
    }

    /// `(%a = %x, ...)`.
    fn assignments(&mut self) -> Parsed<Vec<(Argument<'a>, Operand)>> {
        self.collect("(", ")", |parser| {
            let argument = parser.argument_name()?;
            parser.expect("=")?;
            Ok((argument, parser.operand()?))
        })
    }

    fn for_loop(&mut self, draft: &mut Draft) -> Parsed<()> {
        let mut arguments = vec![self.argument_name()?];
        self.expect("=")?;
        self.add_operand(draft, 0)?;
        self.expect_word("to")?;
        self.add_operand(draft, 1)?;
        self.expect_word("step")?;
        self.add_operand(draft, 2)?;
        if self.eat_word("iter_args") {
            let (start, carried) = (self.pos, self.assignments()?);
            self.arrow_results(draft)?;
            if carried.len() != draft.results.len() {
                let message = format!("the loop carries {}", counted(carried.len() as u64, "value"));
                return Err(error(message, self.span_from(start), "it needs a type for each"));
            }
            for ((argument, init), ty) in carried.into_iter().zip(draft.results.clone()) {
                self.constrain(init, ty)?;
                draft.operands.push((3, init));
                arguments.push(Argument { ty, ..argument });
            }
        }
        arguments[0].ty = if self.eat(":") { self.ty()? } else { TypeId::INDEX };
        draft.operands[..3].iter().try_for_each(|bound| self.constrain(bound.1, arguments[0].ty))?;
        self.yielding_region(draft.op, &arguments)?;
        self.optional_dictionary(&mut draft.attrs)
    }

    /// A region whose `scf.yield` may be left out.
    fn yielding_region(&mut self, op: OpId, arguments: &[Argument<'a>]) -> Parsed<()> {
        self.region(op, Some(arguments))?;
        let module = &mut self.module;
        let last_block = module.child_blocks(op).next_back();
        if let Some(block) = last_block
            && module.last_op(block).is_none_or(|last| module.kind(last).class() != Class::Terminator)
        {
            let end = module.new_op(OpKind::Yield, Span::new(self.end - 1, self.end));
            module.link(end, block, None);
        }
        Ok(())
    }

    fn conditional(&mut self, draft: &mut Draft) -> Parsed<()> {
        self.add_operand(draft, 0)?;
        self.arrow_results(draft)?;
        self.yielding_region(draft.op, &[])?;
        if self.eat_word("else") {
            self.yielding_region(draft.op, &[])?;
        } else {
            self.module.add_region(draft.op);
        }
        self.optional_dictionary(&mut draft.attrs)
    }

    fn while_loop(&mut self, draft: &mut Draft) -> Parsed<()> {
        let carried = if self.sees("(") { self.assignments()? } else { Vec::new() };
        draft.operands.extend(carried.iter().map(|&(_, init)| (0, init)));
        self.expect(":")?;
        self.op_signature(draft)?;
        let typed =
            |&(argument, init): &(Argument<'a>, Operand)| Argument { ty: self.module.type_of(init.value), ..argument };
        let arguments: Vec<_> = carried.iter().map(typed).collect();
        self.region(draft.op, Some(&arguments))?;
        self.expect_word("do")?;
        self.region(draft.op, None)?;
        self.keyword_dictionary(draft)
    }

    fn index_switch(&mut self, draft: &mut Draft) -> Parsed<()> {
        self.add_operand(draft, 0)?;
        self.optional_dictionary(&mut draft.attrs)?;
        if self.eat("->") {
            while draft.results.is_empty() || self.eat(",") {
                draft.results.push(self.ty()?);
            }
        }
        let mut cases = Vec::new();
        while self.eat_word("case") {
            cases.push(self.integer()?);
            self.yielding_region(draft.op, &[])?;
        }
        self.expect_word("default")?;
        self.yielding_region(draft.op, &[])?;
        self.module.ops[draft.op].regions.as_mut_slice(&mut self.module.region_lists).rotate_right(1);
        self.put(draft, "cases", Attr::ints(&cases));
        Ok(())
    }

    fn plain_region(&mut self, draft: &mut Draft) -> Parsed<()> {
        if self.eat(":") {
            self.op_signature(draft)?;
        }
        self.arrow_results(draft)?;
        self.region(draft.op, None)?;
        self.optional_dictionary(&mut draft.attrs)
    }

    fn constant(&mut self, draft: &mut Draft) -> Parsed<()> {
        self.optional_dictionary(&mut draft.attrs)?;
        let (start, (value, ty)) = (self.pos, self.typed_attribute()?);
        draft.results.push(ty.ok_or_else(|| error("a constant needs a type", self.span_from(start), "this has none"))?);
        self.put_interned(draft, "value", value);
        Ok(())
    }

    fn select(&mut self, draft: &mut Draft) -> Parsed<()> {
        for group in 0..3 {
            if group > 0 {
                self.expect(",")?;
            }
            self.add_operand(draft, group)?;
        }
        self.optional_dictionary(&mut draft.attrs)?;
        self.expect(":")?;
        let first = self.ty()?;
        let (condition, ty) = if self.eat(",") { (first, self.ty()?) } else { (TypeId::I1, first) };
        draft.results.push(ty);
        draft.operands.iter().zip([condition, ty, ty]).try_for_each(|(operand, ty)| self.constrain(operand.1, ty))
    }

    fn affine_apply(&mut self, draft: &mut Draft) -> Parsed<()> {
        let map = self.attribute()?;
        self.put_interned(draft, "map", map);
        self.operand_list(draft, 0, "(", ")")?;
        if self.sees("[") {
            self.operand_list(draft, 0, "[", "]")?;
        }
        draft.results.push(TypeId::INDEX);
        self.optional_dictionary(&mut draft.attrs)
    }

    fn affine_access(&mut self, draft: &mut Draft, kind: OpKind) -> Parsed<()> {
        let group = usize::from(kind == OpKind::AffineStore);
        if kind == OpKind::AffineStore {
            self.add_operand(draft, 0)?;
            self.expect(",")?;
        }
        let memref = self.add_operand(draft, group)?;
        let (map, inputs) = self.affine_subscripts()?;
        draft.operands.extend(inputs.into_iter().map(|value| (group + 1, Operand { value, ..memref })));
        self.put(draft, "map", Attr::Map(map));
        self.optional_dictionary(&mut draft.attrs)?;
        self.expect(":")?;
        let ty = self.ty()?;
        self.constrain(memref, ty)?;
        self.infer_result(draft, kind.spec());
        Ok(())
    }
}
