//! The decisions that make one schedule, and the building of a kernel from them.

use pipeloom_base::{Result, Space};
use pipeloom_ir::{Attr, BlockId, Module, OpId, OpKind};
use pipeloom_sync::Shared;

use crate::mixed::{Both, Channels, Counts, Twins};
use crate::order::{self, Context, InStep, Tactic, Tasks};
use crate::place::{self, InPlace};
use crate::simplify::simplify;
use crate::target::Target;
use crate::{lift, loops};

/// Marks a loop for [`loops::prefetch`], and is copied with it. It holds the loop's [`LoopPlan`].
const PREFETCH: &str = "pipeloom.prefetch";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopPlan {
    /// The trips of the input in one trip of the output.
    pub trips: u32,
    /// How many of those start their loads a trip early.
    pub lead: u32,
}

impl LoopPlan {
    pub const AS_IT_IS: LoopPlan = LoopPlan { trips: 1, lead: 0 };
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    /// One for each of [`Base::loops`].
    pub loops: Vec<LoopPlan>,
    /// `None` keeps the order.
    pub tactic: Option<Tactic>,
    pub in_place: InPlace,
    /// Whether a masked load is taken to fill its whole buffer on most trips.
    pub rare_masks: bool,
}

/// How far a kernel is changed before plans are made for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Buffers that have addresses keep them.
    Planned,
    Logical,
    /// Logical, and the halves of a mixed kernel are scheduled together.
    Joint,
}

/// A kernel from which each plan is built.
pub struct Base<'a> {
    pub module: Module,
    /// The loops that may be unrolled, inner ones before those around them.
    pub loops: Vec<OpId>,
    /// Those two of them that are unrolled alike, to be scheduled together.
    pub twins: Option<Both<OpId>>,
    pub channels: Option<Channels>,
    /// The blocks that are scheduled together, whatever the plan.
    batches: Option<Both<BlockId>>,
    counts: Counts,
    target: &'a Target<'a>,
    shared: Vec<Shared>,
}

