//! The `redundant-sync` warnings, with what each costs.

use pipeloom_base::text::{counted, grouped};
use pipeloom_base::{Diagnostic, Finding, FindingKind};
use pipeloom_ir::{Module, OpId, SyncOp};

use super::Narrator;
use crate::redundancy::Traces;

/// How many are priced one by one. The rest share a warning.
const MAX_PRICED: usize = 10;
/// The most places that the shared warning labels.
const MAX_LABELS: usize = 24;

/// A barrier, or sets with their waits, that a kernel can do without.
#[derive(Clone, Debug)]
pub struct Redundant {
    ops: Vec<OpId>,
    diagnostic: Diagnostic,
}

impl Narrator<'_> {
    /// `scope` names the launches that the traces come from.
    pub fn redundant(&self, traces: &Traces, scope: &str) -> Vec<Redundant> {
        let module = self.module();
        let word = |ops: Vec<OpId>| {
            let what = match SyncOp::decode(module, ops[0])? {
                SyncOp::Barrier(pipe) => format!("the {} barrier", pipe.map_or("PIPE_ALL", |pipe| pipe.name())),
                SyncOp::SetFlag { from, to, .. } | SyncOp::WaitFlag { from, to, .. } => {
                    format!("the {from}->{to} flag")
                }
                _ => return None,
            };
            let diagnostic = ops.iter().fold(Diagnostic::new(format!("{what} is not needed")), |diagnostic, &op| {
                diagnostic.label(module.span(op), "can go")
            });
            let note = format!("in {scope}, the other sync already orders all that touches the same bytes");
            Some(Redundant { ops, diagnostic: diagnostic.note(note) })
        };
        let is_own =
            |ops: &Vec<OpId>| ops.iter().all(|&op| SyncOp::decode(module, op).is_some_and(|sync| sync.is_local()));
        traces.redundant(module.op_count(), is_own).into_iter().filter_map(word).collect()
    }
}

/// One warning for each that costs time, the dearest first, and one for all the rest.
pub(crate) fn price(
    all: Vec<Redundant>,
    module: &Module,
    mut cycles: impl FnMut(&Module) -> Option<u64>,
) -> Vec<Finding> {
    if all.is_empty() {
        return Vec::new();
    }
    let whole = cycles(module);
    let mut saving = |group: &[Redundant]| {
        let mut lighter = module.clone();
        group.iter().flat_map(|redundant| &redundant.ops).for_each(|&op| lighter.remove(op));
        Some(whole?.saturating_sub(cycles(&lighter)?))
    };
    let (mut dear, mut rest) = (Vec::new(), Vec::new());
    let is_alone = all.len() == 1;
    for (index, redundant) in all.into_iter().enumerate() {
        match (index < MAX_PRICED).then(|| saving(std::slice::from_ref(&redundant))).flatten() {
            cost if is_alone || cost.is_some_and(|cost| cost > 0) => dear.push((cost, redundant.diagnostic)),
            _ => rest.push(redundant),
        }
    }
    dear.sort_by_key(|&(cost, _)| std::cmp::Reverse(cost));
    if !rest.is_empty() {
        dear.push((saving(&rest), merged(rest)));
    }
    let finish = |(cost, mut diagnostic): (Option<u64>, Diagnostic)| {
        match cost.zip(whole) {
            Some((0, _)) => diagnostic.message += ", though that costs no cycles",
            Some((cost, whole)) => {
                diagnostic.message +=
                    &format!(", which costs an estimated {} of {} cycles", grouped(cost), grouped(whole))
            }
            None => {}
        }
        let help = "`pipeloom schedule --sync-only` places only the sync that some launch needs";
        Finding::new(FindingKind::RedundantSync, diagnostic.help(help))
    };
    dear.into_iter().map(finish).collect()
}

fn merged(mut group: Vec<Redundant>) -> Diagnostic {
    let (count, first) = (group.len() as u64, group.remove(0).diagnostic);
    if count == 1 {
        return first;
    }
    let mut labels = first.labels;
    labels.extend(group.into_iter().flat_map(|redundant| redundant.diagnostic.labels));
    let mut notes = first.notes;
    if labels.len() > MAX_LABELS {
        notes.push(format!("not shown: {}", counted((labels.len() - MAX_LABELS) as u64, "more op")));
        labels.truncate(MAX_LABELS);
    }
    Diagnostic { message: format!("{count} barriers and flags are not needed"), labels, notes, helps: Vec::new() }
}
