//! `memref.reshape`, which the vendor's compiler leaves where two shapes do not nest.

use crate::{At, Attr, Layout, Module, OpId, OpKind, ValueId, ValueMap};

/// Replaces each reshape to static sizes by the view that it is, so that nothing needs its table of sizes.
pub(super) fn replace_static_reshapes(module: &mut Module) {
    let reshapes: Vec<OpId> = module.walk(module.root()).filter(|&op| module.kind(op) == OpKind::Reshape).collect();
    let mut views = ValueMap::default();
    let mut tables = Vec::new();
    for op in reshapes {
        if let Some(view) = view_for(module, op) {
            views.insert(module.result(op), view);
            tables.push(module.operands(op)[1]);
            module.remove(op);
        }
    }
    if views.is_empty() {
        return;
    }
    module.replace_uses(module.root(), &views);
    let uses = module.use_counts(module.root());
    for table in tables.into_iter().filter(|table| uses[table.index()] == 0) {
        if let Some(op) = module.def_op(table).filter(|&op| module.op_name(op) == "memref.get_global") {
            module.remove(op);
        }
    }
}

fn view_for(module: &mut Module, op: OpId) -> Option<ValueId> {
    let (source, result) = (module.operands(op)[0], module.result(op));
    let is_dense = module.memref(source)?.layout == Layout::Identity;
    let memref = module.memref(result).filter(|memref| is_dense && memref.count().is_some())?;
    let lists = [
        ("static_offsets", &[0][..]),
        ("static_sizes", &memref.shape),
        ("static_strides", &memref.strides_and_offset().0),
    ];
    let attrs = lists.map(|(name, values)| (name, Attr::ints(values)));
    let ty = module.type_of(result);
    let view = module.builder(At::Before(op)).located_as(op).value(OpKind::ReinterpretCast, &[&[source]], ty, &attrs);
    module.values[view].name = module.values[result].name;
    Some(view)
}
