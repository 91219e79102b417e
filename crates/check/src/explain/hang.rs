//! The message about a hang: its cause, and where every stuck pipe stands.

use pipeloom_base::text::counted;
use pipeloom_base::{CoreKind, Diagnostic, Pipe};
use pipeloom_ir::{Mixed, OpId, SyncOp};
use pipeloom_sim::{Blocked, CoreId, Counter, CrossMode, Flag, Sync};

use super::{Narrator, flag_name, flag_op, listed};
use crate::fault::Stuck;

/// The most places that one message labels.
const MAX_PLACES: usize = 12;

/// Whom a stuck pipe waits for, and the set that is stuck there, if one has been issued.
type Link<'a> = (&'a Blocked, Option<OpId>);

fn number(counter: Counter) -> u8 {
    let (Counter::Ffts(id) | Counter::Direct(id)) = counter;
    id
}

/// Whether a set on `sender` counts towards `counter` on `receiver`.
fn raises(set: Sync, sender: CoreId, counter: Counter, receiver: CoreId) -> bool {
    let Sync::CrossSet { mode, id, .. } = set else { return false };
    let (same_block, same_kind) = (sender.block == receiver.block, sender.kind == receiver.kind);
    match (mode, counter) {
        (CrossMode::AllCores, Counter::Ffts(wanted)) => same_kind && id == wanted,
        (CrossMode::SubBlocks, Counter::Ffts(wanted)) => same_block && same_kind && id == wanted,
        (CrossMode::CubeVector, Counter::Ffts(wanted)) => same_block && !same_kind && id == wanted,
        (CrossMode::Direct, Counter::Direct(wanted)) => {
            same_block && !same_kind && id + 16 * sender.sub == wanted + 16 * receiver.sub
        }
        _ => false,
    }
}

fn awaited(blocked: &Blocked) -> String {
    match blocked.waits_at {
        Some(Sync::WaitFlag(flag)) => flag_name(flag),
        Some(Sync::CrossWait { counter, .. }) => format!("cross-core flag {}", number(counter)),
        Some(Sync::Lock(lock)) => format!("turn {} at the lock", lock.turn),
        Some(_) => "the other pipes to drain".into(),
        None if blocked.pipe == Pipe::S => "room in a full queue".into(),
        None if blocked.pipe == Pipe::M => "the unit flags of L0C to be empty".into(),
        None => "the unit flags of L0C to be full".into(),
    }
}

