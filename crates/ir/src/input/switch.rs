//! `cf.switch`, as a chain of the two-way branches that everything else knows.

use cranelift_entity::EntityList;

use crate::module::unknown;
use crate::{At, Attr, BlockId, IntPredicate, Module, OpId, OpKind, TypeId, ValueId};

/// A successor with what it is passed.
type Target = (BlockId, Vec<ValueId>);

/// Whether there was any. One that cannot be taken apart stays, and is refused as an unknown op.
pub(super) fn replace_switches(module: &mut Module) -> bool {
    let switches: Vec<OpId> = module.walk(module.root()).filter(|&op| module.op_name(op) == "cf.switch").collect();
    switches.into_iter().filter_map(|op| replace(module, op)).count() > 0
}

fn replace(module: &mut Module, op: OpId) -> Option<()> {
    let (&selector, passed) = module.operands(op).split_first()?;
    let ty = module.type_of(selector);
    let bits = ty.scalar().filter(|dtype| !dtype.is_float())?.bits();
    let (values, mut targets) = (case_values(module, op)?, targets(module, op, passed)?.into_iter());
    let default = targets.next().filter(|_| targets.len() == values.len() && module.next_op(op).is_none())?;
    let mut block = module.parent_block(op)?;
    module.remove(op);
    for (value, (target, passed)) in values.into_iter().zip(targets) {
        let next = module.add_block(module.parent_region(block), &[]);
        let mut builder = module.builder(At::End(block)).located_as(op);
        let case = builder.constant(if ty == TypeId::I1 { value & 1 } else { value << (64 - bits) >> (64 - bits) }, ty);
        let matches = builder.cmpi(IntPredicate::Eq, selector, case);
        let branch = builder.op(OpKind::CondBr, &[&[matches], &passed], &[], &[]);
        module.ops[branch].successors = EntityList::from_slice(&[target, next], &mut module.block_lists);
        block = next;
    }
    let branch = module.builder(At::End(block)).located_as(op).op(OpKind::Br, &[&default.1], &[], &[]);
    module.ops[branch].successors = EntityList::from_slice(&[default.0], &mut module.block_lists);
    Some(())
}

/// The default first.
fn targets(module: &Module, op: OpId, mut passed: &[ValueId]) -> Option<Vec<Target>> {
    let take = |&block: &BlockId| Some((block, passed.split_off(..module.args(block).len())?.to_vec()));
    module.successors(op).iter().map(take).collect::<Option<_>>().filter(|_| passed.is_empty())
}

fn case_values(module: &Module, op: OpId) -> Option<Vec<i64>> {
    let number = |text: &str| text.trim().parse().ok();
    if let Some(Attr::Opaque(text)) = module.attr(op, unknown::TEXT) {
        // Each successor follows its label: `default:` for the first, and then `, 42:`.
        let before_cases = text.split(unknown::BLOCK_HOLE).take(module.successors(op).len()).skip(1);
        return before_cases.map(|text| number(text.rsplit(',').next()?.trim_end().strip_suffix(':')?)).collect();
    }
    let properties = module.lookup(module.ops[op].attrs, unknown::PROPERTIES)?;
    match module.lookup(properties, "case_values").map(|id| module.attr_value(id)) {
        Some(Attr::Opaque(dense)) => {
            dense.strip_prefix("dense<")?.split('>').next()?.trim_matches(['[', ']']).split(',').map(number).collect()
        }
        _ => Some(Vec::new()),
    }
}
