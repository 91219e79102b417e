//! Internal to pipeloom: static dependences and the placement of flags.
