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

pub mod pipeloom_clock {
    use pipeloom_base::profile::Profile;
    use pipeloom_base::timeline::Timeline;
    use pipeloom_base::{Control, Error, Result};
    use pipeloom_sim::{Kernel, Launch};

    use super::missing;

    pub struct Options {
        pub max_steps: u64,
        pub control: Control,
    }
    pub struct Estimate {
        pub cycles: f64,
    }
    pub fn estimate_sample(_: &Kernel, _: &Launch, _: &Options, _: u64) -> Result<Estimate> {
        missing()
    }
    pub fn profile(_: &Kernel, _: &Launch, _: &Options) -> Result<Profile> {
        missing()
    }
    pub fn profile_with_timeline(_: &Kernel, _: &Launch, _: &Options) -> Result<(Profile, Timeline)> {
        missing()
    }
    pub fn is_hang(_: &Error) -> bool {
        false
    }
}
