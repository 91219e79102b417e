//! Internal to pipeloom: renders findings, profiles and timelines.
