//! Edited modules verify, and print with names that do not clash.

use pipeloom_base::Pipe;
use pipeloom_ir::{At, Mixed, Module, OpId, OpKind, SyncOp, TypeId, ValueMap, parse, print, verify};

const LOOP: &str = "func.func @f(%n: index) {
  scf.for %i = %n to %n step %n {
    %0 = arith.addi %i, %n : index
    %twice = arith.muli %0, %0 : index
    annotation.mark %twice : index
  }
  %twice_1 = arith.constant 0 : index
  return
}";

fn first(module: &Module, kind: OpKind) -> OpId {
    module.walk(module.root()).find(|&op| module.kind(op) == kind).unwrap()
}

#[test]
fn copies_use_their_own_values_under_new_names() {
    let mut module = parse(LOOP).unwrap();
    let body = module.body(first(&module, OpKind::For));
    let originals: Vec<OpId> = module.ops(body).take(3).collect();
    let mut map = ValueMap::default();
    for op in originals {
        module.builder(At::End(body)).clone_op(op, &mut map);
    }
    let text = print(&module);
    assert!(text.contains("%1 = arith.addi %i, %n : index\n      %twice_2 = arith.muli %1, %1 : index"), "{text}");
    assert!(text.contains("annotation.mark %twice_2") && text.contains("%twice_1 = arith.constant"), "{text}");
    parse(&text).unwrap();
}

#[test]
fn moving_a_use_above_its_definition_fails_to_verify() {
    let mut module = parse(LOOP).unwrap();
    module.insert(first(&module, OpKind::MulI), At::Before(first(&module, OpKind::AddI)));
    assert!(verify(&module).unwrap_err().to_string().contains("`%0` is used where it may not be defined"));
}

#[test]
fn dead_arithmetic_goes_and_what_is_used_stays() {
    let mut module = parse(LOOP).unwrap();
    module.remove_dead_ops(module.root());
    assert_eq!(print(&module).matches("arith.").count(), 2);
    module.remove(first(&module, OpKind::Mark));
    module.remove_dead_ops(module.root());
    assert_eq!(print(&module).matches("arith.").count(), 0);
}

#[test]
fn built_sync_ops_decode_to_what_was_asked() {
    let mut module = parse(LOOP).unwrap();
    let mut builder = module.builder(At::Before(first(&module, OpKind::Return)));
    let id = builder.constant(5, TypeId::I64);
    let set = builder.flag(OpKind::SetFlag, Pipe::M, Pipe::Fix, Mixed::Const(5));
    let wait = builder.flag(OpKind::WaitFlag, Pipe::M, Pipe::Fix, Mixed::Value(id));
    let barrier = builder.barrier(None);
    verify(&module).unwrap();
    let (from, to, id) = (Pipe::M, Pipe::Fix, Mixed::Const(5));
    let expected = [SyncOp::SetFlag { from, to, id }, SyncOp::WaitFlag { from, to, id }, SyncOp::Barrier(None)];
    assert_eq!([set, wait, barrier].map(|op| SyncOp::decode(&module, op)), expected.map(Some));
}
