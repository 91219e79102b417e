//! Checks a kernel that comes with no launch.

mod balance;
mod coverage;
mod influence;
mod invent;
mod recipe;
mod search;
mod trial;
mod verdict;

pub use invent::invent_launch;
use pipeloom_base::{Result, Severity};
use pipeloom_sim::Kernel;
pub use recipe::describe_launch;
use search::Search;
use trial::{Depth, Lab};
use verdict::{Case, Verdict};

use crate::checker::UsedFlags;
use crate::explain::{Narrator, arrange};
use crate::redundancy::Traces;
use crate::{Checks, Options, Report};

/// Checks a kernel on launches of its own choosing. With [`Checks::Order`] they are few, and nothing is said of
/// coverage. `aliases` pairs the arguments that are one tensor.
pub fn explore(kernel: &Kernel<'_>, aliases: &[(usize, usize)], options: &Options<'_>) -> Result<Report> {
    let lab = Lab::new(kernel, aliases, options);
    let search = Search::run(&lab)?;
    let mut used_flags = UsedFlags::default();
    search.trials.iter().for_each(|trial| used_flags.merge(&trial.seen.used_flags));
    let narrator =
        Narrator { kernel, source: options.source, tensors: &search.trials[0].tensors, used_flags: &used_flags };

    let cases = verdict::cases(&lab, &search);
    let rank = |case: &Case<'_>| {
        let (severity, kind) = narrator.rank(case.fault);
        (if case.verdict == Verdict::Real { severity } else { Severity::Warning }, kind)
    };
    let findings = arrange(&cases, rank, |case| {
        let mut finding = narrator.explain(case.fault, case.count);
        let notes = &mut finding.diagnostic.notes;
        notes.push(format!("reproduce it with {}", describe_launch(kernel, &lab.sized_launch(case.trial))));
        if std::mem::replace(&mut finding.severity, rank(case).0) != finding.severity {
            notes.push("this is only a warning, as the kernel may not be meant for that launch".into());
        }
        finding
    });

    let mut report = Report { findings, launch: Some(lab.sized_launch(&search.trials[0])), ..Report::default() };
    if options.checks == Checks::All {
        report.coverage = coverage::describe(&lab, &search.trials);
        if !report.has_errors() {
            let mut traces = Traces::default();
            search
                .trials
                .iter()
                .filter(|trial| !trial.path.ran_out && trial.depth != Depth::Values)
                .for_each(|trial| traces.merge(&trial.seen.traces));
            report.redundant = narrator.redundant(&traces, "every launch that was tried");
        }
    }
    Ok(report)
}
