//! The constants of the timing model. A field's name is its key in the machine file, and ends in its unit.

use std::ops::RangeInclusive;

use crate::Reader;

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    /// A wait that other work could hide.
    Latency,
    /// The time for which something occupies a unit.
    Duration,
    /// A throughput, size or ratio.
    Positive,
    /// From 0 to 1.
    Share,
}

impl Quantity {
    fn range(self) -> RangeInclusive<f64> {
        match self {
            Quantity::Latency | Quantity::Duration => 0.0..=1e6,
            Quantity::Positive => 0.01..=1e6,
            Quantity::Share => 0.0..=1.0,
        }
    }
}

macro_rules! costs {
    ($($(#[$table_doc:meta])* $table:ident: $Table:ident { $($(#[$doc:meta])* $key:ident: $quantity:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Costs {
            $(pub $table: $Table,)*
        }

        $(
            $(#[$table_doc])*
            #[derive(Clone, Copy, Debug, PartialEq)]
            pub struct $Table {
                $($(#[$doc])* pub $key: f64,)*
            }
        )*

        impl Costs {
            pub(crate) fn read(reader: &mut Reader) -> Costs {
                Costs {$($table: $Table {$(
                    $key: reader.number(concat!(stringify!($table), ".", stringify!($key)), Quantity::$quantity.range()),
                )*},)*}
            }

            pub(crate) fn with_latencies_scaled(mut self, factor: f64) -> Costs {
                $($(if Quantity::$quantity == Quantity::Latency {
                    self.$table.$key *= factor;
                })*)*
                self
            }
        }
    };
}

costs! {
    /// Starting a kernel and its blocks.
    launch: Launch {
        kernel_ns: Latency,
        /// For each block. One dispatcher serves the chip.
        dispatch_ns: Duration,
        /// A core's first read of the kernel's arguments.
        argument_latency_cycles: Latency,
        /// For each scalar cache line of arguments that a core reads. The cores are served one at a time.
        argument_line_ns: Duration,
    }
    /// The scalar unit, which also issues every other pipe's instructions.
    scalar: Scalar {
        op_cycles: Duration,
        float_op_cycles: Duration,
        /// A division, a remainder or a `math` function.
        slow_op_cycles: Duration,
        /// From UB or from the data cache.
        read_cycles: Latency,
        write_cycles: Duration,
        cache_line_bytes: Positive,
        cache_kib: Positive,
        /// For each element of a vector op that the library does in a scalar loop.
        element_cycles: Duration,
        vector_issue_cycles: Duration,
        /// For a transfer, and for each step of `mmadL1`.
        transfer_issue_cycles: Duration,
        sync_issue_cycles: Duration,
        /// How far the scalar unit can run ahead of one pipe.
        queue_instructions: Positive,
    }
    /// Flags and barriers.
    sync: Sync {
        flag_cycles: Latency,
        /// After the pipe has drained.
        barrier_cycles: Latency,
        cross_core_hop_ns: Latency,
        /// For each block's cross-core flag. One unit serves the chip.
        cross_core_service_ns: Duration,
    }
    /// Global memory, shared by all cores.
    gm: Gm {
        l2_mib: Positive,
        /// How much of the tensors an earlier launch has left in L2, if they fit.
        l2_warm_share: Share,
        /// The multiple of L2's size from which an earlier launch leaves nothing of use.
        l2_thrash_ratio: Positive,
        /// A row is moved in aligned pieces: the least power of two that holds it, within these limits.
        least_piece_bytes: Positive,
        most_piece_bytes: Positive,
        l2_latency_ns: Latency,
        hbm_latency_ns: Latency,
        l2_read_gb_per_s: Positive,
        l2_write_gb_per_s: Positive,
        hbm_read_gb_per_s: Positive,
        hbm_write_gb_per_s: Positive,
        /// What one core alone can read from HBM.
        hbm_core_gb_per_s: Positive,
    }
    /// One core's transfers.
    transfer: Transfer {
        gm_to_ub_bytes_per_cycle: Positive,
        gm_to_l1_bytes_per_cycle: Positive,
        store_bytes_per_cycle: Positive,
        fixpipe_bytes_per_cycle: Positive,
        fixpipe_elements_per_cycle: Positive,
        /// The least time for one contiguous run of bytes in GM.
        burst_cycles: Duration,
        /// The widest burst of `nd2nz`.
        nd2nz_burst_bytes: Positive,
        l0a_bytes_per_cycle: Positive,
        l0b_bytes_per_cycle: Positive,
        bias_bytes_per_cycle: Positive,
        /// For each instruction that loads L0A or L0B.
        l0_instruction_cycles: Duration,
        /// Any other transfer within a core.
        local_bytes_per_cycle: Positive,
        local_latency_cycles: Latency,
    }
    /// The cube unit. Each cycle it multiplies 16 x K by K x 16 elements.
    cube: Cube {
        k_16_bit: Positive,
        k_f32: Positive,
        k_hf32: Positive,
        latency_cycles: Latency,
    }
    /// The vector unit's time for each repeat of 256 bytes.
    vector: Vector {
        /// The least time for an instruction.
        instruction_cycles: Duration,
        simple_cycles: Duration,
        /// `exp`, `ln` and `sqrt`, for each 64 elements.
        transcendental_cycles: Duration,
        divide_cycles: Duration,
        reduce_cycles: Duration,
        /// For each 64 elements.
        gather_cycles: Duration,
        transpose_cycles: Duration,
        sort_cycles: Duration,
        /// The dependent instructions of a function that the hardware lacks, such as `tanh`.
        series_instructions: Positive,
    }
    /// From a vector instruction's last repeat to its result.
    vector_latency: VectorLatency {
        simple_cycles: Latency,
        cast_cycles: Latency,
        compare_cycles: Latency,
        select_cycles: Latency,
        broadcast_cycles: Latency,
        transcendental_cycles: Latency,
        divide_cycles: Latency,
        reduce_cycles: Latency,
        /// Added when the last repeat is not full.
        partial_repeat_cycles: Latency,
    }
}
