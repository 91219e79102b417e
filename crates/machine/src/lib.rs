//! Internal to pipeloom: hardware descriptions.
