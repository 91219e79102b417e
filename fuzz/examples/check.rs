//! Reads a kernel and checks it with no launch, as `pipeloom check` does.

#![no_main]

use std::sync::LazyLock;

use pipeloom_fuzz::{accepted, assert_placed, source};
use pipeloom_machine::Ascend;
use pipeloom_sim::Kernel;

/// Low enough that endless loops do not take the fuzzer's time.
const MAX_STEPS: u64 = 3000;

static MACHINES: LazyLock<[Ascend; 2]> = LazyLock::new(|| {
    let machine = |name| pipeloom_machine::builtin(name).and_then(|machine| machine.into_ascend());
    ["Ascend910B3", "Ascend950"].map(|name| machine(name).expect("the machine is built in"))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = source(bytes);
    let Ok(input) = pipeloom_ir::read(&source, &Default::default()) else { return };
    let machine = &MACHINES[usize::from(bytes.len() % 4 == 0)];
    let Some(kernel) = accepted(Kernel::new(&input.module, None, machine), &source) else { return };
    let options =
        pipeloom_check::Options { source: Some(&source), max_steps: Some(MAX_STEPS), threads: 1, ..Default::default() };
    if let Some(report) = accepted(pipeloom_check::explore(&kernel, &[], &options), &source) {
        report.findings.iter().for_each(|finding| assert_placed(&finding.diagnostic, &source));
    }
});
