//! Ranks, sizes and subscripts of memrefs.

use pipeloom_base::DType;

use super::{Checked, Verdict, require, require_count};
use crate::ops::Want;
use crate::{Class, DYNAMIC, MemRefType, OpKind};

fn dynamic_count(entries: &[i64]) -> usize {
    entries.iter().filter(|&&entry| entry == DYNAMIC).count()
}

impl Checked<'_> {
    pub(super) fn view_rules(self) -> Verdict {
        let (module, op, kind) = (self.module, self.op, self.module.kind(self.op));
        let result = || module.memref(*module.results(op).first()?);
        match kind.class() {
            Class::ScalarAccess if kind != OpKind::LoadScalar => self.subscripts(),
            Class::Alloc => match (kind, result()) {
                (OpKind::Alloc | OpKind::Alloca, Some(result)) => self.dynamic_sizes("dynamicSizes", result),
                (OpKind::AllocWorkspace, Some(result)) => self.dynamic_sizes("dynamicSize", result),
                (OpKind::PointerCast, Some(result)) => {
                    require(!module.group(op, "addrs").is_empty(), || "needs an address".into())?;
                    self.dynamic_sizes("dynamicSizes", result)
                }
                _ => Ok(()),
            },
            Class::View => {
                self.mixed_lists()?;
                require(!module.results(op).is_empty(), || "needs a result".into())?;
                self.want(
                    module.result(op),
                    if kind == OpKind::HivmBitcast { Want::Data } else { Want::MemRef },
                    "result",
                )?;
                module
                    .memref(module.operands(op)[0])
                    .zip(result())
                    .map_or(Ok(()), |(source, result)| self.view(source, result))
            }
            _ if kind == OpKind::VPad => self.mixed_lists(),
            _ => Ok(()),
        }
    }

    fn subscripts(self) -> Verdict {
        let (module, op) = (self.module, self.op);
        let (target, indices) = (module.group(op, "memref")[0], module.group(op, "indices"));
        let mut subscripts = indices.len();
        if let Some(map) = module.map_attr(op, "map").filter(|_| module.attr_spec(op, "map").is_some()) {
            require_count(indices.len(), map.inputs(), "map operand")?;
            subscripts = map.results.len();
        }
        require_count(subscripts, module.memref(target).map_or(subscripts, MemRefType::rank), "subscript")?;
        module.operand(op, "value").map_or(Ok(()), |value| self.element_of(value, target))
    }

    fn dynamic_sizes(self, group: &str, result: &MemRefType) -> Verdict {
        require_count(self.module.group(self.op, group).len(), dynamic_count(&result.shape), "dynamic size")
    }

    /// Each `?` of a `static_` list has its operand.
    fn mixed_lists(self) -> Verdict {
        for spec in self.module.kind(self.op).spec().attrs {
            if let Some(group) = spec.name.strip_prefix("static_") {
                let (wanted, found) =
                    (dynamic_count(self.module.ints_attr(self.op, spec.name)), self.module.group(self.op, group).len());
                require(wanted == found, || format!("needs {wanted} operands for its {group}, and has {found}"))?;
            }
        }
        Ok(())
    }

    fn view(self, source: &MemRefType, result: &MemRefType) -> Verdict {
        let (module, op, kind) = (self.module, self.op, self.module.kind(self.op));
        if !matches!(kind, OpKind::View | OpKind::HivmBitcast) {
            require(self.agree(source.element, result.element), || "cannot change the element type".into())?;
        }
        let lists = |offsets: usize, rank: usize| {
            require_count(module.ints_attr(op, "static_offsets").len(), offsets, "offset")?;
            require_count(module.ints_attr(op, "static_sizes").len(), rank, "size")?;
            require_count(module.ints_attr(op, "static_strides").len(), rank, "stride")?;
            require(module.ints_attr(op, "static_sizes").iter().all(|&size| size >= 0 || size == DYNAMIC), || {
                "has a negative size".into()
            })
        };
        match kind {
            OpKind::Subview => {
                lists(source.rank(), source.rank())?;
                let fits = drops_only_ones(module.ints_attr(op, "static_sizes"), &result.shape);
                require(fits, || format!("has sizes that do not give a {}", self.shown(module.result(op))))
            }
            OpKind::Reshape => Ok(()),
            OpKind::ReinterpretCast => lists(1, result.rank()),
            OpKind::View => {
                require(source.rank() == 1, || "needs a source of rank 1".into())?;
                self.dynamic_sizes("sizes", result)
            }
            OpKind::CollapseShape => self.reassociation(source.rank(), result.rank()),
            OpKind::ExpandShape => {
                require_count(module.ints_attr(op, "static_output_shape").len(), result.rank(), "output size")?;
                self.reassociation(result.rank(), source.rank())
            }
            OpKind::ExtractStridedMetadata => {
                require_count(module.results(op).len(), 2 + 2 * source.rank(), "result")?;
                require(result.rank() == 0, || "gives a base buffer of rank 0".into())?;
                module.results(op)[1..]
                    .iter()
                    .try_for_each(|&part| self.want(part, Want::Exactly(DType::Index), "result"))
            }
            _ => require(source.rank() == result.rank(), || "cannot change the rank".into()),
        }
    }

    fn reassociation(self, expanded: usize, collapsed: usize) -> Verdict {
        let groups = self.module.int_lists_attr(self.op, "reassociation");
        require_count(groups.len(), collapsed, "group")?;
        let is_partition =
            groups.iter().all(|group| !group.is_empty()) && groups.concat().into_iter().eq(0..expanded as i64);
        require(collapsed == 0 || is_partition, || {
            format!("needs groups that list the dimensions below {expanded} in order")
        })
    }
}

/// Whether `shape` is `sizes` without some of its ones.
fn drops_only_ones(sizes: &[i64], shape: &[i64]) -> bool {
    let mut kept = shape.iter().peekable();
    sizes.iter().all(|size| kept.next_if_eq(&size).is_some() || *size == 1) && kept.next().is_none()
}
