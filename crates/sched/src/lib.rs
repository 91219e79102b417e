//! Internal to pipeloom: scheduling of tasks on resources.
