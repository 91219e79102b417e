use pipeloom_sim::{Kernel, Options, ParamType, Values};

use crate::support::{launch, machine, module, run, run_with};

#[test]
fn a_multi_buffer_rotates_through_the_whole_nest() {
    let body = "
        %a = arith.constant 0 : i64
        %b = arith.constant 64 : i64
        %v = arith.constant 1 : i32
        scf.for %i = %c0 to %c2 step %c1 {
          scf.for %j = %c2 to %c7 step %c2 {
            %ub = hivm.hir.pointer_cast(%a, %b) : memref<8xi32, UB>
            memref.store %v, %ub[%c0] : memref<8xi32, UB>
          }
        }";
    assert_eq!(run(body, 0).events, ["S [0..4]", "S [64..68]"].repeat(3));
}

#[test]
fn a_carried_allocation_outlives_the_next_one() {
    let body = "
        %one = arith.constant 1 : i32
        %first = memref.alloc() : memref<1xi32, UB>
        memref.store %one, %first[%c0] : memref<1xi32, UB>
        %last = scf.for %i = %c0 to %n step %c1 iter_args(%old = %first) -> (memref<1xi32, UB>) {
          %new = memref.alloc() : memref<1xi32, UB>
          %x = memref.load %old[%c0] : memref<1xi32, UB>
          %y = arith.addi %x, %x : i32
          memref.store %y, %new[%c0] : memref<1xi32, UB>
          scf.yield %new : memref<1xi32, UB>
        }
        %v = memref.load %last[%c0] : memref<1xi32, UB>
        put %v at %c0";
    assert_eq!(run(body, 5).out[0], 32);
}

#[test]
fn views_compose() {
    let body = "
        %v = arith.constant 7 : i32
        %square = memref.expand_shape %out [[0, 1]] output_shape [4, 4] : memref<16xi32, GM> into memref<4x4xi32, GM>
        %column = memref.subview %square[1, %n] [2, 1] [2, 1] : memref<4x4xi32, GM> to memref<2xi32, strided<[8], offset: ?>, GM>
        memref.store %v, %column[%c1] : memref<2xi32, strided<[8], offset: ?>, GM>";
    assert_eq!(run(body, 2).events, ["S [56..60]"]);
    assert_eq!(run(body, 4).events, ["outside 64"]);
}

#[test]
fn unwritten_scalars_are_reported_where_they_matter() {
    let body = "
        %zero = arith.constant 0 : i32
        %ub = memref.alloc() : memref<1xi32, UB>
        %x = memref.load %ub[%c0] : memref<1xi32, UB>
        %masked = arith.andi %x, %zero : i32
        put %masked at %c0
        %sum = arith.addi %x, %x : i32
        put %sum at %c1
        %test = arith.cmpi eq, %sum, %sum : i32
        scf.if %test {
        }";
    assert_eq!(run(body, 0).events[1..], ["S [0..4]", "S [4..8]", "unwritten GlobalMemory", "unwritten Branch"]);
}

const COUNT_IN_MEMORY: &str = "
    %a = arith.constant 0 : i64
    %b = arith.constant 64 : i64
    %three = arith.constant 3 : i32
    %count = hivm.hir.pointer_cast(%a) : memref<16xi32, UB>
    %data = hivm.hir.pointer_cast(%b) : memref<16xi32, UB>
    hivm.hir.vbrc ins(%three : i32) outs(%count : memref<16xi32, UB>)
    hivm.hir.vbrc ins(%three : i32) outs(%data : memref<16xi32, UB>)
    %x = memref.load %count[%c0] : memref<16xi32, UB>
    %trips = arith.index_cast %x : i32 to index
    scf.for %i = %c0 to %trips step %c1 {
      hivm.hir.store ins(%data : memref<16xi32, UB>) outs(%out : memref<16xi32, GM>)
    }";

#[test]
fn only_decisive_values_give_the_same_events() {
    let (module, options) =
        (module(COUNT_IN_MEMORY, ""), Options { values: Values::OnlyDecisive, ..Options::default() });
    let (all, decisive) = (run(COUNT_IN_MEMORY, 0), run_with(&module, &launch(0), options).unwrap());
    assert_eq!((all.events.len(), all.out[0]), (6, 3));
    assert_eq!((decisive.events, decisive.out[0]), (all.events, 0));
    let kernel = Kernel::new(&module, None, &machine()).unwrap();
    assert!(kernel.needs_values());
    assert!(matches!(kernel.params()[0].ty, ParamType::Buffer { written: true, .. }));
}