impl<'a> Base<'a> {
    /// `None` if the kernel has no such form.
    pub fn new(input: &Module, target: &'a Target<'a>, form: Form) -> Result<Option<Base<'a>>> {
        let functions = || target.functions.iter().map(|function| function.1);
        if form == Form::Joint && target.functions.len() < 2 {
            return Ok(None);
        }
        let mut module = input.clone();
        functions().try_for_each(|func| to_logical_form(&mut module, func, form))?;
        let shared = functions().map(|func| Shared::new(&module, func, &target.aliasing)).collect();
        let (loops, counts) = Default::default();
        let mut base = Base { module, loops, twins: None, channels: None, batches: None, counts, target, shared };
        if form == Form::Joint && base.join_halves().is_none() {
            return Ok(None);
        }
        let module = &base.module;
        let in_step = base
            .batches
            .into_iter()
            .flatten()
            .map(|block| module.last_op(block))
            .chain(base.twins.into_iter().flatten().map(Some));
        let fixed: Vec<OpId> = in_step.flatten().flat_map(|op| module.ancestors(op)).collect();
        let is_worth_it =
            |&op: &OpId| loops::is_flexible(module, op) && loops::has_pipe_work(module, op) && !fixed.contains(&op);
        base.loops = functions().flat_map(|func| module.walk(func)).filter(is_worth_it).collect();
        base.loops.reverse();
        Ok(Some(base))
    }

    fn join_halves(&mut self) -> Option<()> {
        let functions = [0, 1].map(|half| self.target.functions[half].1);
        let twins = Twins::find(&self.module, functions)?;
        self.counts = twins.counts;
        if twins.batch.is_some() {
            self.batches = Some(twins.write_out_batches(&mut self.module)?);
            functions.into_iter().for_each(|func| tidy(&mut self.module, func));
            return Some(());
        }
        let can_unroll = |&op: &OpId| loops::is_flexible(&self.module, op) && loops::has_pipe_work(&self.module, op);
        self.twins = Some(twins.loops.iter().all(can_unroll).then_some(twins.loops)?);
        self.channels = Channels::open(&mut self.module, &twins, self.target, &self.shared);
        if self.channels.is_some() {
            self.counts = Twins::find(&self.module, functions)?.counts;
        }
        Some(())
    }

    pub fn has_branches(&self) -> bool {
        self.module.walk(self.module.root()).any(|op| self.module.kind(op) == OpKind::If)
    }

    pub fn build(&self, plan: &Plan) -> Result<Module> {
        let mut module = self.module.clone();
        let in_step = self.unroll(&mut module, plan);
        let functions = || self.target.functions.iter().map(|function| function.1).zip(&self.shared);
        for (func, shared) in functions() {
            if plan.loops.iter().any(|it| it.trips > 1) {
                tidy(&mut module, func);
            }
            self.prefetch(&mut module, func, shared);
        }
        let pinned: Vec<_> = functions().flat_map(|(func, _)| lift::pinned_bytes(&module, func)).collect();
        if let Some(tactic) = plan.tactic {
            let room = Space::ALL.map(|space| place::free_bytes(self.target.machine, space, &pinned));
            let contexts: Vec<Context> =
                functions().map(|(func, shared)| self.context(&module, func, shared)).collect();
            for (block, ops) in order::orders(&contexts, &in_step, tactic, room) {
                module.set_ops(block, &ops);
            }
        }
        for (func, _) in functions() {
            if self.channels.is_some() {
                Channels::remove_marks(&mut module, func);
            }
            self.target.place(&mut module, func, &pinned, plan.in_place)?;
        }
        self.target.place_flags(&mut module, false, plan.rare_masks)?;
        Ok(module)
    }

    fn unroll(&self, module: &mut Module, plan: &Plan) -> InStep {
        let (mut twin_blocks, mut depth) = (Both::<Vec<BlockId>>::default(), 1);
        for (&op, it) in self.loops.iter().zip(&plan.loops) {
            let half = self.twins.and_then(|twins| twins.iter().position(|&twin| twin == op));
            let trips = loops::constant_trips(module, op).filter(|_| half.is_none());
            let parts = if it.trips > 1 { loops::unroll(module, op, it.trips, trips) } else { vec![op] };
            if let Some(&main) = parts.first().filter(|_| it.lead > 0) {
                module.set_attr(main, PREFETCH, Attr::ints(&[it.lead.into(), it.trips.into()]));
            }
            if let Some(half) = half {
                (twin_blocks[half], depth) = (parts.iter().map(|&part| module.body(part)).collect(), it.trips);
            }
        }
        if let Some(channels) = &self.channels {
            channels.deepen(module, twin_blocks.iter().flatten().copied(), depth);
        }
        let [cube, vector] = twin_blocks;
        InStep {
            blocks: cube.into_iter().zip(vector).map(Both::from).chain(self.batches).collect(),
            counts: self.counts,
        }
    }

    fn context<'m>(&'m self, module: &'m Module, func: OpId, shared: &'m Shared) -> Context<'m> {
        Context::new(module, func, self.target.machine, &self.target.aliasing, shared)
    }

    fn prefetch(&self, module: &mut Module, func: OpId, shared: &Shared) {
        let marked: Vec<OpId> =
            module.walk(func).filter(|&op| module.for_loop(op).is_some() && module.has_attr(op, PREFETCH)).collect();
        if marked.is_empty() {
            return;
        }
        let context = self.context(module, func, shared);
        let bodies: Vec<Tasks> = marked.iter().map(|&op| Tasks::new(&context, module.body(op), false)).collect();
        for (op, tasks) in marked.into_iter().zip(bodies) {
            if let &[lead, trips] = module.ints_attr(op, PREFETCH) {
                loops::prefetch(module, op, &tasks, lead as u32, trips as u32);
            }
            module.remove_attr(op, PREFETCH);
        }
        simplify(module, func);
    }
}

fn to_logical_form(module: &mut Module, func: OpId, form: Form) -> Result<()> {
    pipeloom_sync::strip(module, func);
    lift::remove_marks(module, func);
    lift::settle_joins(module, func)?;
    if form != Form::Planned {
        // Written out, a loop that fills a buffer piece by piece is seen to fill all of it.
        loops::flatten_short_loops(module, func);
        simplify(module, func);
        lift::lift_addresses(module, func);
        lift::remove_marks(module, func);
        module.remove_dead_ops(func);
        loops::flatten_short_loops(module, func);
    }
    tidy(module, func);
    Ok(())
}

/// Folds what copying trips has made constant, and gives each trip's values buffers of their own.
fn tidy(module: &mut Module, func: OpId) {
    simplify(module, func);
    if lift::rename(module, func) {
        simplify(module, func);
    }
}
