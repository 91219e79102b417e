//! Small kernels, and the events and values that they must give.

mod control;
mod launch;
mod memory;
mod queues;
mod support;
