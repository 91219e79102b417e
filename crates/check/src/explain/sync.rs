//! Messages about one flag, barrier or counter.

use pipeloom_base::{Diagnostic, Pipe};
use pipeloom_ir::{Mixed, OpId, SyncOp};
use pipeloom_sim::{CoreId, Flag};

use super::{Narrator, flag_name, flag_op, listed};
use crate::site::Site;

impl Narrator<'_> {
    pub(super) fn double_set(&self, site: &Site, flag: Flag, first: OpId) -> Diagnostic {
        let message = format!("{} is set twice with no wait between", flag_name(flag));
        let mut diagnostic = self.at(site, message, "set again here");
        if first != site.op {
            diagnostic = diagnostic.label(self.module().span(first), "set here");
        }
        diagnostic
            .notes
            .push("a flag is one bit, so the second set is undefined, and a later `PIPE_ALL` barrier hangs".into());
        diagnostic.notes.extend(self.skippable_wait(site, flag));
        diagnostic.help(format!(
            "give this set and its wait another id, or take the first set before it with\n    {}",
            flag_op("wait_flag", flag)
        ))
    }

    pub(super) fn flag_leak(&self, site: &Site, flag: Flag) -> Diagnostic {
        let message = format!("{} is still set when the kernel returns", flag_name(flag));
        let mut diagnostic = self
            .at(site, message, "no wait takes this set")
            .note("the flag outlives the kernel, and lets a wait of the next one through too early");
        diagnostic.notes.extend(self.skippable_wait(site, flag));
        diagnostic.help(format!(
            "remove the set if nothing needs it, or before returning add\n    {}",
            flag_op("wait_flag", flag)
        ))
    }

    fn skippable_wait(&self, set: &Site, flag: Flag) -> Option<String> {
        let wait = self.flag_ops(set.op, flag, false).into_iter().find(|&wait| self.is_in_branch(wait, set.op))?;
        self.skipping(wait, set.op)
    }

    pub(super) fn is_in_branch(&self, op: OpId, other: OpId) -> bool {
        self.guard_of(op, other).is_some_and(|guard| self.module().kind(guard) == pipeloom_ir::OpKind::If)
    }

    /// Whether the function of `near` sets this flag by its number, on any path.
    pub(super) fn is_named(&self, near: OpId, flag: Flag) -> bool {
        let set = SyncOp::SetFlag { from: flag.from, to: flag.to, id: Mixed::Const(flag.id.into()) };
        self.flag_ops(near, flag, true).into_iter().any(|op| SyncOp::decode(self.module(), op) == Some(set))
    }

    /// The sets, or the waits, in the function of `near` that can be of this flag.
    pub(super) fn flag_ops(&self, near: OpId, flag: Flag, sets: bool) -> Vec<OpId> {
        let matches = |from, to, id| {
            (from, to) == (flag.from, flag.to) && !matches!(id, Mixed::Const(id) if id != i64::from(flag.id))
        };
        let is_wanted = |&op: &OpId| match SyncOp::decode(self.module(), op) {
            Some(SyncOp::SetFlag { from, to, id }) => sets && matches(from, to, id),
            Some(SyncOp::WaitFlag { from, to, id }) => !sets && matches(from, to, id),
            _ => false,
        };
        self.module().walk(self.function_of(near)).filter(is_wanted).collect()
    }

    pub(super) fn counter_overflow(&self, site: &Site, id: u8, receiver: CoreId) -> Diagnostic {
        let limit = self.kernel.machine().cross_core_limit;
        let label = format!("can raise it to {}", u32::from(limit) + 1);
        self.at(site, format!("cross-core flag {id} can count past {limit}"), &label)
            .note(format!("nothing holds the sender back until {receiver} has waited, and overflow is a device error"))
            .help(format!("before each set, wait for an answer on another id that starts with at most {limit} sets"))
    }

    pub(super) fn counter_leak(&self, site: &Site, id: u8) -> Diagnostic {
        self.at(site, format!("cross-core flag {id} is still raised when the kernel returns"), "no wait takes this set")
            .note("if the count outlives the block, it lets a later wait through too early")
            .help("give the receiving core one `sync_block_wait` for each set")
    }

    pub(super) fn overtaking(&self, site: &Site, id: u8, first: OpId) -> Diagnostic {
        self.at(
            site,
            format!("two sets of cross-core flag {id} can arrive in either order"),
            "this set can arrive first",
        )
        .label(self.module().span(first), "and release the wait that was meant for this one")
        .note("a wait sees only the count, and the two sets follow the work of different pipes or cores")
        .help("give each an id of its own")
    }

    pub(super) fn no_such_pair(&self, site: &Site, flag: Flag) -> Diagnostic {
        let (kind, Flag { from, to, .. }) = (site.core.kind, flag);
        if let Some(pipe) = [from, to].into_iter().find(|pipe| !kind.pipes().contains(pipe)) {
            return self.no_such_pipe(site, pipe);
        }
        let diagnostic = self.at(site, format!("a {kind} core has no flags from {from} to {to}"), "no such flag");
        if from == to {
            return diagnostic.help(format!("order a pipe with itself by `hivm.hir.pipe_barrier[<PIPE_{from}>]`"));
        }
        let has = |from, to| self.kernel.machine().has_pair(kind, from, to);
        match kind.pipes().iter().find(|&&via| has(from, via) && has(via, to)) {
            Some(via) => {
                diagnostic.help(format!("go through {via}: a flag from {from} to {via}, then one from {via} to {to}"))
            }
            None => diagnostic.help("use `hivm.hir.pipe_barrier[<PIPE_ALL>]`"),
        }
    }

    pub(super) fn no_such_pipe(&self, site: &Site, pipe: Pipe) -> Diagnostic {
        let kind = site.core.kind;
        if self.module().kind(site.op) == pipeloom_ir::OpKind::SyncBlock {
            return self
                .at(site, format!("this `sync_block` is not meant for a {kind} core"), &format!("signals on {pipe}"))
                .note(format!("a {kind} core has no {pipe} pipe, so the signal follows none of its work"))
                .help("use the mode for this kind of core, or `ALL`");
        }
        let pipes: Vec<String> = kind.pipes().iter().map(Pipe::to_string).collect();
        self.at(site, format!("a {kind} core has no {pipe} pipe"), &format!("names {pipe}"))
            .note(format!("its pipes are {}", listed(&pipes, "and")))
            .help("order a cube core with its vector cores by `sync_block_set` and `sync_block_wait`")
    }

    pub(super) fn id_out_of_range(&self, site: &Site, id: i64, limit: u8, cross_core: bool) -> Diagnostic {
        let noun = if cross_core { "cross-core flag" } else { "event id" };
        self.at(site, format!("there is no {noun} {id}"), &format!("the id is {id}"))
            .note(format!(
                "ids run from 0 to {}; the hardware keeps only the low bits, and so mixes this one up with another",
                limit - 1
            ))
            .help("reuse ids, for instance as the trip number modulo the number of buffers")
    }
}
