//! Holds the search for launches, and the proof of balance, to a run of every small launch.

use fastrand::Rng;
use pipeloom_base::Source;
use pipeloom_check::{Checks, Options};
use pipeloom_sim::{Arg, Launch};

use crate::with_kernel;

/// Above every constant that a kernel compares with, and with room for odd and even trip counts.
const LARGEST_ARGUMENT: i64 = 5;

/// Writes nests of loops and branches that hold nothing but the flags of one pair of pipes.
struct Writer {
    rng: Rng,
    text: String,
    names: u32,
}

impl Writer {
    fn flag(&mut self, op: &str, id: &str) {
        self.text += &format!("hivm.hir.{op}_flag[<PIPE_V>, <PIPE_MTE2>, {id}]\n");
    }

    /// `trip` is the induction variable of the innermost loop.
    fn statement(&mut self, depth: u32, trip: Option<u32>) {
        self.names += 1;
        let (name, id) = (self.names, format!("<EVENT_ID{}>", self.rng.u8(..4)));
        let (argument, constant) = (["%a", "%b"][self.rng.usize(..2)], self.rng.u8(..3));
        match (self.rng.u8(..10), trip) {
            _ if depth == 0 => {}
            (0, _) => self.flag(["set", "wait"][usize::from(constant % 2)], &id),
            (1 | 2, _) => {
                self.flag("set", &id);
                self.statement(depth - 1, trip);
                self.flag("wait", &id);
            }
            (3, Some(trip)) => {
                self.text += &format!("%r{name} = arith.remui %i{trip}, %c2 : i64\n");
                self.flag("set", &format!("%r{name}"));
                self.flag("wait", &format!("%r{name}"));
            }
            (3..=5, _) => {
                self.text += &format!("scf.for %i{name} = %c0 to {argument} step %c1 : i64 {{\n");
                (0..2).for_each(|_| self.statement(depth - 1, Some(name)));
                self.text += "}\n";
            }
            (6 | 7, _) => {
                // Two branches that undo each other, if their conditions agree.
                let other = if self.rng.u8(..4) == 0 { self.rng.u8(..3) } else { constant };
                for (op, constant) in [("set", constant), ("wait", other)] {
                    self.text += &format!("%{op}{name} = arith.cmpi sgt, {argument}, %c{constant} : i64\n");
                    self.text += &format!("scf.if %{op}{name} {{\n");
                    self.flag(op, &id);
                    self.text += "}\n";
                }
            }
            _ => {
                let subject = trip.filter(|_| self.rng.bool()).map_or(argument.into(), |trip| format!("%i{trip}"));
                self.text +=
                    &format!("%is{name} = arith.cmpi eq, {subject}, %c{constant} : i64\nscf.if %is{name} {{\n");
                self.statement(depth - 1, trip);
                self.text += "}\n";
            }
        }
    }
}

fn random_kernel(seed: u64) -> Source {
    let mut text = String::from("func.func @random(%a: i64, %b: i64) ");
    text += "attributes {hacc.entry, hivm.func_core_type = #hivm.func_core_type<AIV>} {\n";
    (0..3).for_each(|constant| text += &format!("%c{constant} = arith.constant {constant} : i64\n"));
    let mut writer = Writer { rng: Rng::with_seed(seed), text, names: 0 };
    (0..2).for_each(|_| writer.statement(3, None));
    Source::new("random.mlir", writer.text + "return\n}\n")
}

#[test]
fn a_fault_of_any_small_launch_is_found_and_never_proved_away() {
    let (mut faulty, mut proved) = (0, 0);
    for source in (0..crate::kernel_count() / 10).map(random_kernel) {
        with_kernel(&source, |kernel, options| {
            let quick = Options { checks: Checks::Order, ..options.clone() };
            let mut pairs = (0..=LARGEST_ARGUMENT).flat_map(|a| (0..=LARGEST_ARGUMENT).map(move |b| [a, b]));
            let witness = pairs.find(|args| {
                let launch = Launch { blocks: 1, args: args.map(Arg::Int).into(), ..Launch::default() };
                pipeloom_check::check(kernel, &launch, &quick).unwrap().has_errors()
            });
            let report = pipeloom_check::explore(kernel, &[], options).unwrap();
            let is_proved = report.coverage.iter().any(|sentence| sentence.starts_with("proved"));
            assert_eq!(report.has_errors(), witness.is_some(), "{witness:?}\n{}", source.text());
            assert!(!(is_proved && witness.is_some()), "proved, but {witness:?} fails\n{}", source.text());
            (faulty, proved) = (faulty + u32::from(witness.is_some()), proved + u32::from(is_proved));
            report
        });
    }
    assert!(faulty.min(proved) > 20, "{faulty} faulty and {proved} proved kernels");
}
