mod brute_force;
mod interleavings;
mod no_launch;

use pipeloom_base::Source;
use pipeloom_check::{Options, Report};
use pipeloom_ir::Module;
use pipeloom_machine::Ascend;
use pipeloom_sim::Kernel;

/// How many random kernels to try: `PIPELOOM_KERNELS`, or the default.
fn kernel_count() -> u64 {
    std::env::var("PIPELOOM_KERNELS").map_or(1200, |count| count.parse().unwrap())
}

/// Parses `source` and hands its kernel to `check`.
fn with_kernel(source: &Source, check: impl FnOnce(&Kernel<'_>, &Options<'_>) -> Report) -> (Module, Report) {
    let module = pipeloom_ir::parse(source.text()).unwrap_or_else(|error| panic!("{error}\n{}", source.text()));
    let kernel = Kernel::new(&module, None, &Ascend::builtin("Ascend910B3").unwrap()).unwrap();
    let report = check(&kernel, &Options { source: Some(source), threads: 1, ..Options::default() });
    drop(kernel);
    (module, report)
}
