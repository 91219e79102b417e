//! Runs the blocks that are on the chip together in turns, always the one that is furthest behind.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use pipeloom_base::{CoreKind, Result};
use pipeloom_sim::{Context, Event, Group, Kernel, Launch, Observer, Run, TensorRole, Values};

use crate::bounds::{Limit, bounds, kernel_cycles};
use crate::chip::Chip;
use crate::explain::{Books, Detail};
use crate::memory::{GlobalMemory, warm_share};
use crate::{Estimate, Options};

/// A turn lasts this part of the steps so far, within the limits below. Blocks then drift apart by a small part of
/// the launch's time, and long launches do not pay for switching.
const TURNS: u64 = 64;
const SHORTEST_TURN: u64 = 8;
const LONGEST_TURN: u64 = 256;

/// A block that has used this part of the step limit is suspected of never ending.
const SUSPECT_PART: u64 = 64;

/// A change in L2's share of first touches that is worth timing the launch again.
const WARMTH_TOLERANCE: f64 = 0.02;

/// The part of a launch that is timed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub blocks: u32,
    /// How many of them run at once.
    pub slots: u32,
    /// How many of the launch's slots each of these stands for.
    pub crowd: f64,
    /// How many times more waves of blocks the launch has, counting a last partial one as a whole.
    waves_ratio: f64,
    /// Likewise, counting it as a part.
    load_ratio: f64,
}

impl Sample {
    /// Up to this many blocks, finding the size of a sample would cost about as much as it saves.
    pub const ALWAYS_WHOLE: u32 = 4;

    pub fn whole(kernel: &Kernel<'_>, launch: &Launch) -> Sample {
        Sample::of(kernel, launch, launch.blocks.into())
    }

    pub fn of(kernel: &Kernel<'_>, launch: &Launch, most_blocks: u64) -> Sample {
        let all_slots = kernel.resident_blocks().min(launch.blocks).max(1);
        if most_blocks >= launch.blocks.into() {
            return Sample { blocks: launch.blocks, slots: all_slots, crowd: 1.0, waves_ratio: 1.0, load_ratio: 1.0 };
        }
        let slots = all_slots.min(most_blocks as u32);
        let waves = most_blocks as u32 / slots;
        Sample {
            blocks: waves * slots,
            slots,
            crowd: f64::from(all_slots) / f64::from(slots),
            waves_ratio: f64::from(launch.blocks.div_ceil(all_slots)) / f64::from(waves),
            load_ratio: f64::from(launch.blocks) / f64::from(all_slots * waves),
        }
    }

    /// How many times longer the launch is than the sample, if this limits both.
    fn stretch(&self, limit: Limit) -> f64 {
        if matches!(limit, Limit::Pipe(..)) { self.waves_ratio } else { self.load_ratio }
    }
}

pub(crate) struct Driver<'k> {
    pub kernel: &'k Kernel<'k>,
    pub launch: &'k Launch,
    pub options: &'k Options,
}

/// A group of the simulator, which runs one block after another.
struct Runner<'r> {
    group: Group<'r>,
    /// The block that it is in, and its steps when that began.
    block: Option<(u32, u64)>,
    steps: u64,
}

