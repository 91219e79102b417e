// The flag decides, then the launch's `device`, then the module's own attributes.

// RUN: pipeloom check %s --json
// JSON: /machine == "Ascend910B1"
// WRITE: %t/launch.json {"device": "Ascend910B4"}
// RUN: pipeloom check %s --launch %t/launch.json --json
// JSON: /machine == "Ascend910B4"
// RUN: pipeloom check %s --launch %t/launch.json --machine Ascend950 --json
// JSON: /machine == "Ascend950"

// A machine file is found beside the launch that names it.
// WRITE: %t/mine.toml format = 1\nbase = "Ascend910B3"\nname = "mine"\n[cores]\nvectr = 2
// WRITE: %t/launch.json {"device": "mine.toml"}
// RUN: pipeloom check %s --launch %t/launch.json
// CHECK: on mine
// CHECK: warning{{...}}vectr

// Full-width punctuation is taken in a machine file too.
// WRITE: %t/wide.toml format ＝ 1\nbase = “Ascend950”\nname = "wide"
// RUN: pipeloom check %s --machine %t/wide.toml
// CHECK: on wide

// WRITE: %t/launch.json {"device":\n"Ascend910B5"}
// RUN: pipeloom check %s --launch %t/launch.json
// EXIT: 2
// CHECK: unknown machine `Ascend910B5`
// CHECK: launch.json:2:1

// RUN: pipeloom check %s --machine mini
// EXIT: 2
// CHECK: `mini` runs the mini ISA, not HIVM

module attributes {dlti.target_system_spec = #dlti.target_system_spec<"NPU" : #hacc.target_device_spec<#dlti.dl_entry<"CUBE_CORE_COUNT", 24 : i32>, #dlti.dl_entry<"VECTOR_CORE_COUNT", 48 : i32>>>} {
  func.func @nothing() {
    return
  }
}
