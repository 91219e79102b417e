//! Looks for the fastest plan: changes one decision at a time, and keeps a change if the clock says that it pays.
//!
//! The effort is counted in ops, never in seconds, so that the answer is the same on every host.

use pipeloom_base::{ErrorKind, Result};
use pipeloom_ir::{Module, OpId};
use rustc_hash::FxHashSet;

use crate::Step;
use crate::judge::Judge;
use crate::loops::{code_size, constant_trips};
use crate::order::Tactic;
use crate::place::InPlace;
use crate::plan::{Base, LoopPlan, Plan};

/// The ops that may be built, and the instructions that may be timed at [`INSTRUCTIONS_PER_OP`], in one search.
const EFFORT: u64 = 120_000;
const INSTRUCTIONS_PER_OP: u64 = 8;
/// The most pipe instructions in an unrolled body, and in a kernel that unrolling has made longer.
const BODY_CODE: usize = 256;
const KERNEL_CODE: usize = 768;
const FACTORS: [u32; 8] = [4, 2, 8, 3, 6, 5, 12, 16];
/// The least gain for which a change is kept, and for which the code may grow.
const LEAST_GAIN: f64 = 0.002;
const LEAST_GAIN_FOR_CODE: f64 = 0.01;

pub struct Found {
    pub module: Module,
    pub cycles: f64,
    pub steps: Vec<Step>,
}

/// What a change is about. The report has one line for each.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Topic {
    Buffers,
    Order,
    Loops,
}

/// Fails only if not even the plan that changes least can be built.
pub fn search(base: &Base, judge: &Judge) -> Result<Found> {
    let plan = Plan {
        loops: vec![LoopPlan::AS_IT_IS; base.loops.len()],
        tactic: None,
        in_place: InPlace::Temporaries,
        rare_masks: true,
    };
    let module = base.build(&plan)?;
    let cycles = judge.sample(&module)?.cycles;
    let tried = FxHashSet::from_iter([plan.clone()]);
    let mut search =
        Search { base, judge, plan, module, cycles, tried, effort: 0, history: vec![(Topic::Buffers, cycles)] };
    search.run()?;
    Ok(Found { steps: search.steps(), module: search.module, cycles: search.cycles })
}

