use pipeloom_ir::{BlockId, Class, Mixed, Module, OpKind, SyncOp};
use pipeloom_machine::Ascend;
use pipeloom_sync::{Options, Placed, place, strip};

use crate::function;

const LOOP: &str = "scf.for %i = %c0 to %n step %c1 {; %o = arith.muli %i, %c64 : index";

/// `+P>Q` is a set and `-P>Q` a wait, with `*` if its id is computed. `|P` is a barrier.
fn outline(module: &Module, block: BlockId) -> String {
    let flag =
        |sign, from, to, id| format!("{sign}{from}>{to}{}", if matches!(id, Mixed::Value(_)) { "*" } else { "" });
    let word = |op| match (SyncOp::decode(module, op), module.kind(op)) {
        (Some(SyncOp::SetFlag { from, to, id }), _) => Some(flag('+', from, to, id)),
        (Some(SyncOp::WaitFlag { from, to, id }), _) => Some(flag('-', from, to, id)),
        (Some(SyncOp::Barrier(pipe)), _) => Some(format!("|{}", pipe.map_or("ALL", |pipe| pipe.name()))),
        (_, OpKind::For | OpKind::If) => {
            let blocks: Vec<_> =
                module.child_blocks(op).map(|block| format!("{{{}}}", outline(module, block))).collect();
            Some(format!("{}{}", &module.kind(op).name()[4..], blocks.concat()))
        }
        (_, kind) => matches!(kind.class(), Class::Tensor | Class::State).then(|| kind.short_name().to_owned()),
    };
    module.ops(block).filter_map(word).collect::<Vec<_>>().join(" ")
}

fn placed_on(machine: &Ascend, body: &str, keep_existing: bool) -> (String, Placed) {
    let (mut module, func) = function(body);
    let placed = place(&mut module, func, machine, &Options { keep_existing, ..Options::default() }).unwrap();
    (outline(&module, module.body(func)), placed)
}

fn machine() -> Ascend {
    Ascend::builtin("Ascend910B3").unwrap()
}

fn placed(body: &str) -> String {
    placed_on(&machine(), body, false).0
}

#[test]
fn sets_are_early_and_waits_late() {
    assert_eq!(
        placed("load %b0; load %b1; fill %b4; exp %b0 %b2; exp %b1 %b3"),
        "load +MTE2>V load +MTE2>V vbrc -MTE2>V vexp -MTE2>V vexp |ALL"
    );
}

#[test]
fn a_chain_of_flags_stands_for_another() {
    assert_eq!(
        placed("load %b0; exp %b0 %b1; store %b1; store %b0 %c64"),
        "load +MTE2>V -MTE2>V vexp +V>MTE3 -V>MTE3 store store |ALL"
    );
    assert_eq!(placed("load %b0; exp %b0 %b1; load %b0"), "load +MTE2>V -MTE2>V vexp +V>MTE2 -V>MTE2 load |ALL");
}

#[test]
fn one_barrier_serves_two_chains_and_a_950_needs_none() {
    let body = "fill %b0; fill %b1; exp %b0 %b0; exp %b1 %b1";
    assert_eq!(placed(body), "vbrc vbrc |V vexp vexp |ALL");
    assert_eq!(placed_on(&Ascend::builtin("Ascend950").unwrap(), body, false).0, "vbrc vbrc vexp vexp |ALL");
}

#[test]
fn a_carried_flag_is_primed_outside_the_whole_nest() {
    assert_eq!(
        placed("scf.for %j = %c0 to %k step %c1 {; scf.for %i = %c0 to %n step %c1 {; load %b0; exp %b0 %b0; }; }"),
        "+V>MTE2 for{for{-V>MTE2 load +MTE2>V -MTE2>V vexp +V>MTE2}} -V>MTE2 |ALL"
    );
}

#[test]
fn priming_and_draining_order_the_prologue_and_the_epilogue() {
    assert_eq!(
        placed(&format!("load %b0; load %b1; {LOOP}; exp %b0 %b0; load %b0; }}")),
        "load +MTE2>V load for{-MTE2>V vexp +V>MTE2 -V>MTE2 load +MTE2>V} -MTE2>V |ALL"
    );
    assert_eq!(
        placed(&format!("{LOOP}; load %b0; store %b0 %o; }}; load %b1; load %b0")),
        "+MTE3>MTE2 for{-MTE3>MTE2 load +MTE2>MTE3 -MTE2>MTE3 store +MTE3>MTE2} load -MTE3>MTE2 load |ALL"
    );
}

