//! The rules of the machine, checked pair by pair on an unrolled run. It shares nothing with the scheduler or the clock.

use pipeloom_machine::Mini;
use pipeloom_mini::{Instr, Node, Op, Program, Reg, Sync};

/// An executed instruction, or a synchronisation.
pub enum Step<'p> {
    Instr(&'p Instr, i64),
    Sync(Sync),
}

pub fn unroll<'p>(nodes: &'p [Node], iterations: &mut Vec<u64>, steps: &mut Vec<Step<'p>>) {
    for node in nodes {
        match node {
            Node::Block(block) => {
                steps.extend(block.iter().map(|instr| Step::Instr(instr, instr.address.tile(iterations))))
            }
            Node::Sync(sync, _) => steps.push(Step::Sync(*sync)),
            Node::Loop(inner) => (0..inner.trips).for_each(|iteration| {
                iterations.push(iteration);
                unroll(&inner.body, iterations, steps);
                iterations.pop();
            }),
        }
    }
}

/// An instruction's cycles, and for how many of them it holds its unit.
pub fn cost(instr: &Instr, program: &Program, machine: &Mini) -> (u64, u64) {
    let level = instr.access().and_then(|address| program.tensors[address.tensor as usize].level.as_ref());
    let slow = level.and_then(|(name, _)| machine.levels.iter().find(|level| level.0 == *name)).map(|level| level.1);
    let latency = &machine.latency;
    let cycles =
        slow.unwrap_or([latency.mm, latency.vadd, latency.vmul, latency.load, latency.store][instr.op as usize - 1]);
    let [a, b] = instr.sources.map(|reg| reg.0);
    let penalty =
        if a != b && a != 0 && b != 0 && a % machine.banks == b % machine.banks { machine.conflict_penalty } else { 0 };
    let held = if machine.units[instr.op.unit()].pipelined { 1 } else { cycles };
    ((cycles + penalty).into(), (held + penalty).into())
}

pub fn conflict((a, a_tile): (&Instr, i64), (b, b_tile): (&Instr, i64)) -> bool {
    let disturbs = |writer: &Instr, other: &Instr| {
        writer.dest != Reg::ZERO && (other.dest == writer.dest || other.sources.contains(&writer.dest))
    };
    let same_tile =
        a.access().is_some() && b.access().is_some() && (a.address.tensor, a_tile) == (b.address.tensor, b_tile);
    disturbs(a, b) || disturbs(b, a) || (same_tile && (a.op == Op::Store || b.op == Op::Store))
}

/// Checks the issue cycles of each core's instructions, and returns the last completion.
pub fn check(program: &Program, machine: &Mini, starts: &[Vec<u64>]) -> u64 {
    let mut total = 0;
    // For each core: each synchronisation, the cycle from which it can be sent, and the issue that follows it.
    let mut syncs: Vec<Vec<(Sync, u64, u64)>> = Vec::new();
    for (nodes, starts) in program.cores.iter().zip(starts) {
        let (mut steps, mut own_syncs, mut running) = (Vec::new(), Vec::new(), Vec::<(&Instr, i64, u64)>::new());
        unroll(nodes, &mut Vec::new(), &mut steps);
        let (mut starts, mut now, mut memory_done) = (starts.iter().copied().peekable(), 0, 0);
        for step in steps {
            let (instr, tile) = match step {
                Step::Instr(instr, tile) => (instr, tile),
                Step::Sync(sync) => {
                    own_syncs.push((sync, now.max(memory_done), starts.peek().copied().unwrap_or(u64::MAX)));
                    continue;
                }
            };
            let start = starts.next().expect("a cycle for every instruction");
            assert!(start >= now, "issue is in order");
            assert!(instr.registers().all(|reg| reg.0 <= machine.registers), "{instr:?} uses a register that exists");
            now = start;
            running.retain(|&(other, _, since)| since + cost(other, program, machine).0 > now);
            assert!(
                !running.iter().any(|&(other, other_tile, _)| conflict((other, other_tile), (instr, tile))),
                "{instr:?} is early"
            );
            running.push((instr, tile, start));
            let busy = running.iter().filter(|(other, _, since)| {
                other.op.unit() == instr.op.unit() && since + cost(other, program, machine).1 > now
            });
            assert!(busy.count() <= machine.units[instr.op.unit()].count as usize, "{instr:?} has a unit");
            assert!(
                running.iter().filter(|other| other.2 == now).count() as u32 <= machine.issue_width.unwrap_or(u32::MAX)
            );
            let end = start + cost(instr, program, machine).0;
            (total, memory_done) = (total.max(end), memory_done.max(if instr.access().is_some() { end } else { 0 }));
        }
        assert_eq!(starts.next(), None);
        syncs.push(own_syncs);
    }
    check_syncs(&syncs, machine.latency.sync.into());
    total
}

fn check_syncs(syncs: &[Vec<(Sync, u64, u64)>], delay: u64) {
    let of_kind = |core: usize, kind: Sync| syncs[core].iter().filter(move |sync| sync.0 == kind);
    for (from, to) in
        (0..syncs.len()).flat_map(|from| (0..syncs.len()).map(move |to| (from, to))).filter(|(from, to)| from != to)
    {
        for (sent, awaited) in [(Sync::Signal(to), Sync::Wait(from)), (Sync::Barrier, Sync::Barrier)] {
            assert_eq!(of_kind(from, sent).count(), of_kind(to, awaited).count());
            assert!(of_kind(from, sent).zip(of_kind(to, awaited)).all(|(signal, wait)| signal.1 + delay <= wait.2));
        }
    }
}
