// `cf.switch`, in custom form and then in generic form.
// RUN: pipeloom run %s --blocks 1 --arg zeros:2 --arg 5 --out %t
// VALUES: %t/arg0.npy 10 5
// RUN: pipeloom run %s --blocks 1 --arg zeros:2 --arg=-3 --out %t
// VALUES: %t/arg0.npy 20 10
// RUN: pipeloom run %s --blocks 1 --arg zeros:2 --arg 7 --out %t
// VALUES: %t/arg0.npy 7 20

!gm = memref<2xi32, #hivm.address_space<gm>>

func.func @pick(%x: !gm, %n: i32) attributes {hacc.entry} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ten = arith.constant 10 : i32
  %twenty = arith.constant 20 : i32
  cf.switch %n : i32, [
    default: ^first(%n : i32),
    5: ^first(%ten : i32),
    -3: ^first(%twenty : i32)
  ]
^first(%a: i32):
  memref.store %a, %x[%c0] : !gm
  "cf.switch"(%n, %n, %ten, %twenty)[^second, ^second, ^second] <{case_operand_segments = array<i32: 1, 1>,
      case_values = dense<[-3, 7]> : vector<2xi32>, operandSegmentSizes = array<i32: 1, 1, 2>}> : (i32, i32, i32, i32) -> ()
^second(%b: i32):
  memref.store %b, %x[%c1] : !gm
  return
}