struct Search<'a> {
    base: &'a Base<'a>,
    judge: &'a Judge<'a>,
    /// The best so far.
    plan: Plan,
    module: Module,
    cycles: f64,
    tried: FxHashSet<Plan>,
    effort: u64,
    history: Vec<(Topic, f64)>,
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        self.attempt(Topic::Order, |plan| plan.tactic = Some(Tactic::default()))?;
        let all = || 0..self.base.loops.len();
        let (inner, outer): (Vec<usize>, Vec<usize>) =
            all().partition(|&index| self.inner_loops(index).next().is_none());
        // Loops of different cores, or one after another, can hide each other's gains. So they first change together.
        self.tune_loops(&inner, &FACTORS[..3])?;
        loop {
            let before = self.cycles;
            self.tune_tactic()?;
            inner.iter().try_for_each(|&index| self.tune_loops(&[index], &FACTORS))?;
            self.tune_loops(&outer, &FACTORS[1..2])?;
            outer.iter().try_for_each(|&index| self.tune_loops(&[index], &FACTORS[..2]))?;
            if self.cycles == before {
                return Ok(());
            }
        }
    }

    fn tune_tactic(&mut self) -> Result<()> {
        let changes: [fn(&mut Tactic); 8] = [
            |tactic| tactic.steady ^= true,
            |tactic| tactic.by_height ^= true,
            |tactic| tactic.patience = if tactic.patience == 0 { 24 } else { 0 },
            |tactic| tactic.eager_waits ^= true,
            |tactic| tactic.eighths = 4,
            |tactic| tactic.eighths = 2,
            |tactic| tactic.eighths = 8,
            |tactic| tactic.patience = 128,
        ];
        for change in changes {
            self.attempt(Topic::Order, |plan| change(plan.tactic.get_or_insert_default()))?;
        }
        if self.base.has_branches() {
            self.attempt(Topic::Order, |plan| plan.rare_masks ^= true)?;
        }
        let other = if self.plan.in_place == InPlace::Everywhere { InPlace::Temporaries } else { InPlace::Everywhere };
        self.attempt(Topic::Buffers, |plan| plan.in_place = other)
    }

    /// Changes some loops, all in the same way.
    fn tune_loops(&mut self, loops: &[usize], factors: &[u32]) -> Result<()> {
        let Some(&first) = loops.first() else { return Ok(()) };
        for &trips in factors.iter().chain(&[1]) {
            let LoopPlan { lead, trips: old } = self.plan.loops[first];
            let lead = if lead == old { trips } else { lead.min(trips) };
            self.change_loops(loops, LoopPlan { trips, lead })?;
        }
        let trips = self.plan.loops[first].trips;
        [trips, 1, trips / 2, 0].into_iter().try_for_each(|lead| self.change_loops(loops, LoopPlan { trips, lead }))?;
        // Short bodies with early loads are a kind of their own, which the steps above can miss.
        [2, 1].into_iter().try_for_each(|trips| self.change_loops(loops, LoopPlan { trips, lead: trips }))
    }

    fn change_loops(&mut self, loops: &[usize], new: LoopPlan) -> Result<()> {
        let (base, most_signals) = (self.base, self.judge.request.machine.cross_core_limit.into());
        self.attempt(Topic::Loops, |plan| {
            plan.tactic.get_or_insert_default();
            let is_twin = |index: &usize| base.twins.is_some_and(|twins| twins.contains(&base.loops[*index]));
            let twins = (0..base.loops.len()).filter(|index| is_twin(index) && loops.iter().any(is_twin));
            for index in loops.iter().copied().chain(twins) {
                // The signals of all the trips of a body may be outstanding at once.
                let new = if is_twin(&index) { LoopPlan { trips: new.trips.min(most_signals), ..new } } else { new };
                let trips = new.trips.min(constant_trips(&base.module, base.loops[index]).unwrap_or(u32::MAX)).max(1);
                plan.loops[index] = LoopPlan { trips, lead: new.lead.min(trips) };
            }
        })
    }

    /// The nearest loops inside one.
    fn inner_loops(&self, index: usize) -> impl Iterator<Item = usize> {
        let (module, loops) = (&self.base.module, &self.base.loops);
        let parent = |op: OpId| module.ancestors(op).find(|outer| loops.contains(outer));
        (0..index).filter(move |&inner| parent(loops[inner]) == Some(loops[index]))
    }

    /// By how many pipe instructions a plan makes a loop longer. `None` if its body gets too long.
    fn growth(&self, plan: &Plan, index: usize) -> Option<usize> {
        let (op, trips) = (self.base.loops[index], plan.loops[index].trips as usize);
        let own = code_size(&self.base.module, op);
        let trip = own + self.inner_loops(index).map(|inner| self.growth(plan, inner)).sum::<Option<usize>>()?;
        let rest =
            constant_trips(&self.base.module, op).map_or(trips.next_power_of_two() - 1, |all| all as usize % trips);
        (trips == 1 || trips * trip <= BODY_CODE).then_some((trips + rest) * trip - own)
    }

    fn total_growth(&self, plan: &Plan) -> Option<usize> {
        let (module, loops) = (&self.base.module, &self.base.loops);
        let is_outermost = |&index: &usize| !module.ancestors(loops[index]).any(|outer| loops.contains(&outer));
        (0..loops.len()).filter(is_outermost).map(|index| self.growth(plan, index)).sum()
    }

    fn attempt(&mut self, topic: Topic, change: impl FnOnce(&mut Plan)) -> Result<()> {
        let mut plan = self.plan.clone();
        change(&mut plan);
        if self.effort >= EFFORT || !self.tried.insert(plan.clone()) {
            return Ok(());
        }
        let Some(growth) = self.total_growth(&plan).filter(|&growth| growth <= KERNEL_CODE) else { return Ok(()) };
        self.judge.request.checking.control.checkpoint()?;
        self.effort += (self.base.module.op_count() + 4 * growth) as u64;
        let (estimate, module) =
            match self.base.build(&plan).and_then(|module| Ok((self.judge.sample(&module)?, module))) {
                Ok(candidate) => candidate,
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                // Its buffers do not fit.
                Err(_e) => {
                    if std::env::var("OPT_TRACE").is_ok() {
                        eprintln!("  {plan:?} {_e}");
                    }
                    return Ok(());
                }
            };
        if std::env::var("OPT_TRACE").is_ok() {
            eprintln!("  {:.0} {plan:?}", estimate.cycles);
        }
        self.effort += estimate.instructions / INSTRUCTIONS_PER_OP;
        let least = if Some(growth) > self.total_growth(&self.plan) { LEAST_GAIN_FOR_CODE } else { LEAST_GAIN };
        if estimate.cycles < self.cycles * (1.0 - least) {
            (self.plan, self.module, self.cycles) = (plan, module, estimate.cycles);
            self.history.push((topic, estimate.cycles));
        }
        Ok(())
    }

    /// Credits each topic with the gains of all its changes.
    fn steps(&self) -> Vec<Step> {
        let changed = || self.base.loops.iter().zip(&self.plan.loops).rev().filter(|it| *it.1 != LoopPlan::AS_IT_IS);
        let mut cycles = self.history[0].1;
        let mut steps = Vec::new();
        for topic in [Topic::Buffers, Topic::Order, Topic::Loops] {
            let gain: f64 = self.history.windows(2).filter(|it| it[1].0 == topic).map(|it| it[0].1 - it[1].1).sum();
            cycles -= gain;
            let (what, span) = match (topic, &changed().collect::<Vec<_>>()[..]) {
                (Topic::Buffers, _) => ("place buffers apart, and across banks".to_owned(), None),
                _ if gain == 0.0 => continue,
                (Topic::Order, _) => ("reorder ops".to_owned(), None),
                (Topic::Loops, [(op, plan)]) => (describe(&[**plan]), Some(self.base.module.span(**op))),
                (Topic::Loops, loops) => (describe(&loops.iter().map(|it| *it.1).collect::<Vec<_>>()), None),
            };
            steps.push(Step { what, span, cycles: cycles.round() as u64 });
        }
        steps
    }
}

fn describe(loops: &[LoopPlan]) -> String {
    let count = |count: usize| if count == 1 { "a loop".to_owned() } else { format!("{count} loops") };
    let factors: Vec<String> = loops.iter().filter(|it| it.trips > 1).map(|it| format!("{}x", it.trips)).collect();
    let (unrolled, early) = (count(factors.len()), loops.iter().filter(|it| it.lead > 0).count());
    match (factors.join(", "), early) {
        (factors, 0) => format!("unroll {unrolled} {factors}"),
        (factors, _) if factors.is_empty() => format!("start the loads of {} a trip early", count(early)),
        (factors, _) => format!("unroll {unrolled} {factors}, and start loads a trip early"),
    }
}
