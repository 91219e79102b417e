//! A machine for the mini ISA.

use crate::reader::Reader;

const MAX_LATENCY: u32 = 100_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mini {
    pub name: String,
    /// How many instructions a core may start in one cycle, if that is limited.
    pub issue_width: Option<u32>,
    /// MXU, VEC and DMA, in the order of their ids.
    pub units: [MiniUnit; 3],
    pub latency: MiniLatency,
    /// The registers are `R1` to this one.
    pub registers: u32,
    /// `Rn` is in bank `n % banks`.
    pub banks: u32,
    /// The extra cycles of an instruction whose two sources are different registers of one bank.
    pub conflict_penalty: u32,
    /// Named memories, each with the cycles of a load or store.
    pub levels: Vec<(String, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MiniUnit {
    pub count: u32,
    /// Whether it takes a new instruction every cycle.
    pub pipelined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MiniLatency {
    pub mm: u32,
    pub vadd: u32,
    pub vmul: u32,
    /// For a tensor that is in no named memory.
    pub load: u32,
    pub store: u32,
    /// For a signal to reach another core.
    pub sync: u32,
}

impl Mini {
    pub(crate) fn read(reader: &mut Reader) -> Mini {
        const UNITS: [&str; 3] = ["mxu", "vec", "dma"];
        let name = reader.text_or("name", "");
        let issue_width = Some(reader.integer("issue_width", 0..=1024)).filter(|&width| width > 0);
        let pipelined = reader.list("units.pipelined", "\"mxu\", \"vec\" or \"dma\"", |value| {
            UNITS.into_iter().find(|unit| value.as_str().is_some_and(|name| name.eq_ignore_ascii_case(unit)))
        });
        let units = UNITS.map(|unit| MiniUnit {
            count: reader.integer(&format!("units.{unit}"), 1..=64),
            pipelined: pipelined.contains(&unit),
        });
        let [mm, vadd, vmul, load, store] =
            ["mm", "vadd", "vmul", "load", "store"].map(|op| reader.integer(&format!("latency.{op}"), 1..=MAX_LATENCY));
        let sync = reader.integer("latency.sync", 0..=MAX_LATENCY);
        let registers = reader.integer("registers.count", 3..=15);
        let banks = reader.integer("registers.banks", 1..=15);
        let conflict_penalty = reader.integer("registers.conflict_penalty", 0..=MAX_LATENCY);
        let levels = reader.names_in("memory").into_iter().map(|level| {
            let latency = reader.integer(&format!("memory.{level}"), 1..=MAX_LATENCY);
            (level, latency)
        });
        let (levels, latency) = (levels.collect(), MiniLatency { mm, vadd, vmul, load, store, sync });
        Mini { name, issue_width, units, latency, registers, banks, conflict_penalty, levels }
    }
}