impl Narrator<'_> {
    pub(super) fn hang(&self, stuck: &Stuck) -> Diagnostic {
        let all = &stuck.hang.blocked;
        let Some(first) = all.first() else { return Diagnostic::new("no core can move") };
        let mut chain: Vec<Link<'_>> = vec![(first, None)];
        let (cause, diagnostic) = loop {
            let last = chain[chain.len() - 1].0;
            let Some(link) = self.provider(last, all) else { break (last, self.missing_set(last, stuck)) };
            if let Some(start) = chain.iter().position(|(known, _)| std::ptr::eq(*known, link.0)) {
                chain[start] = link;
                break (link.0, self.cycle(&chain[start..]));
            }
            chain.push(link);
        };
        self.with_places(diagnostic, cause, all)
    }

    /// The stuck pipe that must move for this one to. `None` when nothing that is left could release it.
    fn provider<'b>(&self, waiter: &Blocked, all: &'b [Blocked]) -> Option<Link<'b>> {
        let holding = |releases: &dyn Fn(Sync, CoreId) -> bool| {
            all.iter().find_map(|other| {
                let &(op, _) = other.sets_behind.iter().find(|(_, set)| releases(*set, other.core))?;
                Some((other, Some(op)))
            })
        };
        let mut scalar_units = all.iter().filter(|other| other.pipe == Pipe::S);
        match waiter.waits_at {
            Some(Sync::WaitFlag(flag)) => holding(&|set, core| core == waiter.core && set == Sync::SetFlag(flag)),
            Some(Sync::CrossWait { counter, .. }) => holding(&|set, core| raises(set, core, counter, waiter.core))
                .or_else(|| {
                    // A core that stands at another wait may have the set still before it.
                    let could_set =
                        |other: &&Blocked| other.waits_at != waiter.waits_at || other.core.kind != waiter.core.kind;
                    scalar_units.filter(could_set).find_map(|other| {
                        let set = self
                            .cross_sets(other.core, counter, waiter.core)
                            .into_iter()
                            .find(|&set| self.may_follow(set, other.op))?;
                        Some((other, Some(set)))
                    })
                }),
            Some(Sync::Lock(_)) => {
                scalar_units.find(|other| !matches!(other.waits_at, Some(Sync::Lock(_)))).map(|other| (other, None))
            }
            _ if waiter.pipe == Pipe::S => {
                all.iter().find(|other| other.core == waiter.core && other.pipe != Pipe::S).map(|other| (other, None))
            }
            _ => None,
        }
    }

    /// Whether `op` comes later than `other` in the text, or in a later trip of a loop around both.
    fn may_follow(&self, op: OpId, other: OpId) -> bool {
        let module = self.module();
        let mut loops = module.ancestors(op).filter(|&around| module.kind(around) == pipeloom_ir::OpKind::For);
        module.span(op) > module.span(other) || loops.any(|around| module.ancestors(other).any(|op| op == around))
    }

    /// The `sync_block_set` ops that `sender` runs, and that can raise a counter of `receiver`.
    fn cross_sets(&self, sender: CoreId, counter: Counter, receiver: CoreId) -> Vec<OpId> {
        let module = self.module();
        let functions = self.kernel.functions().filter(|&(kind, _)| kind == sender.kind);
        let can_raise = |&op: &OpId| {
            let Some(SyncOp::CrossSet { mode, id, .. }) = SyncOp::decode(module, op) else { return false };
            let mode = [CrossMode::AllCores, CrossMode::SubBlocks, CrossMode::CubeVector][mode as usize];
            let wanted = number(counter) % 16;
            !matches!(id, Mixed::Const(id) if id != i64::from(wanted))
                && raises(Sync::CrossSet { pipe: Pipe::S, mode, id: wanted }, sender, Counter::Ffts(wanted), receiver)
        };
        functions.flat_map(|(_, function)| module.walk(function)).filter(can_raise).collect()
    }

    /// Each link waits for the next, and the last for the first.
    fn cycle(&self, links: &[Link<'_>]) -> Diagnostic {
        let one_core = links.iter().all(|(blocked, _)| blocked.core == links[0].0.core);
        let who = |blocked: &Blocked| {
            if one_core { blocked.pipe.to_string() } else { format!("{} of {}", blocked.pipe, blocked.core) }
        };
        let names: Vec<String> = links.iter().map(|(blocked, _)| who(blocked)).collect();
        let mut diagnostic = Diagnostic::new(match names.as_slice() {
            [only] => format!("{only} waits for a set that is stuck behind that same wait"),
            _ => format!("{} wait for each other", listed(&names, "and")),
        });
        for (&(waiter, _), &(holder, set)) in links.iter().zip(links.iter().cycle().skip(1)) {
            let (waits, stands) = (format!("{} waits for {}", who(waiter), awaited(waiter)), self.name_at(holder.op));
            diagnostic.notes.push(match set {
                Some(set) => format!("{waits}, but {} is behind {stands} on {}", self.name_at(set), who(holder)),
                None => format!("{waits}, but {} stands at {stands}", who(holder)),
            });
        }
        let unprimed = links.iter().zip(links.iter().cycle().skip(1)).find_map(|(&(waiter, _), &(_, set))| {
            let Some(Sync::WaitFlag(flag)) = waiter.waits_at else { return None };
            let trip = waiter.trips.last().filter(|trip| trip.index == 0)?;
            (self.module().span(set?) > self.module().span(waiter.op)).then_some((flag, trip.op))
        });
        diagnostic.help(match unprimed {
            Some((flag, op)) => {
                let (place, set) = (self.name_at(op), flag_op("set_flag", flag));
                format!("the first trip needs a set of its own: before {place}, add\n    {set}")
            }
            None => "move one of these sets above the wait that holds it back".into(),
        })
    }

    fn missing_set(&self, waiter: &Blocked, stuck: &Stuck) -> Diagnostic {
        let message = format!("{} of {} waits for ever for {}", waiter.pipe, waiter.core, awaited(waiter));
        let diagnostic = Diagnostic::new(message);
        match waiter.waits_at {
            Some(Sync::WaitFlag(flag)) => self.missing_flag(diagnostic, waiter, flag, stuck),
            Some(Sync::CrossWait { .. }) if stuck.hang.blocks_not_started > 0 => {
                let (resident, waiting) = (self.kernel.resident_blocks(), stuck.hang.blocks_not_started);
                let (machine, waiting) = (&self.kernel.machine().name, counted(waiting.into(), "block"));
                diagnostic
                    .note(format!("{machine} runs {resident} of these blocks at once, and {waiting} cannot start yet"))
                    .help(format!("launch at most {resident} blocks, and loop over the rest inside the kernel"))
            }
            Some(Sync::CrossWait { counter, .. }) => self.missing_signal(diagnostic, waiter, counter, stuck),
            Some(Sync::Lock(_)) => diagnostic
                .note("turns go in block order, each once, and the one before this was never passed on")
                .help("let every block lock and unlock exactly once, or call `free_lock_var` where it does not"),
            _ => diagnostic
                .note(
                    "with `ENABLED_WITH_UPDATE`, a multiply fills the flags of its bytes and a `fixpipe` empties them",
                )
                .help("let the last multiply and the `fixpipe` update the same bytes, also in a loop of one trip"),
        }
    }

    fn missing_flag(&self, mut diagnostic: Diagnostic, waiter: &Blocked, flag: Flag, stuck: &Stuck) -> Diagnostic {
        let histories = || stuck.flags.iter().filter(|(core, _)| *core == waiter.core).map(|(_, history)| history);
        let sets = self.flag_ops(waiter.op, flag, true);
        let last = histories()
            .find(|history| history.flag == flag)
            .and_then(|history| Some((history.taken, history.last_pair?)));
        if let Some((taken, (set, wait))) = last {
            let (set, wait) = (self.name_at(set), self.name_at(wait));
            diagnostic.notes.push(format!(
                "this is wait number {}, after only {}; the last was {set}, and {wait} took it",
                taken + 1,
                counted(taken, "set")
            ));
        } else if sets.is_empty() {
            diagnostic.notes.push("no `set_flag` in the function sets it".into());
        }
        if let Some(&set) = sets.iter().find(|&&set| self.is_in_branch(set, waiter.op)).or(sets.last()) {
            let is_late = last.is_none() && self.may_follow(set, waiter.op);
            let late = is_late.then(|| format!("{} comes too late for it", self.name_at(set)));
            diagnostic.notes.extend(self.skipping(set, waiter.op).or(late));
        }
        let is_alike = |other: Flag| [(other.from, other.to), (other.to, other.from)].contains(&(flag.from, flag.to));
        let unwaited =
            histories().filter(|other| is_alike(other.flag) && self.flag_ops(waiter.op, other.flag, false).is_empty());
        if let Some((other, set)) = unwaited.filter_map(|other| Some((other.flag, other.raised_by?))).next() {
            return diagnostic.help(format!(
                "{} sets {}, for which nothing waits: make the two agree",
                self.name_at(set),
                flag_name(other)
            ));
        }
        let place = match waiter.trips.last() {
            Some(trip)
                if sets.iter().any(|&set| self.may_follow(set, waiter.op) && !self.is_in_branch(set, waiter.op))
                    && last.is_none() =>
            {
                format!("before {}", self.name_at(trip.op))
            }
            _ => format!("on every path to this wait, after the {} work that it waits for", flag.from),
        };
        diagnostic.help(format!("each wait needs a set of its own: {place}, add\n    {}", flag_op("set_flag", flag)))
    }

    fn missing_signal(
        &self,
        mut diagnostic: Diagnostic,
        waiter: &Blocked,
        counter: Counter,
        stuck: &Stuck,
    ) -> Diagnostic {
        let (core, id) = (waiter.core, number(counter));
        let mates = self.kernel.cores_per_block().into_iter().map(|mate| CoreId { block: core.block, ..mate });
        let mut sets: Vec<OpId> = mates.flat_map(|sender| self.cross_sets(sender, counter, core)).collect();
        sets.dedup();
        let partial =
            stuck.signals.iter().find(|(set, site)| *set == id && (sets.is_empty() || sets.contains(&site.op)));
        let note = match (partial.filter(|_| matches!(counter, Counter::Ffts(_))), sets.last()) {
            (Some((_, site)), _) => format!(
                "{} has made its set, {}, but the count goes up only when every sending core has",
                site.core,
                self.name_at(site.op)
            ),
            (None, Some(&set)) => format!("{} runs less often than this wait", self.name_at(set)),
            (None, None) if matches!(counter, Counter::Direct(_)) => match core.kind {
                CoreKind::Cube => {
                    format!("it is vector core {}'s id {}, which that core sets too seldom", id / 16, id % 16)
                }
                CoreKind::Vector => {
                    format!("it is the cube core's id {}, which that core sets too seldom", id + 16 * core.sub)
                }
            },
            (None, None) => "no set that can reach this core is left".into(),
        };
        diagnostic.notes.push(note);
        let guarded = sets.iter().find(|&&set| self.is_in_branch(set, waiter.op));
        diagnostic.notes.extend(guarded.and_then(|&set| self.skipping(set, waiter.op)));
        diagnostic.help(format!("every core that takes part must set flag {id} once for each wait, on every path"))
    }

    /// Labels each place at which pipes stand, the cause first.
    fn with_places(&self, mut diagnostic: Diagnostic, cause: &Blocked, all: &[Blocked]) -> Diagnostic {
        let mut places: Vec<(&Blocked, u64)> = vec![(cause, 0)];
        for blocked in all.iter().filter(|&blocked| !std::ptr::eq(blocked, cause)) {
            match places.iter_mut().find(|(known, _)| (known.op, known.pipe) == (blocked.op, blocked.pipe)) {
                Some((_, others)) => *others += 1,
                None => places.push((blocked, 0)),
            }
        }
        let one_core = all.iter().all(|blocked| blocked.core == cause.core);
        for &(blocked, others) in places.iter().take(MAX_PLACES) {
            let core = if one_core { String::new() } else { format!(" of {}", blocked.core) };
            let others =
                if others == 0 { String::new() } else { format!(" (and of {})", counted(others, "more core")) };
            let label = format!(
                "{}{core}{others} waits here for {}{}",
                blocked.pipe,
                awaited(blocked),
                self.trips(&blocked.trips)
            );
            diagnostic = diagnostic.label(self.module().span(blocked.op), label);
        }
        match places.len().checked_sub(MAX_PLACES + 1) {
            Some(more) => diagnostic.note(format!("pipes also stand at {}", counted(more as u64 + 1, "more place"))),
            None => diagnostic,
        }
    }
}
