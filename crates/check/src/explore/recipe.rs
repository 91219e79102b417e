//! An invented launch, before its tensors have sizes.

use std::sync::Arc;

use pipeloom_base::DType;
use pipeloom_compute::Contents;
use pipeloom_sim::{Arg, Kernel, Launch, ParamType};

/// The elements of a tensor whose size is still open. Untouched bytes cost nothing.
pub(super) const OPEN_COUNT: u64 = 1 << 40;
/// The most elements of a tensor that holds a [`Fill::Ramp`].
const RAMP_COUNT: u64 = 1 << 14;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub grid: [u32; 3],
    /// For each argument. A float is this many halves, and a tensor ignores it.
    pub values: Vec<i64>,
    pub fill: Fill,
}

/// What the tensors hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fill {
    Zeros,
    Random,
    /// `first`, `first + step` and so on in tensors of `i32` and `i64`, and random numbers in the others.
    Ramp {
        first: i64,
        step: i64,
    },
}

impl Fill {
    /// What drives loops and branches on loaded values: lengths, running offsets, and links that end.
    pub const ALL: [Fill; 9] = [
        Fill::Zeros,
        Fill::Random,
        Fill::Ramp { first: -1, step: 1 },
        Fill::Ramp { first: 0, step: 1 },
        Fill::Ramp { first: 1, step: 0 },
        Fill::Ramp { first: 2, step: 1 },
        Fill::Ramp { first: 0, step: 5 },
        Fill::Ramp { first: 0, step: 100 },
        Fill::Ramp { first: 0, step: 512 },
    ];

    fn tensor(self, dtype: DType, count: u64, is_fixed: bool) -> Arg {
        match self {
            Fill::Zeros => Arg::Buffer { count, contents: Contents::Zeros { len: dtype.bytes_for(count) } },
            Fill::Ramp { first, step }
                if matches!(dtype, DType::I32 | DType::I64) && !(is_fixed && count > RAMP_COUNT) =>
            {
                let (count, width) = (count.min(RAMP_COUNT), dtype.bytes_for(1) as usize);
                let mut bytes = Vec::with_capacity(count as usize * width);
                (0..count as i64).for_each(|index| bytes.extend(&(first + index * step).to_le_bytes()[..width]));
                Arg::Buffer { count, contents: Contents::Bytes(Arc::new(bytes)) }
            }
            _ => Arg::Buffer { count, contents: Contents::Random { len: dtype.bytes_for(count), dtype, seed: 0 } },
        }
    }
}

impl Recipe {
    pub fn blocks(&self) -> u32 {
        self.grid.iter().product()
    }

    pub fn with(&self, arg: usize, value: i64) -> Recipe {
        let mut changed = self.clone();
        changed.values[arg] = value;
        changed
    }

    /// The arguments, where `count` gives the elements of a tensor whose type does not.
    pub fn args(&self, kernel: &Kernel<'_>, count: impl Fn(usize) -> u64) -> Vec<Arg> {
        let args = kernel.params().iter().zip(&self.values).enumerate().map(|(arg, (param, &value))| match param.ty {
            ParamType::Scalar(dtype) if dtype.is_float() => Arg::Float(value as f64 / 2.0),
            ParamType::Scalar(_) => Arg::Int(value),
            ParamType::Buffer { dtype, count: fixed, .. } => {
                let mut tensor = self.fill.tensor(dtype, fixed.unwrap_or_else(|| count(arg)), fixed.is_some());
                if let Arg::Buffer { contents: Contents::Random { seed, .. }, .. } = &mut tensor {
                    *seed = arg as u64;
                }
                tensor
            }
        });
        args.collect()
    }
}

/// The command-line options that give this launch.
pub fn describe_launch(kernel: &Kernel<'_>, launch: &Launch) -> String {
    let mut text = match launch.grid {
        Some([x, y, z]) => format!("--grid {x},{y},{z}"),
        None => format!("--blocks {}", launch.blocks),
    };
    let mut files = Vec::new();
    for (index, (arg, param)) in launch.args.iter().zip(kernel.params()).enumerate() {
        let word = match (arg, param.ty) {
            (Arg::Int(value), _) => value.to_string(),
            (Arg::Float(value), _) => format!("{value:?}"),
            (Arg::Buffer { count, contents: Contents::Bytes(bytes) }, ParamType::Buffer { dtype, .. }) => {
                files.push(format!("arg{index}.npy holds {count} of {dtype}: {}", first_elements(bytes, dtype)));
                format!("arg{index}.npy")
            }
            (Arg::Buffer { count, contents: Contents::Random { .. } }, _) => format!("random:{count}"),
            (Arg::Buffer { count, .. }, _) => format!("zeros:{count}"),
        };
        text += &format!(" --arg {word}");
    }
    launch.aliases.iter().for_each(|(a, b)| text += &format!(" --alias {a},{b}"));
    if files.is_empty() { text } else { format!("{text} ({})", files.join("; ")) }
}

fn first_elements(bytes: &[u8], dtype: DType) -> String {
    let low_words = bytes.chunks(dtype.bytes_for(1) as usize).filter_map(|element| element.first_chunk::<4>());
    let numbers: Vec<String> = low_words.take(4).map(|word| i32::from_le_bytes(*word).to_string()).collect();
    numbers.join(", ") + if numbers.len() == 4 { ", ..." } else { "" }
}
