//! The launch that a kernel was most likely written for: full tiles, a few trips of each loop, and rows that do not
//! overlap.

use pipeloom_base::Result;
use pipeloom_sim::{Kernel, Launch, ParamType};

use super::influence::{BLOCK, DATA, bit};
use super::recipe::{Fill, Recipe};
use super::trial::{Depth, Lab, Trial};
use crate::{Checks, Options};

/// The trips of each loop in the launch of [`invent_launch`].
const TRIPS: u64 = 8;
/// No invented size is larger, so that products of two stay within `i32` for small tiles.
pub(super) const MAX_VALUE: i64 = 1 << 22;

/// A launch for a kernel that came with none: one block for each core, and tensors just large enough.
pub fn invent_launch(kernel: &Kernel<'_>) -> Result<Launch> {
    let options = Options { checks: Checks::Order, ..Options::default() };
    let lab = Lab::new(kernel, &[], &options);
    let mut recipe = lab.ordinary(kernel.resident_blocks(), TRIPS)?;
    loop {
        let trial = lab.run(&recipe, Depth::Patient)?;
        // A kernel with tensors of fixed size has work for only so many blocks.
        let fewer = Recipe { grid: recipe.grid.map(|size| (size.next_power_of_two() / 2).max(1)), ..recipe.clone() };
        if trial.strains().next().is_none() || fewer == recipe {
            return Ok(lab.sized_launch(&trial));
        }
        recipe = fewer;
    }
}

/// The values that one scalar argument can take.
#[derive(Clone, Copy)]
pub(super) struct Knob {
    pub arg: usize,
    /// Its values are multiples of this, as the front end promised the compiler.
    pub unit: i64,
    pub largest: i64,
}

impl Knob {
    pub fn admits(&self, value: i64) -> bool {
        value % self.unit == 0 && value <= self.largest && (value >= 0 || self.largest > 1)
    }

    pub fn doublings(&self, from: i64) -> impl Iterator<Item = i64> + use<> {
        let largest = self.largest;
        std::iter::successors(Some(from.max(self.unit)), |value| Some(value * 2))
            .take_while(move |&value| value <= largest)
    }
}

/// Better launches compare higher.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    ends: bool,
    fewer_strains: std::cmp::Reverse<usize>,
    trips: u64,
    bytes: u64,
}

