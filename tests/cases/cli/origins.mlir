// A line's origin is in the user's own code, also where Triton's library was inlined.

// RUN: pipeloom check %s --json
// JSON: /origins/10 == "kernel.py:7:3"
// JSON: /origins/11 == "helper.py:2:1"
// JSON: /origins/12 == "kernel.py:9:1"

#call = loc("kernel.py":7:3)
func.func @origins() {
  %sum = arith.constant 0 : i32 loc(callsite("/lib/triton/language/standard.py":267:36 at #call))
  %own = arith.constant 1 : i32 loc(callsite("helper.py":2:1 at #call))
  return loc("named"("kernel.py":9:1))
}
