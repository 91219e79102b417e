// A function with a slip in its first line does not pass for log text.
// RUN: pipeloom check %s
// EXIT: 2
// MARKS

warning: some other output
func.func @pair_mix_aic() attributes {hacc.entry} {
  return
}
func.fnuc @pair_mix_aiv() attributes {hacc.entry} { //~ unknown op `func.fnuc`
  return
}
