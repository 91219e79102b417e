//! Schedule, synchronise, lower and simulate NPU kernels, with no device.
