//! Internal to pipeloom: executes a launch and reports it as a stream of events.
