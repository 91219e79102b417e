//! `profile`: the time of a launch, or why it has none.

use pipeloom_base::{Error, Finding, Result};
use pipeloom_check::Checks;
use pipeloom_sim::{self as sim, Kernel};

use super::heading;
use crate::{Job, Profiled};

pub(crate) fn profile(job: &mut Job) -> Result<Profiled> {
    let loaded = job.load()?;
    let kernel = job.kernel(&loaded)?;
    let launch = job.timed_launch(&kernel)?;
    let options = job.clock_options();
    let timed = if job.options.timeline {
        pipeloom_clock::profile_with_timeline(&kernel, &launch, &options, pipeloom_clock::LONG_TIMELINE)
            .map(|(profile, timeline)| (profile, Some(timeline)))
    } else {
        pipeloom_clock::profile(&kernel, &launch, &options).map(|profile| (profile, None))
    };
    let (profile, timeline) = match timed {
        Err(hang) if pipeloom_clock::is_hang(&hang) => return explain_hang(job, &kernel, &launch, hang),
        timed => timed?,
    };
    if let Some(timeline) = timeline {
        job.report.marks = pipeloom_check::check(&kernel, &launch, &job.check_options(Checks::Order))?.findings;
        if job.report.marks.iter().any(Finding::is_error) {
            job.report.note("the kernel has errors, which the timeline marks and `pipeloom check` explains");
        }
        job.report.timelines.push(timeline);
    }
    Ok(Profiled::new(&profile, job))
}

fn explain_hang(job: &mut Job, kernel: &Kernel, launch: &sim::Launch, hang: Error) -> Result<Profiled> {
    job.record(pipeloom_check::check(kernel, launch, &job.check_options(Checks::Order))?);
    if job.report.is_ok() {
        return Err(hang);
    }
    job.report.set("cycles", ());
    job.report.set("time_us", ());
    job.report.say(format!("{}: it never ends, so it has no time", heading(kernel, Some(launch))));
    Ok(Profiled { cycles: None, time_us: None, report: job.finish() })
}