#[test]
fn a_multi_buffer_gets_an_id_for_each_slot() {
    assert_eq!(
        placed(&format!("{LOOP}; %m = hivm.hir.pointer_cast(%at0, %at1) : UB; load %m; store %m %o; }}")),
        "+MTE3>MTE2 +MTE3>MTE2 for{-MTE3>MTE2* load +MTE2>MTE3 -MTE2>MTE3 store +MTE3>MTE2*} -MTE3>MTE2 -MTE3>MTE2 |ALL"
    );
}

#[test]
fn a_rare_branch_pays_for_its_own_hazards() {
    assert_eq!(
        placed("store %b0; scf.if %p {; fill %b0; }; load %b1; store %b0 %c64"),
        "store if{+MTE3>V -MTE3>V vbrc +V>MTE3 -V>MTE3} load store |ALL"
    );
}

#[test]
fn a_wait_inside_a_branch_is_copied_to_the_other_path() {
    assert_eq!(
        placed("load %b0; scf.if %p {; exp %b1 %b1; exp %b0 %b0; }"),
        "load +MTE2>V if{vexp -MTE2>V vexp}{-MTE2>V} |ALL"
    );
    assert_eq!(placed("load %b0; scf.if %p {; exp %b0 %b0; }"), "load +MTE2>V -MTE2>V if{vexp} |ALL");
}

#[test]
fn a_dcci_stays_between_a_scalar_access_and_the_dma() {
    let dcci = "hivm.hir.dcci(<all_cache_lines>, <out>)";
    assert_eq!(
        placed(&format!("memref.store %zero, %x[%c0] : GM; {dcci}; load %b0")),
        "dcci +S>MTE2 -S>MTE2 load |ALL"
    );
    assert_eq!(placed(&format!("store %b0; {dcci}; %v = memref.load %y[%c0] : GM")), "store +MTE3>S -MTE3>S dcci |ALL");
}

#[test]
fn flags_are_shortened_when_ids_run_out() {
    let lines = |op: &dyn Fn(u32) -> String| (0..12).map(op).collect::<Vec<_>>().join(";");
    let body = format!("{};{}", lines(&|n| format!("load %b{n}")), lines(&|n| format!("exp %b{n} %b{n}")));
    let (text, placed) = placed_on(&machine(), &body, false);
    assert_eq!((placed.flags, placed.full_barriers), (8, 0), "{text}");
    assert!(text.starts_with("load +MTE2>V load +MTE2>V"), "the first tiles still start at once: {text}");
    let looped = placed_on(&machine(), &format!("{LOOP}; {body}; }}"), false).1;
    assert!(looped.merged > 0 && looped.full_barriers == 0, "{looped:?}");
}

#[test]
fn a_full_barrier_is_the_last_resort() {
    let mut machine = machine();
    machine.reserved_event_ids = (0..8).collect();
    assert_eq!(placed_on(&machine, "load %b0; exp %b0 %b0", false).0, "load |ALL vexp |ALL");
}

#[test]
fn kept_flags_count_and_are_balanced() {
    let [set, wait] = ["set", "wait"].map(|verb| format!("hivm.hir.{verb}_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID5>]"));
    let kept = |body: String| placed_on(&machine(), &body, true).0;
    assert_eq!(
        kept(format!("load %b0; load %b1; {set}; {wait}; exp %b0 %b0; store %b0")),
        "load load +MTE2>V -MTE2>V vexp +V>MTE3 -V>MTE3 store |ALL"
    );
    assert_eq!(kept(format!("load %b0; {wait}; exp %b0 %b0")), "load +MTE2>V -MTE2>V vexp |ALL");
    assert_eq!(kept(format!("load %b0; {set}")), "load +MTE2>V -MTE2>V |ALL");
}

#[test]
fn stripping_undoes_placing() {
    let (mut module, func) = function(&format!(
        "{LOOP}; %m = hivm.hir.pointer_cast(%at0, %at1) : UB; load %m; exp %m %b2; store %b2 %o; }}"
    ));
    let before: Vec<_> = module.walk(func).collect();
    place(&mut module, func, &machine(), &Options::default()).unwrap();
    strip(&mut module, func);
    assert_eq!(module.walk(func).collect::<Vec<_>>(), before);
}
