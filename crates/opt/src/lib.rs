//! Internal to pipeloom: reordering, pipelining and buffer placement for HIVM.
