//! Internal to pipeloom: memories and the values of tensor ops.
