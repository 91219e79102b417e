use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use pipeloom_base::{Control, Finding};
use pipeloom_machine::Mini;
use pipeloom_mini::schedule::{self, Allocation, Options, Scheduled, Strategy};
use pipeloom_mini::{Model, Program, exec};

use crate::generate::{self, Shape};
use crate::{judge, seeds};

pub fn read(text: &str) -> Program {
    pipeloom_mini::parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}")).normalize()
}

pub fn schedule(source: &Program, machine: &Mini, options: &Options) -> Scheduled {
    let model = Model::new(source, machine).unwrap();
    let allocated = schedule::with_registers(source, &model, Allocation::Any).unwrap();
    schedule::schedule(source, &allocated, &model, options, &Control::default()).unwrap()
}

/// Prints its text if the test fails.
pub struct Replay(pub String);

impl Drop for Replay {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

/// The total by the judge, on the cycles that the clock gives one by one.
fn judged_cycles(program: &Program, machine: &Mini) -> u64 {
    let (model, mut starts) = (Model::new(program, machine).unwrap(), vec![Vec::new(); program.cores.len()]);
    exec::time(&program.cores, &model, u64::MAX, &Control::default(), &mut |issue| {
        starts[issue.core].push(issue.start)
    })
    .unwrap();
    judge::check(program, machine, &starts)
}

/// The tiles that a run on random data changes.
fn changes(program: &Program) -> BTreeMap<(String, usize), Vec<u32>> {
    let fill = |(tensor, extent): (&pipeloom_mini::Tensor, u64)| {
        (0..extent).map(|tile| exec::random_tile(1, &tensor.name, tile)).collect()
    };
    let before: exec::Memory = program.tensors.iter().zip(program.extents()).map(fill).collect();
    let mut after = before.clone();
    exec::run(program, &mut after, &Control::default()).unwrap();
    let mut changes = BTreeMap::new();
    for (index, tensor) in program.tensors.iter().enumerate().filter(|(_, tensor)| !tensor.is_scratch) {
        for (at, tile) in after[index].iter().enumerate().filter(|&(at, tile)| *tile != before[index][at]) {
            changes
                .insert((tensor.name.clone(), at), tile.as_flattened().iter().map(|value| value.to_bits()).collect());
        }
    }
    changes
}

fn options(random: &mut Rng) -> Options {
    let strategy = match random.usize(..12) {
        0 => Strategy::Fifo,
        1 => Strategy::CriticalPath,
        2 => Strategy::Priority(Arc::new(|ready| (ready.index * 7919 % 13) as i64)),
        3 => Strategy::Unroll,
        4 => Strategy::Exact(Duration::from_millis(20)),
        5..=7 => Strategy::Modulo,
        _ => Strategy::Best,
    };
    Options {
        strategy,
        keep_registers: random.usize(..5) == 0,
        keep_loads: random.usize(..5) == 0,
        cores: random.choice([1, 1, 1, 2, 4]).unwrap(),
    }
}

/// Checks that the result is legal, takes the promised cycles, and leaves the memory of its source.
fn schedule_and_judge(seed: u64, text: &str, machine: &Mini, options: &Options) -> Scheduled {
    let mut replay = Replay(format!("seed {seed} on {machine:?}\n{text}"));
    let source = read(text);
    let scheduled = schedule(&source, machine, options);
    // What counts is the text that a user gets.
    let printed = scheduled.program.to_string();
    replay.0 += &format!("became\n{printed}");
    let result = read(&printed);
    assert_eq!(judged_cycles(&result, machine), scheduled.cycles);
    assert!(scheduled.lower_bound.cycles <= scheduled.cycles as f64, "{:?}", scheduled.lower_bound);
    assert!(changes(&result) == changes(&source));
    assert!(!exec::check(&result, &Control::default()).unwrap().iter().any(Finding::is_error));
    scheduled
}

#[test]
fn every_schedule_is_legal_and_leaves_the_memory_of_its_source() {
    for seed in seeds(120) {
        let random = &mut Rng::with_seed(seed);
        let (shape, machine, options) = (Shape::random(random), generate::machine(random), options(random));
        let text = generate::program(random, &shape);
        schedule_and_judge(seed, &text, &machine, &options);
    }
}

#[test]
fn the_default_never_loses_to_a_list_strategy() {
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let (shape, machine, flags) = (Shape::random(random), generate::machine(random), options(random));
        let text = generate::program(random, &shape);
        let flags = Options { keep_registers: random.bool(), ..flags };
        let best = schedule_and_judge(seed, &text, &machine, &Options { strategy: Strategy::Best, ..flags });
        for strategy in [Strategy::Fifo, Strategy::CriticalPath] {
            let listed = schedule(&read(&text), &machine, &Options { strategy, ..flags });
            assert!(best.cycles <= listed.cycles, "seed {seed}: {} against {}", best.cycles, listed.cycles);
        }
    }
}

