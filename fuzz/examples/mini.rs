//! Reads mini ISA text, in order and with `--unordered`.

#![no_main]

use pipeloom_fuzz::{accepted, assert_mini_survives, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = source(bytes);
    pipeloom_mini::looks_like(source.text());
    accepted(pipeloom_mini::parse_unordered(source.text()), &source);
    if let Some(program) = accepted(pipeloom_mini::parse(source.text()), &source) {
        assert_mini_survives(&program);
    }
});
