//! Times and checks kernels on the launch of a request.

use pipeloom_base::{BufferId, Finding, FindingKind, Result, Severity};
use pipeloom_check::Checks;
use pipeloom_clock::Estimate;
use pipeloom_ir::Module;
use pipeloom_sim::{DEFAULT_MAX_STEPS, Kernel, Run};

use crate::Request;

/// About how many instructions are timed to compare two candidates. Further blocks are taken to be alike.
const SAMPLE_INSTRUCTIONS: u64 = 20_000;

pub struct Judge<'a> {
    pub request: &'a Request<'a>,
}

/// What the checker says about a kernel.
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// For each buffer argument that was written, a hash of its final bytes. `None` if values were not computed.
    pub results: Option<Vec<u64>>,
}

impl Verdict {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    pub fn is_out_of_bounds(&self) -> bool {
        self.findings.iter().any(|finding| finding.kind == FindingKind::OutOfBounds)
    }

    pub fn is_clean(&self) -> bool {
        self.errors().next().is_none()
    }
}

impl Judge<'_> {
    pub fn kernel<'m>(&self, module: &'m Module) -> Result<Kernel<'m>> {
        Kernel::new(module, self.request.kernel, self.request.machine)
    }

    fn clock(&self) -> pipeloom_clock::Options {
        let checking = &self.request.checking;
        pipeloom_clock::Options {
            control: checking.control.clone(),
            max_steps: checking.max_steps.unwrap_or(DEFAULT_MAX_STEPS),
        }
    }

    /// A quick estimate, for comparing candidates.
    pub fn sample(&self, module: &Module) -> Result<Estimate> {
        pipeloom_clock::estimate_sample(&self.kernel(module)?, self.request.launch, &self.clock(), SAMPLE_INSTRUCTIONS)
    }

    /// The estimate that `profile` gives. `None` for a kernel that hangs.
    pub fn time(&self, module: &Module) -> Result<Option<Estimate>> {
        match pipeloom_clock::estimate(&self.kernel(module)?, self.request.launch, &self.clock()) {
            Err(error) if pipeloom_clock::is_hang(&error) => Ok(None),
            estimate => estimate.map(Some),
        }
    }

    /// On an invented launch, an access out of bounds may be the fault of the launch.
    fn weigh(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        for finding in findings.iter_mut().filter(|it| self.request.is_invented && it.kind == FindingKind::OutOfBounds)
        {
            finding.severity = Severity::Warning;
            finding.diagnostic.notes.push("the launch was invented; give a real one to tell if this is a fault".into());
        }
        findings
    }

    pub fn check(&self, module: &Module, with_values: bool) -> Result<Verdict> {
        let (kernel, launch) = (self.kernel(module)?, self.request.launch);
        let checks = if with_values { Checks::All } else { Checks::Order };
        let options = pipeloom_check::Options { checks, ..self.request.checking.clone() };
        if !with_values {
            return Ok(Verdict {
                findings: self.weigh(pipeloom_check::check(&kernel, launch, &options)?.findings),
                results: None,
            });
        }
        let (report, run) = pipeloom_check::run(&kernel, launch, &options)?;
        let buffers = (0..launch.args.len()).filter_map(|arg| run.buffer_of(arg));
        let results = buffers.filter(|&buffer| run.global().is_changed(buffer)).map(|buffer| digest(&run, buffer));
        Ok(Verdict { findings: self.weigh(report.findings), results: results.collect::<Result<_>>().ok() })
    }
}

fn digest(run: &Run, buffer: BufferId) -> Result<u64> {
    use std::hash::BuildHasher;
    Ok(rustc_hash::FxBuildHasher.hash_one(&run.global().contents(buffer)?[..]))
}
