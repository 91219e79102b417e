//! The longest chain of conflicts on the registers as they are written, in time logarithmic in the trip counts.
//!
//! An instruction only takes maxima of times and adds to them, so a loop's body is a matrix in the (max, +) algebra,
//! and the loop is a power of it.

use crate::model::Model;
use crate::program::{Instr, Node, Reg};

/// When each register's last write is complete, then its last read. Nothing writes `R0`, so slot 0 is the start.
type Times = [i64; SLOTS];
const SLOTS: usize = 2 * Reg::COUNT;
const NEVER: i64 = i64::MIN;

pub fn longest(nodes: &[Node], model: &Model) -> u64 {
    let mut states = [[0; SLOTS]];
    advance(&mut states, nodes, model);
    states[0].into_iter().max().unwrap_or(0) as u64
}

fn advance(states: &mut [Times], nodes: &[Node], model: &Model) {
    for node in nodes {
        match node {
            Node::Block(block) => {
                states.iter_mut().for_each(|times| block.iter().for_each(|instr| step(times, instr, model)));
            }
            Node::Loop(inner) => {
                let mut matrix: [Times; SLOTS] =
                    std::array::from_fn(|row| std::array::from_fn(|slot| if slot == row { 0 } else { NEVER }));
                advance(&mut matrix, &inner.body, model);
                for bit in 0..u64::BITS - inner.trips.leading_zeros() {
                    if bit > 0 {
                        matrix = matrix.map(|row| apply(&row, &matrix));
                    }
                    if inner.trips >> bit & 1 == 1 {
                        states.iter_mut().for_each(|times| *times = apply(times, &matrix));
                    }
                }
            }
            Node::Sync(..) => {}
        }
    }
}

fn step(times: &mut Times, instr: &Instr, model: &Model) {
    let ([first, second], dest) = (instr.sources.map(Reg::index), instr.dest.index());
    let start = times[0].max(times[first]).max(times[second]).max(times[dest]);
    let start = instr.writes().map_or(start, |_| start.max(times[Reg::COUNT + dest]));
    if start != NEVER {
        let end = start.saturating_add(model.task(instr).latency.into());
        instr.reads().map(|reg| Reg::COUNT + reg.index()).for_each(|slot| times[slot] = end.max(times[slot]));
        instr.writes().into_iter().for_each(|reg| times[reg.index()] = end);
    }
}

fn apply(times: &Times, matrix: &[Times; SLOTS]) -> Times {
    let mut result = [NEVER; SLOTS];
    for (&time, row) in times.iter().zip(matrix).filter(|(time, _)| **time != NEVER) {
        for (latest, &delay) in result.iter_mut().zip(row).filter(|(_, delay)| **delay != NEVER) {
            *latest = time.saturating_add(delay).max(*latest);
        }
    }
    result
}
