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
}

impl Quantity {
    fn range(self) -> RangeInclusive<f64> {
        if self == Quantity::Positive { 0.01..=1e9 } else { 0.0..=1e9 }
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
        dispatch_ns: Duration,
    }
    /// Global memory, shared by all cores.
    gm: Gm {
        l2_mib: Positive,
        hbm_read_gb_per_s: Positive,
    }
}
