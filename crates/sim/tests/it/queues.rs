use crate::support::run;

#[test]
fn a_wait_holds_its_pipe_and_not_the_scalar_unit() {
    let body = "
        %a = arith.constant 0 : i64
        %five = arith.constant 5 : i32
        %ub = hivm.hir.pointer_cast(%a) : memref<16xi32, UB>
        hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
        hivm.hir.store ins(%ub : memref<16xi32, UB>) outs(%out : memref<16xi32, GM>)
        hivm.hir.vbrc ins(%five : i32) outs(%ub : memref<16xi32, UB>)
        hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]";
    let outcome = run(body, 0);
    let store = "MTE3 [0..64, 0..64]";
    let events = ["queued wait V>MTE3", &format!("queued {store}"), "V [0..64]", "set V>MTE3", "wait V>MTE3", store];
    assert_eq!(outcome.events, events);
    assert_eq!(outcome.out, [5; 16]);
}

#[test]
fn a_barrier_on_all_pipes_keeps_a_later_set_from_a_wait() {
    let body = "
        hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
        hivm.hir.pipe_barrier[<PIPE_ALL>]
        hivm.hir.set_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]";
    assert_eq!(run(body, 0).events, ["queued wait V>MTE3", "hang [Mte3, S]"]);
}

#[test]
fn a_stuck_pipe_does_not_queue_without_end() {
    let body = "
        scf.for %i = %c0 to %n step %c1 {
          hivm.hir.wait_flag[<PIPE_V>, <PIPE_MTE3>, <EVENT_ID0>]
        }";
    assert_eq!(run(body, 1 << 40).events.last().unwrap(), "hang [Mte3, S]");
}
