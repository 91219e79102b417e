//! Vector clocks: which instructions are known to have finished.

use std::sync::Arc;

use pipeloom_base::Pipe;

use crate::site::Epoch;

/// A position in a core's program order for each of its pipes.
pub(crate) type Positions = [u32; Pipe::COUNT];

#[inline]
pub(crate) fn raise(positions: &mut Positions, to: &Positions) {
    for (mine, theirs) in positions.iter_mut().zip(to) {
        *mine = (*mine).max(*theirs);
    }
}

/// What is known of one core, as positions in its program order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    /// For each pipe, its last instruction that is known to have finished with all those before it.
    pub finished: Positions,
    /// How far the scalar unit is known to have come.
    pub issued: u32,
}

impl Progress {
    fn join(mut self, other: &Progress) -> Progress {
        raise(&mut self.finished, &other.finished);
        self.issued = self.issued.max(other.issued);
        self
    }

    /// Whether the wait or `dcci` at `epoch` has happened. One on S holds up the issue of all that follows.
    pub fn has_passed(&self, epoch: Epoch) -> bool {
        epoch.position <= if epoch.pipe == Pipe::S { self.issued } else { self.finished[epoch.pipe.index()] }
    }
}

/// What one pipe knows before it starts its next instruction, or what a flag carries.
#[derive(Clone, Default)]
pub(crate) struct Clock {
    /// Of its own core.
    pub finished: Positions,
    pub group: GroupClock,
}

impl Clock {
    /// Takes over what `other` knows, and tells whether there was news of other cores.
    #[inline]
    pub fn learn(&mut self, other: &Clock) -> bool {
        raise(&mut self.finished, &other.finished);
        self.group.join(&other.group)
    }

    /// Whether the work at `epoch` has finished, as seen from the core in `slot`.
    #[inline]
    pub fn knows(&self, slot: u32, epoch: Epoch) -> bool {
        let finished = if epoch.slot == slot { self.finished } else { self.group.get(epoch.slot).finished };
        epoch.position <= finished[epoch.pipe.index()]
    }
}

const FAN_OUT_BITS: u32 = 2;
const FAN_OUT: usize = 1 << FAN_OUT_BITS;

/// The [`Progress`] of every core of a group, as an immutable tree whose unchanged parts are shared. A lock handed
/// down thousands of blocks thus costs each of them a path, and not a copy.
#[derive(Clone, Default)]
pub(crate) struct GroupClock(Option<Arc<Node>>);

/// A node at level 0 holds the progress of [`FAN_OUT`] cores, and one at level `n` the nodes of level `n - 1`.
enum Node {
    Cores([Progress; FAN_OUT]),
    Nodes { level: u32, below: [GroupClock; FAN_OUT] },
}

fn digit(slot: u32, level: u32) -> usize {
    (slot >> (level * FAN_OUT_BITS)) as usize % FAN_OUT
}

impl GroupClock {
    /// A clock that knows of one core only, among the `slots` cores of its group.
    pub fn single(slot: u32, slots: u32, progress: Progress) -> GroupClock {
        let mut cores = [Progress::default(); FAN_OUT];
        cores[digit(slot, 0)] = progress;
        let levels = (u32::BITS - (slots - 1).leading_zeros()).div_ceil(FAN_OUT_BITS);
        (1..levels).fold(GroupClock::new(Node::Cores(cores)), |child, level| {
            let mut below: [GroupClock; FAN_OUT] = Default::default();
            below[digit(slot, level)] = child;
            GroupClock::new(Node::Nodes { level, below })
        })
    }

    fn new(node: Node) -> GroupClock {
        GroupClock(Some(Arc::new(node)))
    }

    pub fn get(&self, slot: u32) -> Progress {
        match self.0.as_deref() {
            None => Progress::default(),
            Some(Node::Cores(cores)) => cores[digit(slot, 0)],
            Some(Node::Nodes { level, below }) => below[digit(slot, *level)].get(slot),
        }
    }

    fn is(&self, other: &GroupClock) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Takes over what `other` knows, and tells whether any of it was news.
    #[inline]
    pub fn join(&mut self, other: &GroupClock) -> bool {
        other.0.is_some() && !self.is(other) && self.join_different(other)
    }

    fn join_different(&mut self, other: &GroupClock) -> bool {
        // Where the other knows all that this one does, its nodes are taken, so that the next join stops at once.
        let (joined, news) = match (self.0.as_deref(), other.0.as_deref()) {
            (Some(Node::Cores(mine)), Some(Node::Cores(theirs))) => {
                let cores: [Progress; FAN_OUT] = std::array::from_fn(|i| mine[i].join(&theirs[i]));
                ((cores != *theirs).then_some(Node::Cores(cores)), cores != *mine)
            }
            (Some(Node::Nodes { level, below: mine }), Some(Node::Nodes { below: theirs, .. })) => {
                let mut below = mine.clone();
                let news = below.iter_mut().zip(theirs).fold(false, |news, (mine, theirs)| mine.join(theirs) | news);
                let is_theirs = below.iter().zip(theirs).all(|(joined, theirs)| joined.is(theirs));
                ((!is_theirs).then_some(Node::Nodes { level: *level, below }), news)
            }
            _ => (None, true),
        };
        match joined {
            None => *self = other.clone(),
            Some(node) if news => *self = GroupClock::new(node),
            Some(_) => {}
        }
        news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_joins_as_a_plain_vector_does() {
        let mut rng = fastrand::Rng::with_seed(3);
        for slots in [1, 3, 4, 5, 16, 17, 70] {
            let mut clocks = vec![(GroupClock::default(), vec![0; slots as usize]); 4];
            for _ in 0..300 {
                let (tree, plain) = if rng.bool() {
                    clocks[rng.usize(..4)].clone()
                } else {
                    let (slot, issued) = (rng.u32(..slots), rng.u32(1..100));
                    let plain = (0..slots).map(|other| if other == slot { issued } else { 0 }).collect();
                    (GroupClock::single(slot, slots, Progress { issued, ..Progress::default() }), plain)
                };
                let (into_tree, into_plain) = &mut clocks[rng.usize(..4)];
                let joined: Vec<u32> = into_plain.iter().zip(&plain).map(|(a, b)| *a.max(b)).collect();
                assert_eq!(into_tree.join(&tree), joined != *into_plain);
                assert_eq!((0..slots).map(|slot| into_tree.get(slot).issued).collect::<Vec<_>>(), joined);
                *into_plain = joined;
            }
        }
    }
}