impl Lab<'_> {
    /// The scalar arguments that may vary: all but those that are the id of a flag.
    pub(super) fn knobs(&self) -> Vec<Knob> {
        let (module, function) = (self.kernel.module(), self.kernel.entry().function());
        let knob = |arg: usize| {
            let param = &self.kernel.params()[arg];
            let ParamType::Scalar(dtype) = param.ty else { return None };
            let promised = module.arg_attr(function, param.position, "tt.divisibility").and_then(|unit| unit.as_int());
            let largest =
                if dtype.is_float() { 1 << 10 } else { ((1 << (dtype.bits().min(32) - 1)) - 1).clamp(1, MAX_VALUE) };
            let unit = promised.filter(|unit| (1..=largest).contains(unit)).unwrap_or(1);
            (self.influence.ids & bit(arg) == 0).then_some(Knob { arg, unit, largest })
        };
        (0..self.arg_count()).filter_map(knob).collect()
    }

    /// Whether an argument decides how much work there is, and not just where it lies.
    pub(super) fn sets_amount(&self, knob: &Knob) -> bool {
        (self.influence.control() | self.influence.sizes) & bit(knob.arg) != 0
    }

    pub(super) fn is_integer(&self, knob: &Knob) -> bool {
        matches!(self.kernel.params()[knob.arg].ty, ParamType::Scalar(dtype) if !dtype.is_float())
    }

    /// `blocks` along the first axis that the kernel looks at, or one block if it looks at none.
    pub(super) fn grid_of(&self, blocks: u32) -> [u32; 3] {
        let effects = self.influence.effects;
        let mut grid = [1; 3];
        if effects & BLOCK != 0 || self.kernel.is_coupled() {
            let axis = (0..3).find(|axis| self.has_grid && effects & bit(self.arg_count() + axis) != 0);
            grid[axis.unwrap_or(0)] = blocks.min(self.kernel.resident_blocks());
        }
        grid
    }

    pub(super) fn ordinary(&self, blocks: u32, trips: u64) -> Result<Recipe> {
        let knobs = self.knobs();
        let ids = (0..self.arg_count()).scan(-1, |id, arg| {
            *id += i64::from(self.influence.ids & bit(arg) != 0);
            Some(*id % 8)
        });
        let mut recipe = Recipe { grid: self.grid_of(blocks), values: ids.collect(), fill: Fill::Zeros };
        knobs.iter().for_each(|knob| recipe.values[knob.arg] = self.least(knob));
        let amounts: Vec<&Knob> = knobs.iter().filter(|knob| self.sets_amount(knob) && self.is_integer(knob)).collect();
        // A second round sees the loops and tiles that the first has opened.
        for _ in 0..if amounts.len() > 1 || self.kernel.needs_values() { 2 } else { 1 } {
            if self.kernel.needs_values() {
                recipe = self.best(Fill::ALL.map(|fill| Recipe { fill, ..recipe.clone() }), &recipe, trips, DATA)?;
            }
            for knob in &amounts {
                let values = knob.doublings(self.least(knob)).chain([0]);
                recipe = self.best(values.map(|value| recipe.with(knob.arg, value)), &recipe, trips, bit(knob.arg))?;
            }
        }
        let widest = amounts.iter().map(|knob| recipe.values[knob.arg]).fold(self.influence.longest_side, i64::max);
        for knob in knobs.iter().filter(|knob| self.is_pitch(knob)) {
            recipe.values[knob.arg] = knob.doublings(1).find(|&value| value >= widest).unwrap_or(knob.unit);
        }
        Ok(recipe)
    }

    /// Whether an argument only places things in memory, further apart the larger it is.
    fn is_pitch(&self, knob: &Knob) -> bool {
        let strides = self.influence.element_strides & bit(knob.arg) != 0;
        self.is_integer(knob) && !self.sets_amount(knob) && !strides && self.influence.addresses & bit(knob.arg) != 0
    }

    /// The least positive value that keeps the rows of a tile apart.
    fn least(&self, knob: &Knob) -> i64 {
        let rows = self.influence.row_strides.iter().filter(|(sources, _)| sources & bit(knob.arg) != 0);
        let row = rows.map(|&(_, length)| length).max().unwrap_or(1);
        knob.doublings(1).find(|&value| value >= row).unwrap_or(knob.unit)
    }

    /// The first of the best. Among growing values of one argument, those after a long loop are not tried.
    fn best(
        &self,
        recipes: impl IntoIterator<Item = Recipe>,
        fallback: &Recipe,
        trips: u64,
        varied: u128,
    ) -> Result<Recipe> {
        let loops: Vec<_> =
            self.influence.choices.iter().filter(|choice| choice.is_loop && choice.sources & varied != 0).collect();
        let mut best: Option<(Score, Recipe)> = None;
        let mut is_long = false;
        for recipe in recipes {
            let is_zero = recipe.values.iter().enumerate().any(|(arg, &value)| bit(arg) == varied && value == 0);
            // Zero is a last resort, for a switch that makes a loop spin.
            if if is_zero { best.as_ref().is_some_and(|(score, _)| score.ends) } else { is_long && varied != DATA } {
                continue;
            }
            let Some(trial) = self.attempt(&recipe, Depth::Ends)? else { continue };
            let score = score(&trial, trips);
            is_long = !score.ends || loops.iter().any(|choice| trial.path.most_trips(choice.op) > 2 * trips);
            if best.as_ref().is_none_or(|(best, _)| score > *best) {
                best = Some((score, recipe));
            }
        }
        Ok(best.map_or_else(|| fallback.clone(), |(_, recipe)| recipe))
    }
}

/// Work beyond `trips` trips of a loop earns nothing more.
fn score(trial: &Trial, trips: u64) -> Score {
    let path = &trial.path;
    let enough = trips * u64::from(trial.recipe.blocks().min(2));
    Score {
        ends: !path.ran_out,
        fewer_strains: std::cmp::Reverse(trial.strains().count()),
        trips: path.choices.values().map(|outcomes| outcomes.most_trips.min(trips)).sum(),
        bytes: path.work.values().map(|work| work.bytes / work.runs * work.runs.min(enough)).sum(),
    }
}
