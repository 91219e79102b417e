//! Internal to pipeloom: finds races, hangs and memory faults in a launch.
