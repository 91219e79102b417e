//! Internal to pipeloom: MLIR text, the IR and the table of ops.
