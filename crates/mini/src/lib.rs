//! Internal to pipeloom: the mini ISA.
