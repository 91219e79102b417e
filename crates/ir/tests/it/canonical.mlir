#map = affine_map<(d0)[s0] -> ((d0 - s0) floordiv 4 + d0 * 2 - 1)>
#map1 = affine_map<()[s0] -> ((-s0) mod 3, s0 ceildiv 8)>
#loc = loc("kernel.py":7:4)
#loc1 = loc(callsite("inner"(#loc) at #loc))
module @everything attributes {acme.list = [1, "two\0A", 3.500000e+00 : f32, @forms, {nested}, 18446744073709551615 : ui64], "acme.odd-name" = dense<[1, 2]> : vector<2xi8>} {
  memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>
  func.func private @declared(i32 {acme.tag}, !llvm.ptr<1>) -> (f32 {acme.tag})
  func.func @forms(%n: index loc(#loc), %x: memref<?xf16, #hivm.address_space<gm>> {acme.align = 16 : i32}, %flag: i1) -> (index, i32) attributes {hacc.entry} {
    %c-1_i32 = arith.constant -1 : i32 loc(#loc1)
    %true = arith.constant true
    %tenth = arith.constant 1.000000e-01 : f32
    %precise = arith.constant 1.0000001e+00 : f32
    %nan = arith.constant 0x7E01 : f16
    %0 = arith.addi %n, %n overflow<nsw> : index
    %1 = arith.mulf %tenth, %precise fastmath<fast> {acme.tag} : f32
    %2 = arith.cmpf olt, %1, %tenth : f32
    %3 = arith.truncf %1 toward_zero : f32 to f16
    %low, %high = arith.mulsi_extended %c-1_i32, %c-1_i32 : i32
    %4 = arith.select %2, %3, %nan : f16
    %5 = affine.apply #map(%n)[%0]
    %6 = affine.min #map1()[%5]
    %7 = affine.load %x[symbol(%n) + 1] : memref<?xf16, #hivm.address_space<gm>>
    affine.store %7, %x[symbol(%n) * 2] : memref<?xf16, #hivm.address_space<gm>>
    %view = memref.reinterpret_cast %x to offset: [%n], sizes: [4, %6], strides: [16, 1] : memref<?xf16, #hivm.address_space<gm>> to memref<4x?xf16, strided<[16, 1], offset: ?>, #hivm.address_space<gm>>
    %row = memref.subview %view[1, 0] [1, %6] [1, 1] : memref<4x?xf16, strided<[16, 1], offset: ?>, #hivm.address_space<gm>> to memref<?xf16, strided<[1], offset: ?>, #hivm.address_space<gm>>
    %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %view : memref<4x?xf16, strided<[16, 1], offset: ?>, #hivm.address_space<gm>> -> memref<f16, #hivm.address_space<gm>>, index, index, index, index, index
    %8:2 = scf.for %i = %n to %sizes#1 step %n iter_args(%a = %n, %b = %low) -> (index, i32) {
      scf.if %flag {
        hivm.hir.pipe_barrier[<PIPE_V>]
      } {acme.tag}
      %inner = arith.addi %a, %i : index
      scf.yield %inner, %b : index, i32
    }
    %9 = scf.while (%a = %8#0) : (index) -> index {
      scf.condition(%flag) %a : index
    } do {
    ^bb0(%a: index):
      scf.yield %a : index
    } attributes {acme.tag}
    %10 = scf.index_switch %9 -> i32
    case 2 {
      scf.yield %low : i32
    }
    default {
      scf.yield %high : i32
    }
    scope.scope : () -> () {
      scope.return
    } {no_inline}
    %11 = memref.get_global @table : memref<2xi32>
    affine.for %k = 0 to 2 {
      affine.store %10, %11[%k] : memref<2xi32>
    }
    %12 = "acme.wrap"(%11) ({
    ^bb0(%z: i32):
      "acme.end"(%z) : (i32) -> ()
    }) {acme.tag} : (memref<2xi32>) -> i32
    "hivm.intr.hivm.BARRIER"() <{pipe = 6 : i64}> : () -> ()
    cf.cond_br %flag, ^bb2, ^bb2
  ^bb1(%last: i32):
    return %later, %last : index, i32
  ^bb2:
    %later = arith.muli %9, %9 : index
    cf.br ^bb1(%12 : i32)
  }
}
