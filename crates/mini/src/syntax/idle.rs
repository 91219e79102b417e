//! Directives that have no effect, which usually means a misspelt name.

use pipeloom_base::{Diagnostic, text};

use crate::program::{Program, Tensor};

const MAX_WARNINGS: usize = 20;

/// A warning for each `.place` or `.scratch` of a tensor that no instruction names.
pub fn idle_directives(program: &Program) -> Vec<Diagnostic> {
    let mut is_used = vec![false; program.tensors.len()];
    program.visit(|instr, _| instr.access().into_iter().for_each(|address| is_used[address.tensor as usize] = true));
    let tensors =
        |used: bool| program.tensors.iter().zip(&is_used).filter(move |pair| *pair.1 == used).map(|pair| pair.0);
    let warn = |tensor: &Tensor| {
        let (name, directive) = (&tensor.name, if tensor.level.is_some() { "place" } else { "scratch" });
        let mut warning =
            Diagnostic::new(format!("`.{directive} {name}` has no effect, as nothing loads or stores `{name}`"));
        if let Some((_, span)) = tensor.level {
            warning = warning.label(span, "");
        }
        let names = || tensors(true).map(|used| used.name.as_str());
        match names().find(|used| used.eq_ignore_ascii_case(name)).or_else(|| text::closest(name, names())) {
            Some(meant) => warning.help(format!("did you mean `{meant}`?")),
            None => warning,
        }
    };
    tensors(false).filter(|tensor| tensor.level.is_some() || tensor.is_scratch).take(MAX_WARNINGS).map(warn).collect()
}