#[test]
fn fusion_keeps_the_memory_of_loops_that_share_registers_and_tiles() {
    let mut fused = 0;
    for seed in seeds(80) {
        let random = &mut Rng::with_seed(seed);
        let options = Options { keep_registers: random.usize(..5) == 0, ..Options::default() };
        let scheduled = schedule_and_judge(seed, &generate::neighbours(random), &generate::default_machine(), &options);
        fused += u64::from(scheduled.steps.iter().any(|step| step.starts_with("fused")));
    }
    assert!(fused >= seeds(80).end / 5, "only {fused} were fused");
}

#[test]
fn dividing_a_short_nest_keeps_its_memory() {
    let mut beyond_outer = 0;
    for seed in seeds(20) {
        let random = &mut Rng::with_seed(seed);
        let (text, outer_trips) = generate::nest(random);
        let options = Options { cores: random.usize(3..=7), ..Options::default() };
        let scheduled = schedule_and_judge(seed, &text, &generate::default_machine(), &options);
        beyond_outer += u64::from(scheduled.program.cores.len() > outer_trips);
    }
    assert!(beyond_outer >= seeds(20).end / 4, "only {beyond_outer} had more cores than outer iterations");
}

#[test]
fn jumping_over_iterations_gives_the_cycles_of_running_them() {
    for seed in seeds(400) {
        let random = &mut Rng::with_seed(seed);
        let depth = random.usize(1..=3);
        let shape =
            Shape { lines: random.usize(1..7), depth, max_trips: [0, 300, 40, 12][depth], names: 8, is_named: false };
        let (machine, text) = (Mini { registers: 15, ..generate::machine(random) }, generate::program(random, &shape));
        let _replay = Replay(format!("seed {seed} on {machine:?}\n{text}"));
        let program = read(&text);
        let timing =
            exec::time(&program.cores, &Model::new(&program, &machine).unwrap(), 0, &Control::default(), &mut |_| {});
        assert_eq!(timing.unwrap().cycles, judged_cycles(&program, &machine));
    }
}

#[test]
fn the_bound_for_long_loops_holds() {
    for seed in seeds(12) {
        let random = &mut Rng::with_seed(seed);
        let shape =
            Shape { lines: random.usize(2..9), depth: random.usize(1..=2), max_trips: 3000, names: 8, is_named: false };
        let (machine, text) = (generate::machine(random), generate::program(random, &shape));
        let _replay = Replay(format!("seed {seed} on {machine:?}\n{text}"));
        let scheduled = schedule(&read(&text), &machine, &Options { keep_loads: random.bool(), ..Options::default() });
        assert!(scheduled.lower_bound.cycles <= scheduled.cycles as f64, "{:?}", scheduled.lower_bound);
    }
}

#[test]
fn the_comparison_of_memory_sees_a_swapped_operand_and_a_lost_dependence() {
    let same = |a: &str, b: &str| exec::leave_same_memory(&read(a), &read(b), &Control::default()).unwrap();
    let source = "LOAD R1, [a]\nLOAD R2, [b]\nMM R3, R1, R2\nSTORE R3, [a]";
    assert!(same(source, "LOAD R5, [b]\nLOAD R4, [a]\nMM R4, R4, R5\nSTORE R4, [a]"));
    assert!(!same(source, "LOAD R1, [a]\nLOAD R2, [b]\nMM R3, R2, R1\nSTORE R3, [a]"));
    assert!(!same(source, "LOAD R1, [a]\nLOAD R2, [b]\nSTORE R3, [a]\nMM R3, R1, R2"));
}

#[test]
fn the_six_lines_take_14_cycles_in_all_720_orders() {
    let lines: Vec<&str> = include_str!("../../../../examples/mini/matmul_add_mul.npu")
        .lines()
        .filter(|line| !line.starts_with(';'))
        .collect();
    for number in 0..720 {
        let mut left = lines.clone();
        let order =
            [120, 24, 6, 2, 1, 1].into_iter().map(|orders_of_rest| left.remove(number / orders_of_rest % left.len()));
        let program = pipeloom_mini::parse_unordered(&order.collect::<Vec<_>>().join("\n")).unwrap();
        for strategy in [Strategy::Fifo, Strategy::CriticalPath, Strategy::Best] {
            assert_eq!(
                schedule(&program, &generate::default_machine(), &Options { strategy, ..Options::default() }).cycles,
                14
            );
        }
    }
}
