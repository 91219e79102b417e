//! The entry points of crates that are still empty.
#![allow(dead_code)]

use pipeloom_base::{Error, Result, Source};

pub fn missing<T>() -> Result<T> {
    Err(Error::unsupported("this command is not connected yet"))
}

pub fn read(_: &Source) -> Result<pipeloom_ir::Module> {
    missing()
}

pub mod pipeloom_check {
    use pipeloom_base::{Control, Finding, Result, Source};
    use pipeloom_ir::Module;
    use pipeloom_sim::{CoreId, Kernel, Launch, Run};

    use super::missing;

    pub enum Checks {
        None,
        Order,
        All,
    }
    pub struct Options<'a> {
        pub checks: Checks,
        pub source: Option<&'a Source>,
        pub max_steps: Option<u64>,
        pub threads: usize,
        pub control: Control,
    }
    #[derive(Default)]
    pub struct Report {
        pub findings: Vec<Finding>,
        pub prints: Vec<(CoreId, String)>,
        pub coverage: Vec<String>,
        pub launch: Option<Launch>,
    }
    impl Report {
        pub fn price_redundant(&mut self, _: &Module, _: impl FnMut(&Module) -> Option<u64>) {}
    }
    pub fn run<'k>(_: &'k Kernel<'k>, _: &Launch, _: &Options) -> Result<(Report, Run<'k>)> {
        missing()
    }
    pub fn check(_: &Kernel, _: &Launch, _: &Options) -> Result<Report> {
        missing()
    }
    pub fn explore(_: &Kernel, _: &[(usize, usize)], _: &Options) -> Result<Report> {
        missing()
    }
    pub fn invent_launch(_: &Kernel) -> Result<Launch> {
        missing()
    }
    pub fn describe_launch(_: &Kernel, _: &Launch) -> String {
        String::new()
    }
}
