use pipeloom_base::ErrorKind;
use pipeloom_sim::Options;

use crate::support::{launch, module, run, run_with};

const FIBONACCI: &str = "
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %zero, %b = %one) -> (i32, i32) {
      %sum = arith.addi %a, %b : i32
      scf.yield %b, %sum : i32, i32
    }
    %s:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %zero, %b = %one) -> (i32, i32) {
      scf.yield %b, %a : i32, i32
    }
    put %r#0 at %c0
    put %s#0 at %c1
    put %s#1 at %c2";

#[test]
fn carried_values_change_all_at_once() {
    assert_eq!(run(FIBONACCI, 0).out[..3], [0, 0, 1]);
    assert_eq!(run(FIBONACCI, 7).out[..3], [13, 1, 0]);
}

#[test]
fn a_division_does_not_leave_the_loop_or_branch_that_guards_it() {
    let body = "
        scf.for %i = %c0 to %n step %c1 {
          %q = arith.divsi %c8, %n : index
          %v = arith.index_cast %q : index to i32
          put %v at %i
        }";
    assert_eq!(run(body, 0).out[..2], [0, 0]);
    assert_eq!(run(body, 2).out[..3], [4, 4, 0]);
}

#[test]
fn a_value_of_one_branch_is_not_reused_after_it() {
    let body = "
        %big = arith.cmpi sgt, %n, %c4 : index
        scf.if %big {
          %a = arith.muli %n, %c3 : index
          %v = arith.index_cast %a : index to i32
          put %v at %c0
        }
        %b = arith.muli %n, %c3 : index
        %w = arith.index_cast %b : index to i32
        put %w at %c1";
    assert_eq!(run(body, 2).out[..2], [0, 6]);
    assert_eq!(run(body, 5).out[..2], [15, 15]);
}

#[test]
fn while_switch_and_calls() {
    let body = "
        %r:2 = scf.while (%x = %n, %steps = %c0) : (index, index) -> (index, index) {
          %more = arith.cmpi ne, %x, %c1 : index
          scf.condition(%more) %x, %steps : index, index
        } do {
        ^bb0(%x: index, %steps: index):
          %next = func.call @collatz(%x) : (index) -> index
          %later = arith.addi %steps, %c1 : index
          scf.yield %next, %later : index, index
        }
        %v = arith.index_cast %r#1 : index to i32
        put %v at %c0";
    let collatz = "
        func.func @collatz(%x: index) -> index {
          %parity = affine.apply affine_map<(d0) -> (d0 mod 2)>(%x)
          %r = scf.index_switch %parity -> index
          case 0 {
            %half = affine.apply affine_map<(d0) -> (d0 floordiv 2)>(%x)
            scf.yield %half : index
          }
          default {
            %up = affine.apply affine_map<(d0) -> (d0 * 3 + 1)>(%x)
            scf.yield %up : index
          }
          return %r : index
        }";
    assert_eq!(run_with(&module(body, collatz), &launch(27), Options::default()).unwrap().out[0], 111);
}

#[test]
fn blocks_may_come_before_those_that_dominate_them() {
    let body = "
        cf.br ^head(%c0, %c0 : index, index)
      ^body:
        %more = arith.addi %sum, %i : index
        %next = arith.addi %i, %c1 : index
        cf.br ^head(%next, %more : index, index)
      ^head(%i: index, %sum: index):
        %go = arith.cmpi slt, %i, %n : index
        cf.cond_br %go, ^body, ^done
      ^done:
        %v = arith.index_cast %sum : index to i32
        put %v at %c0";
    assert_eq!(run(body, 5).out[0], 10);
}

#[test]
fn an_endless_loop_stops_at_the_limit() {
    let endless = module("cf.br ^again\n^again:\ncf.br ^again\n^never:", "");
    let error = run_with(&endless, &launch(0), Options { max_steps: 1000, ..Options::default() }).err().unwrap();
    assert_eq!((error.kind, error.to_string().contains("after 1000 steps")), (ErrorKind::Unsupported, true));
}

#[test]
fn what_has_no_meaning_is_refused() {
    let refusal = |body, after| run_with(&module(body, after), &launch(0), Options::default()).err().unwrap();
    assert_eq!(refusal("scf.for %i = %c0 to %c1 step %n {\n}", "").kind, ErrorKind::BadInput);
    let recursive = "func.func @f() {\nfunc.call @f() : () -> ()\nreturn\n}";
    assert_eq!(refusal("func.call @f() : () -> ()", recursive).kind, ErrorKind::Unsupported);
    assert_eq!(refusal("\"a.b\"() : () -> ()\n\"a.c\"() : () -> ()\n\"a.b\"() : () -> ()", "").diagnostics.len(), 2);
}
