//! Finding kernels, their arguments and their target.

use pipeloom_base::Space;
use pipeloom_ir::kernel::{self, Role};
use pipeloom_ir::parse;

#[test]
fn a_mixed_kernel_takes_its_shape_from_its_host_functions() {
    let host = |what: &str, value: i32| {
        format!(
            "func.func @k_infer_{what}_function() -> index attributes {{hacc.function_kind = #hacc.function_kind<HOST>}} {{
               %0 = arith.constant {value} : index
               return %0 : index
             }}\n"
        )
    };
    let halves = "func.func @k_mix_aiv() { return }\nfunc.func @k_mix_aic() { return }\n";
    for (task_type, vector_cores) in [(31, 1), (32, 2)] {
        let module = parse(&[&host("task_type", task_type), &host("workspace_shape", 4096), halves].concat()).unwrap();
        let entry = kernel::find(&module, None).unwrap();
        assert_eq!((entry.name.as_str(), entry.vector_cores, entry.workspace_bytes), ("k", vector_cores, Some(4096)));
        assert_eq!(module.function_name(entry.function()), "k_mix_aic");
        assert_eq!(kernel::find(&module, Some("k_mix_aiv")).unwrap(), entry);
    }
}

#[test]
fn tilelang_gives_positions_that_leave_out_the_ffts_address() {
    let module = parse(
        "func.func @main(%ffts: i64 {hacc.arg_type = #hacc.arg_type<ffts_base_address>}, %lock: memref<?xi8>,
                         %workspace: memref<?xi8>, %x: memref<?xi8>)
         attributes {SyncBlockLockArgIdx = 0 : i64, WorkspaceArgIdx = 1 : i64} { return }",
    )
    .unwrap();
    assert_eq!(kernel::find(&module, None).unwrap().roles, [Role::FftsBase, Role::Lock, Role::Workspace, Role::User]);
}

#[test]
fn without_marks_a_function_that_is_called_is_no_kernel() {
    let module =
        parse("func.func @helper() { return }\nfunc.func @k() {\ncall @helper() : () -> ()\nreturn\n}").unwrap();
    assert_eq!(kernel::find(&module, None).unwrap().name, "k");
    assert_eq!(kernel::find(&module, Some("helper")).unwrap().name, "helper");
}

#[test]
fn a_target_states_its_memories_in_bits() {
    let module = parse(
        r#"module attributes {dlti.target_system_spec = #dlti.target_system_spec<"NPU" : #hacc.target_device_spec<
             #dlti.dl_entry<"CUBE_CORE_COUNT", 24 : i32>, #dlti.dl_entry<"UB_SIZE", 1572864 : i32>>>} {}"#,
    )
    .unwrap();
    let target = kernel::target(&module);
    assert_eq!((target.cube_cores, target.vector_cores), (Some(24), None));
    assert_eq!(target.memory_bytes[Space::Ub.index()], Some(192 * 1024));
}