impl<'k> Driver<'k> {
    pub fn estimate(&self, sample: Sample) -> Result<Estimate> {
        let (chip, machine) = (self.time(sample, Detail::None)?, self.kernel.machine());
        let (kernel, end) = (kernel_cycles(machine), chip.end().time);
        let stretched =
            bounds(&chip).map(|(limit, cycles)| (cycles.min(end) * sample.stretch(limit), sample.stretch(limit)));
        let (bound, stretch) = stretched.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 1.0));
        // The cores start one after another only once, so further waves take just the time of their blocks.
        let active = chip.active_cycles(CoreKind::Cube).max(chip.active_cycles(CoreKind::Vector));
        Ok(Estimate {
            cycles: kernel + bound.max(end + active * (stretch - 1.0)),
            lower_bound: kernel + bound,
            launch_cycles: kernel + machine.costs.launch.argument_latency_cycles,
            instructions: chip.instructions,
        })
    }

    pub fn time(&self, sample: Sample, detail: Detail) -> Result<Chip<'k>> {
        let (run, machine) = (self.run()?, self.kernel.machine());
        let arguments = run.tensors().iter().filter(|tensor| tensor.role == TensorRole::Argument);
        let assumed = warm_share(machine, arguments.map(|tensor| tensor.bytes as f64).sum());
        let chip = self.time_with(&run, sample, detail, assumed)?;
        // A launch that touches only a part of large tensors finds more of it in L2.
        let touched = chip.memory.new_bytes * f64::from(self.launch.blocks) / f64::from(sample.blocks);
        match warm_share(machine, touched) {
            found if found > assumed + WARMTH_TOLERANCE => self.time_with(&self.run()?, sample, detail, found),
            _ => Ok(chip),
        }
    }

    fn run(&self) -> Result<Run<'k>> {
        let Options { max_steps, control } = self.options.clone();
        let options = pipeloom_sim::Options { values: Values::OnlyDecisive, max_steps, control, ..Default::default() };
        Run::new(self.kernel, self.launch, options)
    }

    fn time_with(&self, run: &Run<'_>, sample: Sample, detail: Detail, warm: f64) -> Result<Chip<'k>> {
        let is_scratch = run.tensors().iter().map(|tensor| tensor.role != TensorRole::Argument).collect();
        let memory = GlobalMemory::new(self.kernel.machine(), is_scratch, warm, sample.crowd);
        let books = Books::new(self.kernel, detail);
        if books.is_some() {
            self.options.control.begin(self.launch.blocks.into());
        }
        let mut chip = Chip::new(self.kernel, sample, memory, books);
        self.take_turns(run, &mut chip)?;
        Ok(chip)
    }

    fn take_turns(&self, run: &Run<'_>, chip: &mut Chip<'_>) -> Result<()> {
        let (all, timed) = (run.group_count(), chip.sample.blocks.min(run.group_count()));
        let spread = |index: u32| ((2 * u64::from(index) + 1) * u64::from(all) / (2 * u64::from(timed))) as u32;
        let mut waiting = (0..timed).map(spread);
        let new_runner = |_| Runner { group: run.group(0), block: None, steps: 0 };
        let mut runners: Vec<Runner<'_>> = (0..chip.sample.slots.min(timed)).map(new_runner).collect();
        // The bits of times, which are never negative, sort as the times do.
        let mut behind: BinaryHeap<_> = (0..runners.len()).map(|index| Reverse((0u64, index))).collect();
        let mut patience = if runners.len() > 1 { self.options.max_steps / SUSPECT_PART } else { u64::MAX };
        while let Some(Reverse((reached, index))) = behind.pop() {
            let runner = &mut runners[index];
            let Some((block, first_step)) = runner.block.or_else(|| runner.start(waiting.next()?)) else { continue };
            chip.reached = f64::from_bits(reached);
            runner.advance(chip, behind.peek().map_or(f64::INFINITY, |next| f64::from_bits(next.0.0)))?;
            if let Some(hang) = chip.hang.take() {
                return Err(hang);
            }
            if runner.steps - first_step > patience {
                patience = u64::MAX;
                self.run_alone(block)?;
            }
            behind.push(Reverse((chip.reached.to_bits(), index)));
        }
        Ok(())
    }

    /// Fails if the block hits the step limit, far sooner than all the blocks would in turns.
    fn run_alone(&self, block: u32) -> Result<()> {
        struct Unobserved;
        impl Observer for Unobserved {
            fn observe(&mut self, _: &Context<'_>, _: Event<'_>) {}
        }
        let run = self.run()?;
        let mut group = run.group(block);
        while !group.advance(&mut Unobserved, TURNS * LONGEST_TURN)? {}
        Ok(())
    }
}

impl Runner<'_> {
    fn start(&mut self, block: u32) -> Option<(u32, u64)> {
        self.group.restart(block);
        self.block = Some((block, self.steps));
        self.block
    }

    /// Runs until the block ends or has passed `time`.
    fn advance(&mut self, chip: &mut Chip<'_>, time: f64) -> Result<()> {
        while self.block.is_some() && chip.reached <= time {
            let turn = (self.steps / TURNS).clamp(SHORTEST_TURN, LONGEST_TURN);
            self.steps += turn;
            if self.group.advance(chip, turn)? {
                self.block = None;
            }
        }
        Ok(())
    }
}
