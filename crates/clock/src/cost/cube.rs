//! The steps of one slice of `mmadL1`.

use pipeloom_base::DType;
use pipeloom_machine::Costs;
use pipeloom_sim::{MmadSlice, MmadStep};

use super::{Cost, Site};

/// The rows of a fractal, which is 32 bytes wide.
const FRACTAL_ROWS: u32 = 16;
const FRACTAL_BYTES: f64 = 512.0;

/// `dtype` is that of A and B.
pub(crate) fn mmad_step(costs: &Costs, site: &Site, step: MmadStep, slice: MmadSlice, dtype: DType) -> Cost {
    let rates = &costs.transfer;
    let [m, n] = [slice.m, slice.n].map(|size| f64::from(size.div_ceil(FRACTAL_ROWS)));
    let k = dtype.bytes_for(slice.k.into()).div_ceil(32) as f64;
    // One instruction loads a line of fractals.
    let load = |lines: f64, rate: f64| lines * k * FRACTAL_BYTES / rate + lines.min(k) * rates.l0_instruction_cycles;
    let occupancy = match step {
        MmadStep::LoadA => load(m, rates.l0a_bytes_per_cycle),
        MmadStep::LoadB => load(n, rates.l0b_bytes_per_cycle),
        MmadStep::LoadBias => 4.0 * f64::from(slice.n) / rates.bias_bytes_per_cycle,
        MmadStep::Multiply => m * n * (f64::from(slice.k) / k_each_cycle(costs, site, dtype)).ceil(),
    };
    let latency = if step == MmadStep::Multiply { costs.cube.latency_cycles } else { rates.local_latency_cycles };
    Cost { issue: costs.scalar.transfer_issue_cycles, occupancy, latency, ..Cost::default() }
}

fn k_each_cycle(costs: &Costs, site: &Site, dtype: DType) -> f64 {
    match dtype {
        DType::F32 if site.is_hf32 => costs.cube.k_hf32,
        DType::F32 => costs.cube.k_f32,
        _ => costs.cube.k_16_bit * 16.0 / f64::from(dtype.bits()),
    }
}
