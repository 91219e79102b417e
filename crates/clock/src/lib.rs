//! Internal to pipeloom: estimates the time of a launch.
