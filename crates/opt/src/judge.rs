//! Times and checks kernels on the launch of a request.

use pipeloom_base::{BufferId, ErrorKind, Finding, FindingKind, Label, Result};
use pipeloom_check::{Checks, Report};
use pipeloom_clock::Estimate;
use pipeloom_ir::Module;
use pipeloom_sim::{DEFAULT_MAX_STEPS, Kernel, Launch, Run};

use crate::Request;

/// About how many instructions are timed to compare two candidates. Further blocks are taken to be alike.
const SAMPLE_INSTRUCTIONS: u64 = 20_000;
const MOST_WITNESSES: usize = 8;

pub struct Judge<'a> {
    pub request: &'a Request<'a>,
    /// With no launch given: those on which the input has errors.
    witnesses: Vec<Launch>,
}

/// What the checker says about a kernel.
pub struct Verdict {
    pub findings: Vec<Finding>,
    /// Errors on an invented launch, which may be that launch's own fault.
    doubts: Vec<Finding>,
    /// For each buffer argument that was written, a hash of its final bytes. `None` if values were not computed.
    pub results: Option<Vec<u64>>,
}

impl Verdict {
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    pub fn is_out_of_bounds(&self) -> bool {
        self.findings.iter().chain(&self.doubts).any(|finding| finding.kind == FindingKind::OutOfBounds)
    }

    pub fn is_clean(&self) -> bool {
        self.errors().next().is_none()
    }

    /// Whether it is clean, and has doubts only where `other` has them too.
    pub fn is_as_clean_as(&self, other: &Verdict) -> bool {
        self.is_clean() && self.doubts.iter().all(|doubt| is_among(doubt, &other.doubts))
    }
}

/// Whether one of `others` is of the same kind, and shares a place with it.
fn is_among(finding: &Finding, others: &[Finding]) -> bool {
    others.iter().filter(|other| other.kind == finding.kind).any(|other| {
        let is_shared = |label: &Label| other.diagnostic.labels.iter().any(|theirs| theirs.span == label.span);
        finding.diagnostic.labels.iter().any(is_shared)
    })
}

impl<'a> Judge<'a> {
    pub fn new(request: &'a Request<'a>) -> Self {
        Judge { request, witnesses: Vec::new() }
    }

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

    /// With no launch given, this looks for the launches on which the input fails, and later checks try them too.
    pub fn check_input(&mut self, module: &Module, has_sync: bool) -> Result<Verdict> {
        let verdict = self.check_launch(module, self.request.launch, false)?;
        if !(self.request.is_invented && has_sync) {
            return Ok(verdict);
        }
        let Report { findings, mut witnesses, .. } = self.explore(module, false)?;
        witnesses.truncate(MOST_WITNESSES);
        self.witnesses = witnesses;
        Ok(Verdict { findings, doubts: verdict.errors().cloned().collect(), results: None })
    }

    pub fn check(&self, module: &Module, with_values: bool) -> Result<Verdict> {
        let verdict = self.check_launch(module, self.request.launch, with_values)?;
        let mut doubts: Vec<Finding> = verdict.errors().cloned().collect();
        for launch in &self.witnesses {
            doubts.extend(self.check_launch(module, launch, false)?.errors().cloned());
        }
        if !self.request.is_invented || doubts.is_empty() {
            return Ok(verdict);
        }
        // Only the checker's own search can tell a fault of the kernel from one of invented arguments.
        let needs_values = doubts.iter().any(|doubt| doubt.kind == FindingKind::UninitializedRead);
        Ok(Verdict { findings: self.explore(module, needs_values)?.findings, doubts, ..verdict })
    }

    /// The errors that the checker's own launches show in `input` and not in `output`, if `output` has no new ones.
    pub fn faults_removed(&self, input: &Module, output: &Module) -> Result<Vec<Finding>> {
        let mut before = self.explored_errors(input)?.unwrap_or_default();
        if before.is_empty() {
            return Ok(before);
        }
        match self.explored_errors(output)? {
            Some(after) if after.iter().all(|error| is_among(error, &before)) => {
                before.retain(|error| !is_among(error, &after));
                Ok(before)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// `None` if the search fails: the kernel may accept only such launches as the user's.
    fn explored_errors(&self, module: &Module) -> Result<Option<Vec<Finding>>> {
        match self.explore(module, false) {
            Err(error) if error.kind != ErrorKind::Interrupted => Ok(None),
            report => Ok(Some(report?.findings.into_iter().filter(Finding::is_error).collect())),
        }
    }

    fn checking(&self, with_values: bool) -> pipeloom_check::Options<'a> {
        let checks = if with_values { Checks::All } else { Checks::Order };
        pipeloom_check::Options { checks, ..self.request.checking.clone() }
    }

    fn explore(&self, module: &Module, with_values: bool) -> Result<Report> {
        pipeloom_check::explore(&self.kernel(module)?, &self.request.launch.aliases, &self.checking(with_values))
    }

    fn check_launch(&self, module: &Module, launch: &Launch, with_values: bool) -> Result<Verdict> {
        let (kernel, options) = (self.kernel(module)?, self.checking(with_values));
        if !with_values {
            let findings = pipeloom_check::check(&kernel, launch, &options)?.findings;
            return Ok(Verdict { findings, doubts: Vec::new(), results: None });
        }
        let (report, run) = pipeloom_check::run(&kernel, launch, &options)?;
        let buffers = (0..launch.args.len()).filter_map(|arg| run.buffer_of(arg));
        let results = buffers.filter(|&buffer| run.global().is_changed(buffer)).map(|buffer| digest(&run, buffer));
        Ok(Verdict { findings: report.findings, doubts: Vec::new(), results: results.collect::<Result<_>>().ok() })
    }
}

fn digest(run: &Run, buffer: BufferId) -> Result<u64> {
    use std::hash::BuildHasher;
    Ok(rustc_hash::FxBuildHasher.hash_one(&run.global().contents(buffer)?[..]))
}
