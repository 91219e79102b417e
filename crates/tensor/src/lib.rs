//! Internal to pipeloom: tensors and their files.
