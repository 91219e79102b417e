//! Drops instructions whose results nothing uses, and turns labels into instruction numbers.

use pipeloom_base::Operand;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Action, Instr};

pub(super) fn link(mut instrs: Vec<Instr>) -> Vec<Instr> {
    let used = used_slots(&instrs);
    let mut targets = FxHashMap::default();
    let mut kept = 0;
    instrs.retain(|instr| {
        if let Action::Label(label) = instr.action {
            targets.insert(label, kept);
            return false;
        }
        let keep = !only_computes(instr) || instr.output.is_some_and(|output| used.contains(&output));
        kept += u32::from(keep);
        keep
    });
    for instr in &mut instrs {
        if let Action::Jump(label)
        | Action::JumpUnless(label)
        | Action::For { exit: label }
        | Action::Next { body: label }
        | Action::Continue { exit: label }
        | Action::Repeat { condition: label } = &mut instr.action
        {
            *label = targets[label];
        }
    }
    instrs
}

fn only_computes(instr: &Instr) -> bool {
    matches!(instr.action, Action::Pure(_) | Action::Move | Action::GetControl)
}

fn used_slots(instrs: &[Instr]) -> FxHashSet<Operand> {
    let mut used = FxHashSet::default();
    let mut writers: FxHashMap<Operand, Vec<&Instr>> = FxHashMap::default();
    let mut pending: Vec<Operand> = Vec::new();
    for instr in instrs {
        match instr.output.filter(|_| only_computes(instr)) {
            Some(output) => writers.entry(output).or_default().push(instr),
            None => pending.extend(&instr.inputs),
        }
    }
    while let Some(slot) = pending.pop() {
        if used.insert(slot) {
            pending.extend(writers.get(&slot).into_iter().flatten().flat_map(|writer| &writer.inputs));
        }
    }
    used
}
