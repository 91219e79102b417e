//! One core.

use pipeloom_clock::{is_hang, op_cost};
use pipeloom_ir::OpKind;

use crate::{Case, LOAD_TO_VECTOR, assert_near, buffer, cycles_a_trip, repeat};

/// 64 repeats.
const TILE: &str = "memref<4096xf32, ub>";
const BARRIER: &str = "pipe_barrier[<PIPE_V>]";

fn adds([a, b, sum]: [u64; 3], between: &str) -> f64 {
    let buffers = buffer("a", a, TILE) + &buffer("b", b, TILE) + &buffer("sum", sum, TILE);
    let body = format!("vadd ins(%a, %b : {TILE}, {TILE}) outs(%sum : {TILE})\n{between}");
    cycles_a_trip(|trips| Case::vector(&(buffers.clone() + &repeat(trips, &body))))
}

#[test]
fn a_barrier_exposes_the_latency() {
    assert_near(adds([0, 0x10100, 0x20000], ""), 64.0, 1e-9);
    assert_near(adds([0, 0x10100, 0x20000], BARRIER), 64.0 + 20.0 + 4.0, 1e-9);
}

#[test]
fn bank_conflicts_cost_what_the_vendor_measured() {
    for (addresses, measured) in [([0, 0x10100, 0x20000], 86.0), ([0, 0x4000, 0x10000], 150.0)] {
        assert_near(adds(addresses, BARRIER), measured, 0.03);
    }
}

#[test]
fn tiny_ops_are_bound_by_the_scalar_unit() {
    let ty = "memref<64xf32, ub>";
    let body = format!("vabs ins(%a : {ty}) outs(%a : {ty})");
    let cycles = cycles_a_trip(|trips| Case::vector(&(buffer("a", 0, ty) + &repeat(trips, &body))));
    assert!((9.0..=12.0).contains(&cycles), "{cycles}");
}

#[test]
fn a_scalar_loop_takes_what_was_measured() {
    let case = |trips: u64| {
        Case::vector(&format!(
            "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%end = arith.constant {trips} : index
             %k = arith.constant 1.5 : f32
             %last = scf.for %i = %c0 to %end step %c1 iter_args(%x = %k) -> (f32) {{
               %product = arith.mulf %x, %k : f32\n%sum = arith.addf %product, %k : f32\nscf.yield %sum : f32
             }}
             memref.store %last, %gm[%c0] : memref<?xf32, gm>"
        ))
    };
    assert_near(cycles_a_trip(case), 6.0, 1e-9);
}

fn load_then_exp(flags: &str) -> Case {
    Case::vector(&format!(
        "{}%x = memref.reinterpret_cast %gm to offset: [0], sizes: [4096], strides: [1] : memref<?xf32, gm> to \
         memref<4096xf32, gm>
         load ins(%x : memref<4096xf32, gm>) outs(%a : {TILE})\n{flags}\nvexp ins(%a : {TILE}) outs(%a : {TILE})",
        buffer("a", 0, TILE)
    ))
}

#[test]
fn a_flag_puts_two_pipes_in_sequence() {
    let (load, exp) = (16384.0 / 126.0 + 121.0 * 1.8, 128.0 + 28.0);
    assert_near(load_then_exp("").cycles(), 20.0 + load, 0.02);
    assert_near(load_then_exp(LOAD_TO_VECTOR).cycles(), 20.0 + load + 4.0 + exp, 0.02);
    assert_near(load_then_exp("pipe_barrier[<PIPE_ALL>]").cycles(), 20.0 + load + 4.0 + 9.0 + exp, 0.02);
}

#[test]
fn a_wait_may_be_issued_before_its_set() {
    let (set, wait) = LOAD_TO_VECTOR.split_once('\n').unwrap();
    let early = load_then_exp(&format!("{wait}\n{set}")).cycles();
    assert_near(early, load_then_exp(LOAD_TO_VECTOR).cycles(), 1e-9);
}

#[test]
fn a_hang_has_no_time() {
    let wait = LOAD_TO_VECTOR.split_once('\n').unwrap().1;
    assert!(is_hang(&load_then_exp(wait).with(pipeloom_clock::estimate).unwrap_err()));
}

#[test]
fn static_costs_agree_with_a_timed_launch() {
    let case = load_then_exp(LOAD_TO_VECTOR);
    let module = pipeloom_ir::parse(&case.text).unwrap();
    let find = |kind| module.walk(module.root()).find(|&op| module.kind(op) == kind).unwrap();
    let [load, set, exp] =
        [OpKind::Load, OpKind::SetFlag, OpKind::VExp].map(|kind| op_cost(&module, find(kind), &case.machine));
    let chain = load.issue + load.occupancy + load.latency + set.latency + exp.occupancy + exp.latency;
    assert_near(chain, case.cycles(), 0.01);
}

#[test]
fn rows_that_are_not_aligned_fall_back_on_the_scalar_unit() {
    let cycles = |stride: u32| {
        let ty = format!("memref<16x20xf32, strided<[{stride}, 1]>, ub>");
        Case::vector(&(buffer("a", 0, &ty) + &format!("vabs ins(%a : {ty}) outs(%a : {ty})"))).cycles()
    };
    assert_near(cycles(24), 9.0 + 16.0 + 20.0 + 16.0, 0.05);
    assert_near(cycles(21), 16.0 * 20.0 * 25.0, 0.01);
}

#[test]
fn a_long_sum_is_halved_before_it_is_reduced() {
    let (row, one) = ("memref<2048xf32, ub>", "memref<1xf32, ub>");
    let reduce = format!("vreduce <sum> ins(%a : {row}) outs(%b : {one}) reduce_dims = [0]");
    let halvings = 2.0 * (16.0 + 8.0 + 4.0 + 2.0) + 3.0 + 5.0 * (20.0 + 4.0);
    let case = Case::vector(&(buffer("a", 0, row) + &buffer("b", 8192, one) + &reduce));
    assert_near(case.cycles(), 4.0 + 20.0 + halvings + 7.0 + 42.0, 0.02);
}

#[test]
fn the_cube_multiplies_at_the_documented_rate_of_each_type() {
    for (input, output, c0, k_a_cycle) in [("f16", "f32", 16, 16), ("f32", "f32", 8, 4), ("i8", "i32", 32, 32)] {
        let (ab, c) =
            (format!("memref<{}x8x16x{c0}x{input}, l1>", 128 / c0), format!("memref<8x8x16x16x{output}, l0c>"));
        let case = Case::new(
            "AIC",
            &format!(
                "{}{}%n = arith.constant 128 : index\n%init = arith.constant true
                 mmadL1 {{b_transpose}} ins(%a, %a, %init, %n, %n, %n : {ab}, {ab}, i1, index, index, index) outs(%c : {c})",
                buffer("a", 0, &ab),
                buffer("c", 0, &c)
            ),
        );
        let profile = case.with(pipeloom_clock::profile).unwrap();
        let busy = profile.units.iter().find(|unit| unit.unit == "M").unwrap().busy_cycles;
        assert_near(busy, f64::from(8 * 8 * 128 / k_a_cycle) + 63.0, 0.01);
    }
}
