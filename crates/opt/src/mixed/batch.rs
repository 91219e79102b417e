//! The vendor's compiler pipelines the cores in batches: `for batch { for 0..min(rest, 4) {..} for 0..min(rest, 4) {..} }`.
//! Written out for a full batch, a trip is one block, in which the work of several tiles can overlap.

use pipeloom_ir::{AffineExpr, At, BlockId, IntPredicate, Module, OpId, OpKind, TypeId, ValueId, ValueMap};

use super::twins::signalling_regions;
use super::{Both, Signal, Twins};
use crate::loops::{code_size, is_flexible, write_out};
use crate::views::defined_by;

const MOST_TILES: i64 = 8;
/// The most pipe instructions in a batch that is written out.
const MOST_CODE: usize = 512;

/// The size of a full batch, if both loops have this form.
pub fn size(module: &Module, loops: Both<OpId>) -> Option<u32> {
    let [cube, vector] = loops.map(|op| {
        let (_, full) = tiles(module, op)?;
        (code_size(module, op) * full as usize <= MOST_CODE && is_flexible(module, op)).then_some(full)
    });
    cube.filter(|_| cube == vector)
}

/// The number of tiles in a trip of the outer loop, and the most that it can be.
fn tiles(module: &Module, outer: OpId) -> Option<(ValueId, u32)> {
    let inner = signalling_regions(module, outer);
    let count = module.for_loop(*inner.first()?)?.upper;
    let counts_tiles = |&op: &OpId| {
        let is_plain = signalling_regions(module, op).is_empty();
        let bounds = module.for_loop(op).map(|it| (module.const_int(it.lower), it.upper, module.const_int(it.step)));
        is_plain && bounds == Some((Some(0), count, Some(1)))
    };
    let full = module.const_int(count).or_else(|| {
        let min = defined_by(module, count, OpKind::AffineMin)?;
        let mut earlier = module.ops(module.body(outer)).take_while(|&op| op != min);
        (module.parent_op(min) == Some(outer) && earlier.all(|op| Signal::decode(module, op).is_none()))
            .then_some(())?;
        module.map_attr(min, "map")?.results.iter().find_map(|expr| match expr {
            AffineExpr::Const(full) => Some(*full),
            _ => None,
        })
    })?;
    (inner.iter().all(counts_tiles) && (2..=MOST_TILES).contains(&full)).then_some((count, full as u32))
}

impl Twins {
    /// Writes out the inner loops for a full batch, and gives the blocks that then hold one.
    pub fn write_out_batches(&self, module: &mut Module) -> Option<Both<BlockId>> {
        let [cube, vector] = self.loops.map(|outer| {
            let (count, full) = tiles(module, outer)?;
            let owner =
                if module.const_int(count).is_some() { outer } else { branch_on_full(module, outer, count, full)? };
            let block = module.body(owner);
            let is_over_tiles = |&op: &OpId| {
                module.for_loop(op).is_some_and(|it| {
                    [it.lower, it.upper, it.step].map(|bound| module.const_int(bound)) == [0, full.into(), 1].map(Some)
                })
            };
            let inner: Vec<OpId> = module.ops(block).filter(is_over_tiles).collect();
            inner.into_iter().for_each(|op| write_out(module, op));
            Some(block)
        });
        Some([cube?, vector?])
    }
}

/// Turns the rest of the body into `if count == full { a copy that knows it } else { the rest }`.
fn branch_on_full(module: &mut Module, outer: OpId, count: ValueId, full: u32) -> Option<OpId> {
    let (first, end) = (module.next_op(module.def_op(count)?)?, module.last_op(module.body(outer))?);
    let rest: Vec<OpId> =
        std::iter::successors(Some(first), |&op| module.next_op(op)).take_while(|&op| op != end).collect();
    let yielded = module.operands(end).to_vec();
    let types: Vec<TypeId> = yielded.iter().map(|&value| module.type_of(value)).collect();
    let mut builder = module.builder(At::Before(end)).located_as(outer);
    let full = builder.constant(full.into(), TypeId::INDEX);
    let is_full = builder.cmpi(IntPredicate::Eq, count, full);
    let branch = builder.if_then(is_full, &types, true);
    let (then, otherwise) = (module.body(branch), module.region_entry(branch, 1)?);
    let mut map = ValueMap::from_iter([(count, full)]);
    for op in rest {
        module.builder(At::End(then)).clone_op(op, &mut map);
        module.insert(op, At::End(otherwise));
    }
    let copies: Vec<ValueId> = yielded.iter().map(|value| *map.get(value).unwrap_or(value)).collect();
    let results = module.results(branch).to_vec();
    for (op, values) in [(module.last_op(then)?, copies), (module.last_op(otherwise)?, yielded), (end, results)] {
        module.set_groups(op, &[&values]);
    }
    Some(branch)
}
