//! Making new ops.

use pipeloom_base::Span;

use crate::module::LocId;
use crate::{
    AffineExpr, AffineMap, At, Attr, BlockId, DYNAMIC, IntPredicate, Mixed, Module, OpId, OpKind, TypeId, ValueId,
    ValueMap,
};

/// Inserts ops at one place, in the order that they are made.
pub struct Builder<'a> {
    pub module: &'a mut Module,
    block: BlockId,
    next: Option<OpId>,
    span: Span,
    loc: Option<LocId>,
}

impl Module {
    /// The new ops have no place in the source unless [`Builder::located_as`] gives them one.
    pub fn builder(&mut self, at: At) -> Builder<'_> {
        let (block, next) = self.resolve(at);
        Builder { module: self, block, next, span: Span::default(), loc: None }
    }
}

impl Builder<'_> {
    /// Gives the new ops the span and the `loc` of `op`.
    pub fn located_as(mut self, op: OpId) -> Self {
        (self.span, self.loc) = (self.module.span(op), self.module.ops[op].loc.expand());
        self
    }

    /// Any op, with its operands in the groups of its [`crate::ops::Spec`]. Groups left off the end are empty.
    pub fn op(&mut self, kind: OpKind, groups: &[&[ValueId]], results: &[TypeId], attrs: &[(&str, Attr)]) -> OpId {
        let module = &mut *self.module;
        let op = module.new_op(kind, self.span);
        module.set_groups(op, groups);
        for &ty in results {
            module.add_result(op, ty);
        }
        let entry = |(name, value): &(&str, Attr)| (module.intern_name(name), module.intern_attr(value.clone()));
        let entries = attrs.iter().map(entry).collect();
        module.ops[op].attrs = module.intern_dict(entries);
        module.ops[op].loc = self.loc.into();
        module.link(op, self.block, self.next);
        op
    }

    /// Like [`Builder::op`], for an op with one result.
    pub fn value(&mut self, kind: OpKind, groups: &[&[ValueId]], ty: TypeId, attrs: &[(&str, Attr)]) -> ValueId {
        let op = self.op(kind, groups, &[ty], attrs);
        self.module.result(op)
    }

    /// Inserts a [`Module::clone_op`], which keeps its own span.
    pub fn clone_op(&mut self, op: OpId, map: &mut ValueMap) -> OpId {
        let copy = self.module.clone_op(op, map);
        self.module.link(copy, self.block, self.next);
        copy
    }

    /// An op with the kind and attributes of `op`, and with no operands, results or regions.
    pub fn repeat(&mut self, op: OpId) -> OpId {
        let copy = self.op(self.module.kind(op), &[], &[], &[]);
        self.module.ops[copy].attrs = self.module.ops[op].attrs;
        copy
    }

    /// An integer `arith.constant`.
    pub fn constant(&mut self, value: i64, ty: TypeId) -> ValueId {
        self.value(OpKind::Constant, &[], ty, &[("value", Attr::Int { value, ty })])
    }

    /// A float `arith.constant`. The type must be able to hold the value exactly.
    pub fn float_constant(&mut self, value: f64, ty: TypeId) -> ValueId {
        self.value(OpKind::Constant, &[], ty, &[("value", Attr::Float { bits: value.to_bits(), ty })])
    }

    /// The value itself, or a new constant of type `ty`.
    pub fn materialize(&mut self, mixed: Mixed, ty: TypeId) -> ValueId {
        match mixed {
            Mixed::Const(value) => self.constant(value, ty),
            Mixed::Value(value) => value,
        }
    }

    /// An op such as [`OpKind::AddI`], whose result has the type of its operands.
    pub fn binary(&mut self, kind: OpKind, lhs: ValueId, rhs: ValueId) -> ValueId {
        self.value(kind, &[&[lhs], &[rhs]], self.module.type_of(lhs), &[])
    }

    /// An op with one operand, such as [`OpKind::IndexCast`] or [`OpKind::MemRefCast`].
    pub fn cast(&mut self, kind: OpKind, value: ValueId, to: TypeId) -> ValueId {
        self.value(kind, &[&[value]], to, &[])
    }

    /// Converts a signed integer or an index to another such type, if it is not of that type already.
    pub fn int_cast(&mut self, value: ValueId, to: TypeId) -> ValueId {
        let from = self.module.type_of(value);
        let bits = |ty: TypeId| ty.scalar().map(|dtype| dtype.bits());
        let kind = match (from, to) {
            _ if from == to => return value,
            (TypeId::INDEX, _) | (_, TypeId::INDEX) => OpKind::IndexCast,
            _ if bits(from) < bits(to) => OpKind::ExtSI,
            _ => OpKind::TruncI,
        };
        self.cast(kind, value, to)
    }

    pub fn cmpi(&mut self, predicate: IntPredicate, lhs: ValueId, rhs: ValueId) -> ValueId {
        self.value(OpKind::CmpI, &[&[lhs], &[rhs]], TypeId::I1, &[("predicate", Attr::i64(predicate as i64))])
    }

    pub fn select(&mut self, condition: ValueId, if_true: ValueId, if_false: ValueId) -> ValueId {
        self.value(OpKind::Select, &[&[condition], &[if_true], &[if_false]], self.module.type_of(if_true), &[])
    }

    /// An `affine.apply` whose inputs are all symbols.
    pub fn affine_apply(&mut self, expr: AffineExpr, inputs: &[ValueId]) -> ValueId {
        let map = AffineMap { dims: 0, symbols: inputs.len() as u32, results: vec![expr] };
        self.value(OpKind::AffineApply, &[inputs], TypeId::INDEX, &[("map", Attr::Map(map))])
    }

    pub fn subview(&mut self, source: ValueId, [offsets, sizes, strides]: [&[Mixed]; 3], ty: TypeId) -> ValueId {
        let [offsets, sizes, strides] = [offsets, sizes, strides].map(split_mixed);
        let attrs = [("static_offsets", offsets.0), ("static_sizes", sizes.0), ("static_strides", strides.0)];
        self.value(OpKind::Subview, &[&[source], &offsets.1, &sizes.1, &strides.1], ty, &attrs)
    }

    /// An `scf.for` whose body only yields its `iter_args`. Fill it at [`At::End`] of [`Module::body`].
    pub fn for_loop(&mut self, lower: ValueId, upper: ValueId, step: ValueId, inits: &[ValueId]) -> OpId {
        let types: Vec<_> = [lower].iter().chain(inits).map(|&value| self.module.type_of(value)).collect();
        let op = self.op(OpKind::For, &[&[lower], &[upper], &[step], inits], &types[1..], &[]);
        let region = self.module.add_region(op);
        let body = self.module.add_block(region, &types);
        let iter_args = self.module.args(body)[1..].to_vec();
        self.module.builder(At::End(body)).op(OpKind::Yield, &[&iter_args], &[], &[]);
        op
    }

    /// An `scf.if` whose branches only hold an `scf.yield` of nothing; set its group `results` if there are any.
    pub fn if_then(&mut self, condition: ValueId, results: &[TypeId], with_else: bool) -> OpId {
        let op = self.op(OpKind::If, &[&[condition]], results, &[]);
        for present in [true, with_else] {
            let region = self.module.add_region(op);
            if present {
                let block = self.module.add_block(region, &[]);
                self.module.builder(At::End(block)).op(OpKind::Yield, &[], &[], &[]);
            }
        }
        op
    }

    /// An empty `func.func` with no results. Fill it at [`At::End`] of [`Module::body`].
    pub fn function(&mut self, name: &str, args: &[TypeId]) -> OpId {
        let ty = self.module.intern_type(crate::Type::Function { inputs: args.to_vec(), results: Vec::new() });
        let op =
            self.op(OpKind::Func, &[], &[], &[("function_type", Attr::Type(ty)), ("sym_name", Attr::Str(name.into()))]);
        let region = self.module.add_region(op);
        let body = self.module.add_block(region, args);
        self.module.builder(At::End(body)).op(OpKind::Return, &[], &[], &[]);
        op
    }
}

fn split_mixed(list: &[Mixed]) -> (Attr, Vec<ValueId>) {
    let mut operands = Vec::new();
    let entry = |&mixed: &Mixed| match mixed {
        Mixed::Const(value) => value,
        Mixed::Value(value) => {
            operands.push(value);
            DYNAMIC
        }
    };
    (Attr::Ints { ty: TypeId::I64, values: list.iter().map(entry).collect() }, operands)
}
