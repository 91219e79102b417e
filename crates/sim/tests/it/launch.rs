use pipeloom_compute::Contents;
use pipeloom_sim::{Arg, Launch, Options};

use crate::support::{launch, module, run_with};

#[test]
fn wrong_arguments_name_both_sides() {
    let module = module("", "");
    let message = |change: fn(&mut Launch)| {
        let mut launch = launch(0);
        change(&mut launch);
        run_with(&module, &launch, Options::default()).err().unwrap().to_string()
    };
    assert_eq!(message(|launch| launch.args.truncate(1)), "`kernel` takes 2 arguments, but the launch gives 1");
    assert_eq!(
        message(|launch| launch.args[1] = Arg::Float(0.5)),
        "argument 1 is `%n: index`, but the launch gives 0.5, which is not an integer"
    );
    assert_eq!(
        message(|launch| launch.args[0] = Arg::Buffer { count: 2, contents: Contents::Zeros { len: 8 } }),
        "argument 0 is `%out: memref<16xi32>`, but the launch gives 2 elements"
    );
    assert_eq!(message(|launch| launch.grid = Some([1, 1, 1])), "`kernel` takes no grid");
    assert_eq!(message(|launch| launch.aliases = vec![(0, 1)]), "arguments 0 and 1 cannot alias");
}

#[test]
fn events_and_errors_do_not_depend_on_the_threads() {
    let body = "
        %block = hivm.hir.get_block_idx -> i64
        %index = arith.index_cast %block : i64 to index
        %gap = arith.remsi %index, %n : index
        %less = arith.subi %gap, %c8 : index
        %q = arith.divsi %c8, %less : index
        %v = arith.index_cast %q : index to i32
        %ub = memref.alloc() : memref<64xi32, UB>
        memref.store %v, %ub[%gap] : memref<64xi32, UB>";
    let module = module(body, "");
    let with =
        |n, threads| run_with(&module, &Launch { blocks: 100, ..launch(n) }, Options { threads, ..Options::default() });
    let events = with(7, 1).unwrap().events;
    assert_eq!((events.len(), &events), (100, &with(7, 4).unwrap().events));
    for threads in [1, 4] {
        assert_eq!(with(9, threads).err().unwrap().diagnostics[0].labels[0].text, "on the vector core of block 8");
    }
}
