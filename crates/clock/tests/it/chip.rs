//! What the cores share.

use pipeloom_clock::{Options, estimate, estimate_sample};

use crate::{Case, assert_near, buffer, cycles_a_trip, repeat};

/// Each block loads its own `trips` tiles of 32 rows, `pitch` elements apart.
fn stream(blocks: u32, trips: u64, pitch: u64) -> Case {
    let (source, tile) =
        (format!("memref<32x512xf32, strided<[{pitch}, 1], offset: ?>, gm>"), "memref<32x512xf32, ub>");
    let body = format!(
        "%at = affine.apply affine_map<()[s0, s1] -> ((s0 * {trips} + s1) * {})>()[%block, %i]
         %x = memref.reinterpret_cast %gm to offset: [%at], sizes: [32, 512], strides: [{pitch}, 1] : \
         memref<?xf32, gm> to {source}
         load ins(%x : {source}) outs(%a : {tile})",
        32 * pitch
    );
    let start = "%id = get_block_idx -> i64\n%block = arith.index_cast %id : i64 to index\n";
    let case = Case::vector(&(buffer("a", 0, tile) + start + &repeat(trips, &body)));
    Case { blocks, elements: u64::from(blocks) * trips * 32 * pitch, ..case }
}

fn gb_per_s(case: &Case) -> f64 {
    4.0 * case.elements as f64 / (1000.0 * case.machine.microseconds(case.cycles()))
}

#[test]
fn bandwidth_is_what_was_measured() {
    assert_near(gb_per_s(&stream(1, 100, 512)), 126.0 * 1.8, 0.01);
    assert_near(gb_per_s(&stream(40, 70, 512)), 4617.0, 0.05);
    assert_near(gb_per_s(&stream(40, 200, 512)), 1530.0, 0.02);
    assert_near(gb_per_s(&stream(1, 8000, 512)), 140.0, 0.01);
}

#[test]
fn cores_share_bandwidth_evenly_in_a_short_launch() {
    // If blocks took whole turns, the last ones would run alone after the others, and end much later.
    let case = stream(30, 20, 512);
    let estimate = case.estimate();
    assert!(estimate.cycles < 1.15 * estimate.lower_bound, "{estimate:?}");
}

#[test]
fn unaligned_rows_cost_what_the_vendor_measured() {
    assert_near(stream(40, 200, 1023).cycles() / stream(40, 200, 1024).cycles(), 1.28, 0.05);
}

#[test]
fn only_the_touched_part_of_a_tensor_must_fit_in_l2() {
    let small = stream(4, 10, 512);
    let cycles = small.cycles();
    assert_eq!(Case { elements: 1 << 32, ..small }.cycles(), cycles);
}

#[test]
fn surplus_blocks_run_in_waves() {
    let ty = "memref<16384xf32, ub>";
    let body = buffer("a", 0, ty) + &repeat(400, &format!("vexp ins(%a : {ty}) outs(%a : {ty})"));
    let cycles = |blocks| Case { blocks, ..Case::vector(&body) }.cycles();
    for (blocks, waves, dispatched_before) in [(40, 1.0, 39.0), (41, 2.0, 0.0), (80, 2.0, 39.0), (81, 3.0, 0.0)] {
        assert_near(cycles(blocks) + 380.0, waves * (cycles(1) + 380.0) + dispatched_before * 32.0 * 1.8, 0.001);
    }
}

#[test]
fn empty_blocks_are_bound_by_the_dispatcher() {
    let cycles = |blocks| Case { blocks, ..Case::vector("") }.cycles();
    assert_near((cycles(3000) - cycles(1000)) / 2000.0, 32.0 * 1.8, 0.01);
}

#[test]
fn a_cross_core_hop_takes_what_was_measured() {
    let set = |core, pipe, id| format!("sync_block_set[<{core}>, <PIPE_{pipe}>, <PIPE_S>] flag = {id}\n");
    let wait = |core, pipe, id| format!("sync_block_wait[<{core}>, <PIPE_{pipe}>, <PIPE_S>] flag = {id}\n");
    let (cube, vector) =
        (set("CUBE", "FIX", 0) + &wait("CUBE", "MTE3", 1), wait("VECTOR", "FIX", 0) + &set("VECTOR", "MTE3", 1));
    for (blocks, nanoseconds, share) in [(1, 300.0, 0.02), (8, 300.0, 0.05), (15, 428.0, 0.02), (20, 570.0, 0.02)] {
        let trip =
            cycles_a_trip(|trips| Case { blocks, ..Case::mixed(&repeat(trips, &cube), &repeat(trips, &vector)) });
        assert_near(trip / 2.0 / 1.8, nanoseconds, share);
    }
}

#[test]
fn a_sample_gives_about_the_time_of_the_launch() {
    for case in [stream(400, 6, 512), stream(400, 30, 512), stream(90, 100, 512)] {
        let sampled = case.with(|kernel, launch, options| estimate_sample(kernel, launch, options, 300)).unwrap();
        assert!(sampled.instructions <= 400);
        assert_near(sampled.cycles, case.estimate().cycles, 0.15);
    }
}

#[test]
fn endless_blocks_hit_the_step_limit() {
    let case = Case { blocks: 40, ..Case::vector(&repeat(1 << 60, "pipe_barrier[<PIPE_V>]")) };
    let options = Options { max_steps: 100_000, ..Options::default() };
    let error = case.with(|kernel, launch, _| estimate(kernel, launch, &options)).unwrap_err();
    assert!(error.to_string().contains("has not ended"), "{error}");
}
