//! Profiles and timelines.

use pipeloom_base::profile::Profile;
use pipeloom_base::timeline::{SliceKind, StallCause, Timeline};
use pipeloom_clock::{profile, profile_with_timeline};

use crate::{Case, LOAD_TO_VECTOR, assert_near, buffer, repeat};

impl Case {
    fn timeline(&self) -> (Profile, Timeline) {
        self.with(|kernel, launch, options| profile_with_timeline(kernel, launch, options, 1000)).unwrap()
    }
}

/// Loads a tile and adds it to another, with one buffer, so that the two pipes take turns.
fn taking_turns(blocks: u32, trips: u64) -> Case {
    let (ty, source) = ("memref<4096xf32, ub>", "memref<4096xf32, gm>");
    let body = format!(
        "load ins(%x : {source}) outs(%a : {ty})\n{LOAD_TO_VECTOR}\npipe_barrier[<PIPE_V>]
         vadd ins(%a, %b : {ty}, {ty}) outs(%b : {ty})
         set_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]\nwait_flag[<PIPE_V>, <PIPE_MTE2>, <EVENT_ID0>]"
    );
    let view = format!(
        "%x = memref.reinterpret_cast %gm to offset: [0], sizes: [4096], strides: [1] : memref<?xf32, gm> to {source}\n"
    );
    Case { blocks, ..Case::vector(&(buffer("a", 0, ty) + &buffer("b", 16384, ty) + &view + &repeat(trips, &body))) }
}

#[test]
fn a_profile_names_the_waits_the_conflicts_and_the_memory() {
    let case = taking_turns(1, 10);
    let profile = case.with(profile).unwrap();
    let (load, add) = (16384.0 / 126.0 + 121.0 * 1.8, 128.0 + 20.0);
    let stall = profile.stalls.iter().find(|stall| profile.units[stall.unit].unit == "V").unwrap();
    assert_eq!((stall.cause, stall.waits_for.as_str()), (StallCause::Dependence, "load"));
    assert!(case.text[stall.span.range()].starts_with("hivm.hir.load"));
    assert_near(stall.cycles, 10.0 * (load + 8.0), 0.01);
    let on_path = |what: &str| profile.critical_path.iter().find(|cost| cost.what == what).unwrap().cycles;
    assert_near(on_path("load"), 10.0 * load, 1e-9);
    assert_near(on_path("vadd"), 10.0 * add, 1e-9);
    assert_eq!((profile.bank_conflicts[0].what.as_str(), profile.bank_conflicts[0].cycles), ("vadd", 640.0));
    assert_eq!((profile.memories[0].name.as_str(), profile.memories[0].peak), ("UB", 32768));
    assert_eq!(profile.bounds[0].reason, "the work on vector MTE2");
}

#[test]
fn a_profile_agrees_with_the_estimate_and_with_itself() {
    // The largest has more steps than the critical path keeps at once.
    for (blocks, trips) in [(1, 0), (3, 5), (100, 7), (50, 600)] {
        let case = taking_turns(blocks, trips);
        let (profile, estimate) = (case.with(profile).unwrap(), case.estimate());
        assert_eq!((profile.cycles, profile.lower_bound()), (estimate.cycles, estimate.lower_bound));
        let itemised = profile.critical_path.iter().filter(|cost| !cost.what.starts_with("issue"));
        let rest = profile.cycles - itemised.map(|cost| cost.cycles).sum::<f64>();
        let waves = f64::from(blocks.div_ceil(40));
        assert!((-1e-6..=waves * (8.0 * trips as f64 + 30.0)).contains(&rest), "{rest} of {blocks} x {trips}");
    }
}

#[test]
fn a_timeline_has_arrows_a_critical_path_and_live_bytes() {
    let (profile, timeline) = taking_turns(3, 4).timeline();
    let work: Vec<_> = timeline.slices.iter().filter(|slice| slice.kind == SliceKind::Work).collect();
    assert_eq!((work.len(), timeline.arrows.len()), (8, 8));
    assert!(work.iter().all(|slice| slice.critical) && work.is_sorted_by(|a, b| a.end <= b.start));
    assert_near(work[7].end, profile.cycles, 0.01);
    for arrow in &timeline.arrows {
        let [set, wait] = [arrow.from, arrow.to].map(|slice| timeline.slices[slice as usize]);
        let [set_name, wait_name] = [set, wait].map(|slice| &timeline.names[slice.name as usize]);
        assert!(set.end <= wait.start && set_name.replace("set", "wait") == *wait_name);
    }
    let live = &timeline.memories[0].steps;
    assert_eq!((live.iter().map(|step| step.1).max(), live.last().unwrap().1), (Some(32768), 0));
    assert_eq!(timeline.notes, ["Block 2 of 3, on the cores that finish last."]);
}

#[test]
fn a_timeline_is_bounded() {
    let (profile, timeline) = taking_turns(1, 5000).timeline();
    assert!(timeline.slices.len() <= 1000 && timeline.notes[0].starts_with("Only the first"));
    assert_eq!(timeline.cycles, profile.cycles);
}
